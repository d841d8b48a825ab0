cdef class Bearings(Stage):
    """The log mass and the line shift that fit the mean spectrum best, given everything else.

    It takes one Gauss-Newton step with `sketch`, a coarse model of that spectrum, from a rough
    estimate of the mass. `reference` holds the values at which the sketch is drawn, and NaN for
    those that it takes as they come. `flux` and `weight` = 1/σ are on its pixels, and `slope`
    turns the difference between a pixel's neighbours into the effect of 1 km/s of shift.
    """

    cdef Line sketch
    cdef const int[::1] held
    cdef const double[::1] reference
    cdef const float[::1] flux, weight, slope
    cdef double[::1] values
    cdef float[:, ::1] columns
    cdef double log_squared_width
    cdef bint free_mass, free_shift
    cdef int log_mass, line_shift, theta_i, theta_o, gamma, size, beta, fraction, f_ellip, theta_e, sigma_turb

    def __init__(self, index, size, Line sketch, reference, flux, weight, slope, double width, free):
        self.sketch, self.reference = sketch, reference
        self.values = np.zeros(max(len(index), max(sketch.inputs) + 1))
        self.held = np.flatnonzero(np.isfinite(reference)).astype(np.intc)
        self.flux, self.weight, self.slope = singles(flux * weight), singles(weight), singles(slope * weight)
        self.columns = aligned((3, len(flux)))
        self.log_squared_width = log((width / LIGHT_SPEED) ** 2 / SCHWARZSCHILD_SUN) / M_LN10
        self.free_mass, self.free_shift = "log_mass" in free, "line_shift" in free
        names = ("log_mass", "line_shift", "theta_i", "theta_o", "gamma", size, "beta", "F", "f_ellip", "theta_e", "sigma_turb")
        (self.log_mass, self.line_shift, self.theta_i, self.theta_o, self.gamma, self.size, self.beta,
         self.fraction, self.f_ellip, self.theta_e, self.sigma_turb) = [index.get(name, -1) for name in names]
        Stage.__init__(self, np.setdiff1d(sketch.inputs, self.held), [], 2, np.float64)

    cdef double rough_mass(self, const double* values) noexcept nogil:
        """log M for which ⟨s²⟩ v_c² is about the line's squared width."""
        cdef double depth = 1 - cos(values[self.theta_o] * RADIANS), gamma = values[self.gamma]
        cdef double tilt = 2 * depth * gamma / (gamma + 1) * (1 - depth * gamma / (2 * gamma + 1))
        cdef double view = sin(values[self.theta_i] * RADIANS) ** 2
        cdef double squares = view + tilt * (1 - 1.5 * view) + 1e-6, radius = 5, beta
        if self.f_ellip >= 0 and self.theta_e >= 0 and self.sigma_turb >= 0:
            squares *= 1 + (1 - values[self.f_ellip]) * cos(values[self.theta_e] * RADIANS) ** 2
            squares += 2 * values[self.sigma_turb] ** 2
        if self.size >= 0:
            radius = max(values[self.size], 1e-6)
        if self.beta >= 0 and self.fraction >= 0:
            beta = values[self.beta]
            radius *= values[self.fraction] + (1 - values[self.fraction]) * exp(-0.35 * beta * beta)
        return self.log_squared_width + log(4 * radius / squares) / M_LN10

    cdef int compute(self, const double* given, void* out) except -1 nogil:
        cdef double* values = &self.values[0]
        cdef double* best = <double*>out
        cdef float* model = &self.columns[0, 0]
        cdef float* by_mass = &self.columns[1, 0]
        cdef float* by_shift = &self.columns[2, 0]
        cdef const float* spectrum
        cdef int n = self.flux.shape[0], i
        memcpy(values, given, self.values.shape[0] * sizeof(double))
        for i in range(self.held.shape[0]):
            values[self.held[i]] = self.reference[self.held[i]]
        if self.free_mass:
            values[self.log_mass] = self.rough_mass(values)
        best[0], best[1] = values[self.log_mass], values[self.line_shift]
        spectrum = <float*>self.sketch.get(values)
        for i in range(n):
            model[i] = spectrum[i] * self.weight[i]
        for i in range(1, n - 1):
            by_shift[i] = (spectrum[i - 1] - spectrum[i + 1]) * self.slope[i] * self.free_shift
        if self.free_mass:
            values[self.log_mass] += 0.05
            spectrum = <float*>self.sketch.get(values)
            for i in range(n):
                by_mass[i] = (spectrum[i] * self.weight[i] - model[i]) * <float>20
        # Least squares, once the model's amplitude is projected out. The damping bounds the step.
        cdef const float* flux = &self.flux[0]
        cdef double norm = dot(model, model, n) + 1e-30, data = dot(flux, model, n) / norm
        cdef double m = dot(by_mass, model, n), s = dot(by_shift, model, n)
        cdef double mm = dot(by_mass, by_mass, n) - m * m / norm + 1e-3 * norm
        cdef double ss = dot(by_shift, by_shift, n) - s * s / norm + 1e-10 * norm
        cdef double ms = dot(by_mass, by_shift, n) - m * s / norm, scale = 1 / (mm * ss - ms * ms)
        m, s = dot(by_mass, flux, n) - m * data, dot(by_shift, flux, n) - s * data
        m, s = scale * (ss * m - ms * s), scale * (mm * s - ms * m)
        if fabs(m) + fabs(s) < INFINITY:
            best[0] += m / (1 + m * m) ** 0.5
            best[1] += s
        return 0


cdef class Ridge:
    """Makes the sampler's coordinates for the mass and the line shift count from their best values.

    The data fix the line's width and centre far better than any parameter, on a thin curved ridge
    through most of them. So each of the two has its prior quantile shifted by that of its best
    value, wrapping round at the ends. A shift leaves the prior exactly as it is, whatever its
    size, and every move in the other parameters slides along the ridge.

    `coordinates` are those of the two, or −1 for one that is fixed.
    """

    cdef readonly Bearings bearings
    cdef const double[:, ::1] rows
    cdef int coordinates[2]
    cdef int places[2]

    def __init__(self, Bearings bearings, rows, coordinates):
        self.bearings, self.rows, self.coordinates = bearings, rows, coordinates
        self.places = [bearings.log_mass, bearings.line_shift]

    cdef int slide(self, const double* x, double* values) except -1 nogil:
        cdef const double* best = <double*>self.bearings.get(values)
        cdef const double* row
        cdef double quantile
        cdef int i
        for i in range(2):
            if self.coordinates[i] >= 0:
                row = &self.rows[self.coordinates[i], 0]
                quantile = normal_cdf(x[self.coordinates[i]]) + to_quantile(row, best[i]) - 0.5
                values[self.places[i]] = from_quantile(row, quantile - floor(quantile))
        return 0
