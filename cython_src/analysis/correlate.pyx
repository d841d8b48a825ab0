"""Pearson's r between one light curve's points and another's linear interpolation."""

import numpy as np

from libc.math cimport NAN, isnan, sqrt

cdef enum:
    N, Y, YY, X, XX, XY, N_SUMS


def one_way(
    const double[::1] time,
    const double[::1] season,
    const double[:, ::1] flux,
    const double[::1] point_time,
    const double[:, ::1] point_flux,
    const double[::1] lags,
    double min_pairs,
    double min_overlap,
):
    """r (rows, lags) between each point and the interpolated `flux` a lag earlier.

    Times and lags increase, fluxes are of order 1, and a NaN flux is left out of its row. Only
    neighbours with one `season` are joined. r is NaN where the pairs are fewer than `min_pairs`,
    or than `min_overlap` of the best lag's.
    """
    cdef Py_ssize_t n_lags = lags.shape[0], row, j, n_nodes, last
    result = np.empty((flux.shape[0], n_lags))
    cdef double[:, ::1] r = result
    cdef double[:, ::1] nodes = np.empty((3, time.shape[0]))
    cdef double[:, ::1] sums = np.empty((N_SUMS, n_lags + 1))
    with nogil:
        for row in range(flux.shape[0]):
            n_nodes = join(time, season, &flux[row, 0], nodes)
            sums[:, :] = 0
            last = -1
            for j in range(point_time.shape[0]):
                if isnan(point_flux[row, j]):
                    continue
                while last + 1 < n_nodes and nodes[0, last + 1] < point_time[j] - lags[0]:
                    last += 1
                add_point(point_time[j], point_flux[row, j], last, nodes, lags, sums)
            pearson(sums, min_pairs, min_overlap, &r[row, 0])
    return result


cdef Py_ssize_t join(
    const double[::1] time, const double[::1] season, const double* flux, double[:, ::1] nodes
) noexcept nogil:
    """Each distinct time, its mean flux and the slope to the next, which is NaN before a gap."""
    cdef Py_ssize_t i, n = 0, repeats = 0, before = 0
    for i in range(time.shape[0]):
        if isnan(flux[i]):
            continue
        if n and time[i] == nodes[0, n - 1]:
            repeats += 1
            nodes[1, n - 1] += (flux[i] - nodes[1, n - 1]) / repeats
            continue
        if n and season[i] == season[before]:
            nodes[2, n - 1] = 0
        nodes[0, n], nodes[1, n], nodes[2, n] = time[i], flux[i], NAN
        n, repeats, before = n + 1, 1, i
    for i in range(n - 1):
        nodes[2, i] += (nodes[1, i + 1] - nodes[1, i]) / (nodes[0, i + 1] - nodes[0, i])
    return n


cdef inline void add_point(
    double t, double y, Py_ssize_t i, double[:, ::1] nodes, const double[::1] lags, double[:, ::1] sums
) noexcept nogil:
    """`i` is the last node before t − lags[0]. N, Y and YY are kept as differences over lags."""
    cdef const double* time = &nodes[0, 0]
    cdef Py_ssize_t k = 0, n_lags = lags.shape[0], stride
    cdef double x, start, level, slope, change
    cdef bint inside = False
    while True:
        if k < n_lags:
            # Dense curves hold many nodes between two lags.
            while i >= 0 and time[i] >= t - lags[k]:
                stride = 1
                while i >= 4 * stride and time[i - 4 * stride] >= t - lags[k]:
                    stride *= 4
                i -= stride
        slope = nodes[2, i] if k < n_lags and i >= 0 else NAN
        if inside == isnan(slope):
            inside = not inside
            change = 1 if inside else -1
            sums[N, k] += change
            sums[Y, k] += change * y
            sums[YY, k] += change * y * y
        if k == n_lags or i < 0:
            return
        start, level = time[i], nodes[1, i]
        while k < n_lags and t - lags[k] > start:
            if inside:
                x = level + slope * (t - lags[k] - start)
                sums[X, k] += x
                sums[XX, k] += x * x
                sums[XY, k] += x * y
            k += 1


cdef void pearson(
    double[:, ::1] sums, double min_pairs, double min_overlap, double* r
) noexcept nogil:
    cdef Py_ssize_t k, which, n_lags = sums.shape[1] - 1
    cdef double n, spread, least = min_pairs
    for k in range(n_lags):
        for which in range(X if k else 0):
            sums[which, k] += sums[which, k - 1]
        least = max(least, min_overlap * sums[N, k])
    for k in range(n_lags):
        n = sums[N, k]
        spread = (n * sums[XX, k] - sums[X, k] * sums[X, k]) * (
            n * sums[YY, k] - sums[Y, k] * sums[Y, k]
        )
        if n >= least and spread > 1e-12 * n * n * n * n:
            r[k] = (n * sums[XY, k] - sums[X, k] * sums[Y, k]) / sqrt(spread)
        else:
            r[k] = NAN
