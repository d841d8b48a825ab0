cdef class Ridge:
    """Makes the sampler's coordinate for the mass stand for the line's width instead.

    The data fix M ⟨s²⟩ / r far better than M, on a thin curved ridge through the mass, the
    inclination, the opening angle and the radii. So the mass's prior quantile is shifted by an
    estimate of log(⟨s²⟩ / r), wrapping round at the ends. A shift leaves a uniform prior exactly
    as it is, whatever the estimate, and every move in the other parameters slides along the ridge.
    """

    cdef double low, length
    cdef int log_mass, theta_i, theta_o, gamma, size, beta, fraction, f_ellip, theta_e, sigma_turb

    def __init__(self, index, double low, double high, size):
        self.low, self.length = low, high - low
        names = ("log_mass", "theta_i", "theta_o", "gamma", size, "beta", "F", "f_ellip", "theta_e", "sigma_turb")
        (self.log_mass, self.theta_i, self.theta_o, self.gamma, self.size, self.beta, self.fraction,
         self.f_ellip, self.theta_e, self.sigma_turb) = [index.get(name, -1) for name in names]

    cdef double log_width(self, const double* values) noexcept nogil:
        """log₁₀(⟨s²⟩ / r), roughly, and about 0 for a typical model."""
        cdef double depth = 1 - cos(values[self.theta_o] * RADIANS), gamma = values[self.gamma]
        cdef double tilt = 2 * depth * gamma / (gamma + 1) * (1 - depth * gamma / (2 * gamma + 1))
        cdef double view = sin(values[self.theta_i] * RADIANS) ** 2
        cdef double squares = view + tilt * (1 - 1.5 * view) + 1e-6, radius = 1, beta
        if self.f_ellip >= 0 and self.theta_e >= 0 and self.sigma_turb >= 0:
            squares *= 1 + (1 - values[self.f_ellip]) * cos(values[self.theta_e] * RADIANS) ** 2
            squares += 2 * values[self.sigma_turb] ** 2
        if self.size >= 0:
            radius = max(values[self.size], 1e-6) / 5
        if self.beta >= 0 and self.fraction >= 0:
            beta = values[self.beta]
            radius *= values[self.fraction] + (1 - values[self.fraction]) * exp(-0.35 * beta * beta)
        return log(2 * squares / radius) / 2.302585092994046

    cdef void slide(self, double* values, double unshifted) noexcept nogil:
        cdef double quantile = (unshifted - self.low - self.log_width(values)) / self.length
        values[self.log_mass] = self.low + self.length * (quantile - floor(quantile))

    def __call__(self, double[:, ::1] values):
        """Shift the mass in each row, in place."""
        cdef Py_ssize_t row
        for row in range(values.shape[0]):
            self.slide(&values[row, 0], values[row, self.log_mass])
