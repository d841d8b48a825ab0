cdef class WhiteNoise:
    """ln L = −χ²/2. `flux` and `weight` = 1/σ have the model's shape; a masked pixel weighs 0."""

    cdef readonly object upstream
    cdef const float[:, ::1] flux, weight
    cdef float[:, ::1] residuals

    def __init__(self, flux, weight):
        self.flux, self.weight, self.residuals = singles(flux), singles(weight), singles(flux)
        self.upstream = []

    cdef double chi_squared(self, const float* model) noexcept nogil:
        """Also leaves the normalised residuals in `residuals`."""
        cdef int n = self.flux.shape[1], epoch, i
        cdef const float* flux
        cdef const float* weight
        cdef float* residuals
        cdef double total = 0
        for epoch in range(self.flux.shape[0]):
            flux, weight = &self.flux[epoch, 0], &self.weight[epoch, 0]
            residuals = &self.residuals[epoch, 0]
            for i in range(n):
                residuals[i] = (flux[i] - model[i]) * weight[i]
            total += dot(residuals, residuals, n)
            model += n
        return total

    cdef double log_likelihood(self, const double* values, const float* model) except? -1 nogil:
        return -self.chi_squared(model) / 2
