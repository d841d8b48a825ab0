cdef class Instrument(Stage):
    """Each row (one, or one for each epoch) holds the blurring of each mode, then the narrow line.

    `widths` are the places of the rows' Gaussian σ. With `from_oiii` they are observed [O III]
    widths, from which the intrinsic width is taken in quadrature (Pancoast 2014, eq. 1).
    `bounds` (2, pixels) are c ln(λ/λ₀), `density` turns a pixel's flux into a flux density, and
    the narrow line has unit flux.
    """

    cdef const int[::1] widths
    cdef const float[::1] squared_wavenumbers
    cdef const double[:, ::1] bounds
    cdef const double[::1] density
    cdef bint from_oiii
    cdef int line_shift, narrow_width, n_rows, row_length

    def __init__(self, index, widths, bint from_oiii, wavenumbers, bounds, density, int n_padded):
        self.widths, self.from_oiii = np.array(widths, np.intc), from_oiii
        self.line_shift, self.narrow_width = index["line_shift"], index["narrow_width"]
        self.squared_wavenumbers = singles(wavenumbers**2)
        self.bounds, self.density = bounds, density
        self.n_rows, self.row_length = len(widths), len(wavenumbers) + n_padded
        Stage.__init__(
            self, [self.line_shift, self.narrow_width, *widths], [], (self.n_rows, self.row_length)
        )

    cdef double variance(self, const double* values, int row) noexcept nogil:
        cdef double intrinsic = values[self.narrow_width] if self.from_oiii else 0
        return max(values[self.widths[row]] ** 2 - intrinsic * intrinsic, 0.0)

    def resolution(self, const double[::1] values):
        """Each row's σ in km/s."""
        return np.sqrt([self.variance(&values[0], row) for row in range(self.n_rows)])

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        cdef int n_modes = self.squared_wavenumbers.shape[0], row, i
        cdef const float* wavenumbers = &self.squared_wavenumbers[0]
        cdef double centre = LIGHT_SPEED * log1p(values[self.line_shift] / LIGHT_SPEED)
        cdef double variance, scale, low, high, below, upto = 0, reached
        cdef float rate
        cdef float* blur
        for row in range(self.n_rows):
            blur = <float*>out + row * self.row_length
            variance = self.variance(values, row)
            rate = -variance / 2
            for i in range(n_modes):
                blur[i] = exp_negative(rate * wavenumbers[i])
            scale = M_SQRT1_2 / sqrt(max(variance + values[self.narrow_width] ** 2, 1e-6))
            reached = -INFINITY
            for i in range(self.density.shape[0]):
                low, high = (self.bounds[0, i] - centre) * scale, (self.bounds[1, i] - centre) * scale
                blur[n_modes + i] = 0
                if high > -3.3 and low < 3.3:
                    below = upto if fabs(low - reached) < 1e-9 else erf(low)
                    upto, reached = erf(high), high
                    blur[n_modes + i] = (upto - below) / 2 * self.density[i]
        return 0
