from libc.math cimport M_PI, M_SQRT1_2, asin, erfc, exp, sqrt
from scipy.special.cython_special cimport ndtri


cdef inline double from_normal(const double* row, double x) noexcept nogil:
    """The parameter whose prior quantile is that of the standard normal x.

    row = (shape, start, length, centre, width); see hpcblr.parameters.priors.
    """
    cdef int shape = <int>row[0]
    if shape == 0:
        return row[3] + row[4] * x
    cdef double y = row[1] + row[2] * 0.5 * erfc(-x * M_SQRT1_2)
    if shape == 1:
        return y
    if shape == 2:
        return exp(y)
    if shape == 3:
        return 360 / M_PI * asin(sqrt(min(y, 1.0)))
    return row[3] + row[4] * ndtri(min(max(y, 1e-300), 1 - 1e-16))
