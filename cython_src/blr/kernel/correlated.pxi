# The correlated likelihood. hpcblr.blr.noise gives its model and describes the arrays.
# Each mode's residuals form a series over the epochs, independent of the other modes':
#
#     y_e = gain_e (walk_e + Σ_j pattern_je c_j) + nightly_e
#
# A Kalman filter removes the damped random walk, and the constants c_j are then integrated out
# by least squares on its innovations. Loops run over the modes innermost, so that they vectorise.

cdef enum:
    MOST_MODES = 32
    MOST_PATTERNS = 4


cdef class ResidualModes(Stage):
    """Each epoch's normalised residuals in its own orthonormal modes: (epochs + 1, modes).

    The last row starts with two parts of χ² that lie outside those modes: what changes between
    the epochs, and the fine structure of their mean. `relative` is each pixel's weight over its
    typical one, `basis` (pixels, modes) holds the common modes, `unmixing` (epochs, modes, modes)
    makes them orthonormal for each epoch, and `mean_basis` is orthonormal for the epochs' mean.
    """

    cdef Line line
    cdef const float[:, ::1] flux, weight, relative, basis, mean_basis, mean_transpose
    cdef const float[::1] mean_scale
    cdef const float[:, :, ::1] unmixing
    cdef float[:, ::1] residuals, common, work

    def __init__(self, Line line, flux, weight, relative, basis, unmixing, mean_basis):
        self.flux, self.weight, self.relative = singles(flux), singles(weight), singles(relative)
        self.line, self.basis, self.unmixing = line, singles(basis), singles(unmixing)
        self.residuals, self.common = singles(flux), aligned((len(flux), basis.shape[1]))
        self.mean_basis, self.mean_transpose = singles(mean_basis), singles(mean_basis.T)
        norms = np.linalg.norm(relative, axis=0)
        self.mean_scale = singles(np.divide(1, norms, 0 * norms, where=norms > 0))
        self.work = aligned((2, flux.shape[1]))
        Stage.__init__(self, [], [line], (len(flux) + 1, basis.shape[1]), np.float64)

    cdef double take_fine_structure(self) noexcept nogil:
        """Take out the part of the residuals' mean that the modes lack, and return its χ².

        What is left is multiplied by `relative`, ready for the common modes.
        """
        cdef int n = self.flux.shape[1], width = self.basis.shape[1], epoch, i
        cdef float* mean = &self.work[0, 0]
        cdef float* smooth = &self.work[1, 0]
        cdef const float* scale = &self.mean_scale[0]
        cdef const float* relative
        cdef float* residuals
        cdef float amplitudes[MOST_MODES]
        memset(mean, 0, n * sizeof(float))
        for epoch in range(self.flux.shape[0]):
            residuals, relative = &self.residuals[epoch, 0], &self.relative[epoch, 0]
            for i in range(n):
                residuals[i] *= relative[i]
                mean[i] += residuals[i]
        for i in range(n):
            mean[i] *= scale[i]
        multiply(mean, &self.mean_basis[0, 0], amplitudes, 1, n, width)
        multiply(amplitudes, &self.mean_transpose[0, 0], smooth, 1, width, n)
        for i in range(n):
            mean[i] -= smooth[i]
            smooth[i] = mean[i] * scale[i]
        for epoch in range(self.flux.shape[0]):
            residuals, relative = &self.residuals[epoch, 0], &self.relative[epoch, 0]
            for i in range(n):
                residuals[i] -= relative[i] * relative[i] * smooth[i]
        return dot(mean, mean, n)

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        cdef int n_epochs = self.flux.shape[0], n_pixels = self.flux.shape[1]
        cdef int width = self.basis.shape[1], stride = width // LANES, epoch, group, i
        cdef float* residuals = &self.residuals[0, 0]
        cdef const float* common
        cdef const lanes* column
        cdef double* modes = <double*>out
        cdef float own[MOST_MODES]
        cdef lanes even, odd
        cdef double rest = normalise_residuals(
            &self.flux[0, 0], <float*>self.line.get(values), &self.weight[0, 0], residuals,
            n_epochs, n_pixels,
        )
        cdef double fine = self.take_fine_structure()
        multiply(residuals, &self.basis[0, 0], &self.common[0, 0], n_epochs, n_pixels, width)
        for epoch in range(n_epochs):
            common = &self.common[epoch, 0]
            for group in range(stride):
                column = <const lanes*>&self.unmixing[epoch, 0, group * LANES]
                even, odd = common[0] * column[0], common[1] * column[stride]
                for i in range(1, (group + 1) * (LANES // 2)):  # the matrix is triangular
                    even = even + common[2 * i] * column[2 * i * stride]
                    odd = odd + common[2 * i + 1] * column[(2 * i + 1) * stride]
                (<lanes*>own)[group] = even + odd
            rest -= dot(own, own, width)
            for i in range(width):
                modes[i] = own[i]
            modes += width
        modes[0], modes[1] = max(rest - fine, 0.0), fine
        return 0


cdef class Spectrum:
    """Each mode's variance as a function of a correlation length: `table` is (lengths, modes + 1).

    The lengths are evenly spaced in their logarithm, and the last column is for the other modes.
    """

    cdef const double[:, ::1] table
    cdef double start, per_step

    def __init__(self, lengths, table):
        self.table, self.start = table, log(lengths[0])
        self.per_step = 1 / log(lengths[1] / lengths[0])

    cdef void at(self, double length, double* out) noexcept nogil:
        cdef double place = (log(max(length, 1e-300)) - self.start) * self.per_step
        place = min(max(place, 0.0), self.table.shape[0] - 1.000001)
        cdef int row = <int>place, k
        for k in range(self.table.shape[1]):
            out[k] = self.table[row, k] + (place - row) * (self.table[row + 1, k] - self.table[row, k])


cdef class NoiseFilter(Stage):
    """All of the likelihood that does not depend on the residuals: (epochs + patterns + 1, rows, modes).

    An epoch's rows hold the walk's decay, the Kalman gain, one over the innovation's variance, and
    each pattern's innovation over that variance. Then come the rows of a triangular matrix that
    whitens the patterns' scores. The end holds ln det, and one over the variances of the two parts
    that lie outside the modes, which have `n_rest` and `n_fine` dimensions.
    """

    cdef Spectrum nightly_spectrum, misfit_spectrum, static_spectrum
    cdef const double[::1] steps
    cdef const double[:, ::1] gains, patterns, calibration_shapes
    cdef const float[:, ::1] leaks
    cdef float[::1] leaked
    cdef int width, n_patterns, n_rest, n_fine
    cdef double fine_gain
    cdef int white, nightly, nightly_length, varying, timescale, steady, echo, length, floor
    cdef int calibration[3]

    def __init__(
        self, index, times, gains, leaks, int n_rest, int n_fine, double fine_gain, patterns,
        calibration_shapes,
        Spectrum nightly_spectrum, Spectrum misfit_spectrum, Spectrum static_spectrum,
    ):
        self.steps, self.patterns = np.diff(times, prepend=-np.inf), patterns
        self.gains, self.leaks, self.leaked = gains, singles(leaks), aligned(gains.size)
        self.width, self.n_patterns, self.n_rest = gains.shape[1], patterns.shape[1], n_rest
        self.n_fine, self.fine_gain = n_fine, fine_gain
        if self.width > MOST_MODES or self.n_patterns > MOST_PATTERNS:
            raise ValueError("too many modes or patterns")
        self.calibration_shapes = calibration_shapes
        self.nightly_spectrum, self.misfit_spectrum = nightly_spectrum, misfit_spectrum
        self.static_spectrum = static_spectrum
        names = ("white", "nightly", "nightly_length", "varying", "time", "static", "echo", "length", "floor")
        places = [index[f"noise_{name}"] for name in names]
        (self.white, self.nightly, self.nightly_length, self.varying, self.timescale, self.steady,
         self.echo, self.length, self.floor) = places
        self.calibration = [index[f"noise_{name}"] for name in ("calibration", "shift", "seeing")]
        shape = (len(times) + self.n_patterns + 1, 3 + self.n_patterns, self.width)
        Stage.__init__(self, places + list(self.calibration), [], shape, np.float64)

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        cdef int width = self.width, n = self.n_patterns, epoch, i, j, k
        cdef double nightly[MOST_MODES + 1]  # variances: in the epoch's own errors,
        cdef double calibration[MOST_MODES]  # and in typical ones
        cdef double walk[MOST_MODES + 1]
        cdef double priors[MOST_PATTERNS][MOST_MODES + 1]
        cdef float shared[MOST_MODES]
        cdef double doubt[MOST_MODES]  # the filter's variance of the walk
        cdef double product[MOST_MODES]
        cdef double gain[MOST_MODES]
        cdef double inverse[MOST_MODES]
        cdef double states[MOST_PATTERNS][MOST_MODES]
        cdef double news[MOST_PATTERNS][MOST_MODES]
        cdef double normal[MOST_PATTERNS][MOST_PATTERNS][MOST_MODES]
        cdef double decay, total, pattern, log_det = 0
        cdef double floor = (values[self.floor] * self.calibration_shapes[0, 0]) ** 2
        cdef const double* gains
        cdef const float* leaked = &self.leaked[0]
        cdef double* row = <double*>out

        self.nightly_spectrum.at(values[self.nightly_length], nightly)
        self.misfit_spectrum.at(values[self.length], walk)
        self.static_spectrum.at(values[self.length], priors[0])
        for k in range(width + 1):
            nightly[k] = values[self.white] ** 2 + values[self.nightly] ** 2 * nightly[k]
            # The floor rises toward fine modes, where real lines are lumpy and the quadrature noisy.
            priors[0][k] = values[self.steady] ** 2 * priors[0][k] + floor * k * k * k
        for k in range(width):
            for j in range(1, n):
                priors[j][k] = values[self.echo] ** 2 * walk[k]
            walk[k] *= values[self.varying] ** 2
            calibration[k] = 0
            for i in range(3):
                calibration[k] += (values[self.calibration[i]] * self.calibration_shapes[i, k]) ** 2
            shared[k] = calibration[k] + walk[k] + priors[0][k] + (priors[1][k] if n > 1 else 0)
            doubt[k], product[k] = 0, 1
        if n > 1:  # the first echo along the profile is what `response` already gives
            priors[1][0] = 0
        multiply(shared, &self.leaks[0, 0], &self.leaked[0], 1, width, self.leaked.shape[0])
        memset(states, 0, sizeof(states))
        memset(normal, 0, n * sizeof(normal[0]))

        for epoch in range(self.steps.shape[0]):
            decay, gains = exp(-self.steps[epoch] / values[self.timescale]), &self.gains[epoch, 0]
            for k in range(width):
                doubt[k] = decay * decay * (doubt[k] - walk[k]) + walk[k]
                total = nightly[k] + leaked[k] + gains[k] * gains[k] * (calibration[k] + doubt[k])
                total = total if gains[k] else 1  # a mode that the epoch does not see
                product[k] *= total
                inverse[k] = 1 / total
                gain[k] = gains[k] * doubt[k] * inverse[k]
                doubt[k] -= gain[k] * gains[k] * doubt[k]
            row[0] = decay
            memcpy(row + width, gain, width * sizeof(double))
            memcpy(row + 2 * width, inverse, width * sizeof(double))
            row += 3 * width
            for i in range(n):
                pattern = self.patterns[epoch, i]
                for k in range(width):
                    news[i][k] = gains[k] * (pattern - decay * states[i][k])
                    states[i][k] = decay * states[i][k] + gain[k] * news[i][k]
                    row[k] = news[i][k] * inverse[k]
                for j in range(i + 1):
                    for k in range(width):
                        normal[i][j][k] += row[k] * news[j][k]
                row += width
            leaked += width
            if epoch % 16 == 15:
                log_det += drain_logarithms(product, width)

        factorise(normal, priors, n, width, product, row)
        row += n * (3 + n) * width
        log_det += drain_logarithms(product, width)
        total = nightly[width] + self.fine_gain * priors[0][width]
        row[0] = log_det + self.n_rest * log(nightly[width]) + self.n_fine * log(total)
        row[1], row[2] = 1 / nightly[width], 1 / total
        return 0


cdef void factorise(
    double normal[MOST_PATTERNS][MOST_PATTERNS][MOST_MODES],
    double priors[MOST_PATTERNS][MOST_MODES + 1], int n, int width, double* product, double* out,
) noexcept nogil:
    """For each mode, Cholesky's factor of `normal` plus the priors' precision.

    `out` gets its rows, with one over each diagonal entry. `product` is multiplied by the
    determinant's ratio to the priors'.
    """
    cdef double entry[MOST_MODES]
    cdef double ratio
    cdef int earlier, i, j, k
    for i in range(n):
        for j in range(i):
            memcpy(entry, normal[i][j], width * sizeof(double))
            for earlier in range(j):
                for k in range(width):
                    entry[k] -= normal[i][earlier][k] * normal[j][earlier][k]
            for k in range(width):
                normal[i][j][k] = entry[k] * normal[j][j][k]
                normal[i][i][k] -= normal[i][j][k] * normal[i][j][k]
        for k in range(width):
            ratio = 1 + priors[i][k] * max(normal[i][i][k], 0.0)
            product[k] *= ratio
            normal[i][i][k] = sqrt(priors[i][k] / ratio)
        for j in range(i + 1):
            memcpy(out + j * width, normal[i][j], width * sizeof(double))
        out += (3 + n) * width


cdef inline double drain_logarithms(double* products, int n) noexcept nogil:
    """Σ ln(products), which are then set to 1 before they can overflow."""
    cdef double total = 0
    cdef int k
    for k in range(n):
        total += log(products[k])
        products[k] = 1
    return total


cdef class CorrelatedNoise(Noise):
    """ln L for correlated residuals, on the scale on which white noise gives −χ²/2."""

    cdef ResidualModes modes
    cdef NoiseFilter filter

    def __init__(self, ResidualModes modes, NoiseFilter filter):
        self.modes, self.filter, self.upstream = modes, filter, [modes, filter]

    cdef double log_likelihood(self, const double* values) except? -1 nogil:
        cdef const double* row = <double*>self.filter.get(values)
        cdef const double* modes = <double*>self.modes.get(values)
        cdef const double* gains = &self.filter.gains[0, 0]
        cdef int width = self.filter.width, n = self.filter.n_patterns, epoch, i, j, k
        cdef double state[MOST_MODES]
        cdef double news[MOST_MODES]
        cdef double squares[MOST_MODES]
        cdef double scores[MOST_PATTERNS][MOST_MODES]
        cdef double decay, total = 0
        memset(state, 0, sizeof(state))
        memset(squares, 0, sizeof(squares))
        memset(scores, 0, sizeof(scores))
        for epoch in range(self.filter.steps.shape[0]):
            decay = row[0]
            for k in range(width):
                news[k] = modes[k] - gains[k] * decay * state[k]
                state[k] = decay * state[k] + row[width + k] * news[k]
                squares[k] += row[2 * width + k] * news[k] * news[k]
            row += 3 * width
            for i in range(n):
                for k in range(width):
                    scores[i][k] += row[k] * news[k]
                row += width
            modes, gains = modes + width, gains + width
        for i in range(n):
            for j in range(i):
                for k in range(width):
                    scores[i][k] -= row[j * width + k] * scores[j][k]
            for k in range(width):
                scores[i][k] *= row[i * width + k]
                squares[k] -= scores[i][k] * scores[i][k]
            row += (3 + n) * width
        for k in range(width):
            total += squares[k]
        return -(total + row[0] + row[1] * modes[0] + row[2] * modes[1]) / 2
