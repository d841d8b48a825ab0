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


cdef class NoiseFilter(Stage):
    """Kalman gains for each mode's series of residuals: (epochs + 1, 4, padded modes).

    A mode's residual is gain × (static + varying) + nightly; hpcblr.blr.noise describes the
    arrays. Each epoch's rows hold the varying part's decay, the two gains, and one over the
    innovation's variance. The last starts with ln det and one over the other modes' variance.
    An epoch measures only its first `n_seen` modes.
    """

    cdef const double[::1] steps, squared_wavenumbers
    cdef const double[:, ::1] gains
    cdef const float[:, ::1] leaks
    cdef const int[::1] n_seen
    cdef double[:, ::1] work
    cdef float[::1] shared, leaked
    cdef double calibration_gain
    cdef int n_modes, n_rest, white, nightly, nightly_length, calibration, varying, steady
    cdef int length, timescale

    def __init__(self, index, times, wavenumbers, n_seen, int n_rest, gains, leaks,
                 double calibration_gain):
        self.steps, self.squared_wavenumbers = np.diff(times, prepend=-np.inf), wavenumbers**2
        self.n_modes, self.n_rest, self.calibration_gain = n_seen.max(), n_rest, calibration_gain
        self.n_seen = n_seen.astype(np.intc)
        self.gains, self.leaks = gains, singles(leaks)
        names = ("white", "nightly", "nightly_length", "calibration", "varying", "static", "length", "time")
        places = [index[f"noise_{name}"] for name in names]
        (self.white, self.nightly, self.nightly_length, self.calibration, self.varying, self.steady,
         self.length, self.timescale) = places
        self.work = np.zeros((6, len(wavenumbers)))
        self.shared, self.leaked = aligned(gains.shape[1]), aligned(gains.size)
        Stage.__init__(self, places, [], (len(times) + 1, 4, gains.shape[1]))

    cdef void spectrum(self, double length, double* out) noexcept nogil:
        """Each mode's variance for a Matérn 3/2 process whose variance per pixel is 1."""
        cdef int n = self.squared_wavenumbers.shape[0], k
        cdef double total = 0
        for k in range(n):
            out[k] = 1 / (1 + self.squared_wavenumbers[k] * length * length / 3) ** 2
            total += out[k]
        for k in range(n):
            out[k] *= n / total

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        cdef int width = self.gains.shape[1], n_all = self.squared_wavenumbers.shape[0], epoch, k
        cdef double* nightly = &self.work[0, 0]
        cdef double* shape = &self.work[1, 0]
        cdef double* steady = &self.work[2, 0]  # the covariance of the two states
        cdef double* cross = &self.work[3, 0]
        cdef double* varying = &self.work[4, 0]
        cdef double* totals = &self.work[5, 0]
        cdef double amplitude = values[self.varying] ** 2, rest = 0, log_det = 0, product
        cdef double calibration = (values[self.calibration] * self.calibration_gain) ** 2
        cdef double decay, gain, to_steady, to_varying, inverse
        cdef const double* gains
        cdef const float* leaked = &self.leaked[0]
        cdef float* row = <float*>out

        self.spectrum(values[self.nightly_length], nightly)
        self.spectrum(values[self.length], shape)
        for k in range(n_all):
            nightly[k] = values[self.white] ** 2 + values[self.nightly] ** 2 * nightly[k]
            if k >= self.n_modes:
                rest += nightly[k] / (n_all - self.n_modes)
        for k in range(self.n_modes):
            steady[k], cross[k], varying[k] = values[self.steady] ** 2 * shape[k], 0, 0
            self.shared[k] = steady[k] + amplitude * shape[k]
        self.shared[0] += calibration
        multiply(&self.shared[0], &self.leaks[0, 0], &self.leaked[0], 1, width, self.leaked.shape[0])

        for epoch in range(self.steps.shape[0]):
            decay, gains = exp(-self.steps[epoch] / values[self.timescale]), &self.gains[epoch, 0]
            for k in range(self.n_modes):
                totals[k] = nightly[k] + leaked[k]
                row[k] = decay
                cross[k] *= decay
                varying[k] = decay * decay * (varying[k] - amplitude * shape[k]) + amplitude * shape[k]
            totals[0] += calibration * gains[0] * gains[0]
            for k in range(self.n_seen[epoch]):
                gain = gains[k]
                to_steady, to_varying = gain * (steady[k] + cross[k]), gain * (cross[k] + varying[k])
                totals[k] += gain * (to_steady + to_varying)
                inverse = 1 / totals[k]
                steady[k] -= to_steady * to_steady * inverse
                cross[k] -= to_steady * to_varying * inverse
                varying[k] -= to_varying * to_varying * inverse
                row[width + k] = to_steady * inverse
                row[2 * width + k], row[3 * width + k] = to_varying * inverse, inverse
            product = 1
            for k in range(self.n_seen[epoch]):
                product *= totals[k]
                if k % 16 == 15:  # before the product can overflow
                    log_det, product = log_det + log(product), 1
            log_det += log(product)
            row += 4 * width
            leaked += width
        row[0] = log_det + self.n_rest * log(rest) if self.n_rest else log_det
        row[1] = 1 / rest if self.n_rest else 0
        return 0


