"""The kernel's prior transform, for arrays."""

import numpy as np

from prior cimport from_normal


def transform(const double[:, ::1] rows, const double[:, ::1] x):
    """Parameters (samples, n) from standard normals (samples, n), given n prior rows."""
    result = np.empty((x.shape[0], rows.shape[0]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t sample, i
    for sample in range(x.shape[0]):
        for i in range(rows.shape[0]):
            out[sample, i] = from_normal(&rows[i, 0], x[sample, i])
    return result
