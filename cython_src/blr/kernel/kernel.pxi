# The forward model, as a chain of cached stages. Lengths are light-days and times are days.
# `values` is always the vector of every parameter, and `index` maps a name to its place there.

import numpy as np

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport (
    INFINITY, M_LN10, M_PI, M_SQRT1_2, M_SQRT2, cos, erf, exp, expm1, fabs, floor, lgamma, log,
    log1p, sin, sqrt, sqrtf,
)
from libc.string cimport memcmp, memcpy, memset
from scipy.linalg.cython_blas cimport sgemm
from scipy.special.cython_special cimport gammainc

from prior cimport from_normal, from_quantile, normal_cdf, to_quantile
from target cimport Target

include "vectors.pxi"
include "stage.pxi"
include "dynamics.pxi"
include "angles.pxi"
include "emission.pxi"
include "radii.pxi"
include "sizes.pxi"
include "continuum.pxi"
include "doppler.pxi"
include "transfer.pxi"
include "epoch.pxi"
include "instrument.pxi"
include "line.pxi"
include "noise.pxi"
include "correlated.pxi"
include "ridge.pxi"
include "posterior.pxi"