cdef class CorrelatedNoise(WhiteNoise):
    """ln L for correlated residuals, on the scale on which white noise gives −χ²/2.

    `to_modes` (epochs, padded pixels, padded modes) has orthonormal columns for each epoch.
    """

    cdef NoiseFilter filter
    cdef const float[:, :, ::1] to_modes
    cdef const float[:, ::1] gains
    cdef float[:, ::1] work

    def __init__(self, flux, weight, to_modes, NoiseFilter filter):
        WhiteNoise.__init__(self, flux, weight)
        self.filter, self.upstream = filter, [filter]
        self.to_modes, self.gains = singles(to_modes), singles(filter.gains)
        self.work = aligned((4, to_modes.shape[2]))

    cdef double log_likelihood(self, const double* values, const float* model) except? -1 nogil:
        cdef const float* row = <float*>self.filter.get(values)
        cdef int n_pixels = self.to_modes.shape[1], width = self.to_modes.shape[2], epoch, p, k
        cdef int stride = width // LANES
        cdef double rest = self.chi_squared(model), total = 0
        cdef float* modes = &self.work[0, 0]
        cdef float* steady = &self.work[1, 0]
        cdef float* varying = &self.work[2, 0]
        cdef float* scaled = &self.work[3, 0]
        cdef const float* residuals
        cdef const float* gains
        cdef const lanes* column
        cdef lanes even, odd
        memset(steady, 0, 2 * width * sizeof(float))
        for epoch in range(self.to_modes.shape[0]):
            residuals, gains = &self.residuals[epoch, 0], &self.gains[epoch, 0]
            for k in range(stride):
                column = <const lanes*>&self.to_modes[epoch, 0, k * LANES]
                even, odd = residuals[0] * column[0], residuals[1] * column[stride]
                for p in range(2, n_pixels, 2):
                    even = even + residuals[p] * column[p * stride]
                    odd = odd + residuals[p + 1] * column[(p + 1) * stride]
                (<lanes*>modes)[k] = even + odd
            rest -= dot(modes, modes, width)
            for k in range(width):
                varying[k] *= row[k]
                modes[k] -= gains[k] * (steady[k] + varying[k])
            for k in range(width):
                steady[k] += row[width + k] * modes[k]
                varying[k] += row[2 * width + k] * modes[k]
                scaled[k] = row[3 * width + k] * modes[k]
            total += dot(modes, scaled, width)
            row += 4 * width
        return -(total + row[0] + row[1] * max(rest, 0.0)) / 2
