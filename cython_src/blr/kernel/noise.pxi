cdef class Noise:
    """The likelihood of the data, given the model's spectra. `upstream` lists its stages."""

    cdef readonly object upstream

    cdef double log_likelihood(self, const double* values) except? -1 nogil:
        with gil:
            raise NotImplementedError


cdef double normalise_residuals(
    const float* flux, const float* model, const float* weight, float* out, int n_epochs, int n
) noexcept nogil:
    """out = (flux − model) × weight, for rows of n pixels. Returns χ²."""
    cdef double total = 0
    cdef int epoch, i
    for epoch in range(n_epochs):
        for i in range(n):
            out[i] = (flux[i] - model[i]) * weight[i]
        total += dot(out, out, n)
        flux, model, weight, out = flux + n, model + n, weight + n, out + n
    return total


cdef class WhiteNoise(Noise):
    """ln L = −χ²/2. `flux` and `weight` = 1/σ have the model's shape; a masked pixel weighs 0."""

    cdef Line line
    cdef const float[:, ::1] flux, weight
    cdef float[:, ::1] residuals

    def __init__(self, Line line, flux, weight):
        self.flux, self.weight, self.residuals = singles(flux), singles(weight), singles(flux)
        self.line, self.upstream = line, [line]

    cdef double log_likelihood(self, const double* values) except? -1 nogil:
        return -0.5 * normalise_residuals(
            &self.flux[0, 0], <float*>self.line.get(values), &self.weight[0, 0],
            &self.residuals[0, 0], self.flux.shape[0], self.flux.shape[1],
        )
