cdef double SCHWARZSCHILD_SUN = 1.1401599e-10  # 2 G M_sun / c², in light-days


cdef inline double schwarzschild_radius(double log_mass) noexcept nogil:
    return SCHWARZSCHILD_SUN * exp(M_LN10 * log_mass)


ctypedef struct Extent:
    double inner, outer  # of all the gas
    double low, high  # of all but its faint tails
    double scale  # the radius at which radial weights are 1


cdef class Profile:
    """How much gas there is at each radius."""

    cdef readonly object inputs

    cdef int prepare(self, const double* values, Extent* extent) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef void inside(self, double radius, double* mass, double* moment) noexcept nogil:
        """∫ p dr and ∫ r p dr up to a radius, in any one normalisation, after `prepare`."""

    cdef void inside_each(self, const double* radii, int n, double* mass, double* moment) noexcept nogil:
        """The same for increasing radii. All but the last are within the extent's `high`."""
        cdef int i
        for i in range(n):
            self.inside(radii[i], mass + i, moment + i)


cdef class GammaProfile(Profile):
    """r = R_s + μF + μβ²(1 − F) g with g ~ Gamma(1/β²), cut at r_out (Pancoast 2014, eqs. 2-5)."""

    cdef int log_mass, mu, beta, fraction
    cdef double outer_radius, start, shape, scale, log_gamma

    def __init__(self, index, double outer_radius):
        self.inputs = [index[name] for name in ("log_mass", "mu", "beta", "F")]
        self.log_mass, self.mu, self.beta, self.fraction = self.inputs
        self.outer_radius = outer_radius

    cdef int prepare(self, const double* values, Extent* extent) except -1 nogil:
        # The floors make a ring of no width a very thin one.
        cdef double mu = values[self.mu], beta = max(values[self.beta], 1e-3)
        self.start = schwarzschild_radius(values[self.log_mass]) + mu * values[self.fraction]
        self.shape = 1 / (beta * beta)
        self.scale = mu * beta * beta * max(1 - values[self.fraction], 1e-6)
        self.log_gamma = lgamma(self.shape)
        cdef double cut = max(self.outer_radius - self.start, 1e-9 * mu) / self.scale
        cdef double high = min(self.shape + 3.7 / beta + 3.5, cut)
        cdef double low = min(max(self.shape - 3.5 / beta, 0.0), 0.9 * high)
        extent[0] = Extent(self.start, self.start + self.scale * cut,
                           self.start + self.scale * low, self.start + self.scale * high, mu)
        return 0

    cdef void inside(self, double radius, double* mass, double* moment) noexcept nogil:
        cdef double g = max((radius - self.start) / self.scale, 1e-300)
        mass[0] = gammainc(self.shape, g)
        moment[0] = self.moment(mass[0], self.kernel(g))

    cdef inline double kernel(self, double g) noexcept nogil:
        return exp(self.shape * log(g) - g - self.log_gamma)

    cdef inline double moment(self, double mass, double kernel) noexcept nogil:
        return self.start * mass + self.scale * (self.shape * mass - kernel)

    cdef void inside_each(self, const double* radii, int n, double* mass, double* moment) noexcept nogil:
        """The incomplete gamma function's series, for all the radii at once."""
        if self.shape > 400:
            Profile.inside_each(self, radii, n, mass, moment)
            return
        cdef double* g = moment
        cdef double term = 1, factor
        cdef int n_terms = 0, k, i
        for i in range(n - 1):
            g[i], mass[i] = max((radii[i] - self.start) / self.scale, 1e-300), 1
        while term > 1e-10:
            n_terms += 1
            term *= g[n - 2] / (self.shape + n_terms)
        for k in range(n_terms, 0, -1):
            factor = 1 / (self.shape + k)
            for i in range(n - 1):
                mass[i] = 1 + factor * g[i] * mass[i]
        for i in range(n - 1):
            factor = self.kernel(g[i])
            mass[i] *= factor / self.shape
            moment[i] = self.moment(mass[i], factor)
        self.inside(radii[n - 1], mass + n - 1, moment + n - 1)


cdef class PowerLawProfile(Profile):
    """p ∝ (r/R₀)^α inside R₀ and (r/R₀)^−α outside, from r_in to r_max, cut at r_out.

    `places` are those of α, R₀, R₀/r_in and r_max/R₀. A single power law has R₀/r_in = 1.
    """

    cdef double outer_radius, alpha, knee, log_inner

    cdef int[::1] places

    def __init__(self, places, double outer_radius):
        self.inputs, self.places = places, np.array(places, np.intc)
        self.outer_radius = outer_radius

    cdef int prepare(self, const double* values, Extent* extent) except -1 nogil:
        self.alpha, self.knee = values[self.places[0]], values[self.places[1]]
        self.log_inner = -log(values[self.places[2]])
        cdef double inner = self.knee / values[self.places[2]], mass, moment
        cdef double outer = min(self.knee * values[self.places[3]], self.outer_radius)
        outer = max(outer, inner * (1 + 1e-6))
        self.inside(outer, &mass, &moment)
        extent[0] = Extent(inner, outer, inner, outer, moment / mass)
        return 0

    cdef void inside(self, double radius, double* mass, double* moment) noexcept nogil:
        cdef double x = log(radius / self.knee), below = min(x, 0.0), above = max(x, 0.0)
        mass[0] = (exponential_integral(1 + self.alpha, self.log_inner, below)
                   + exponential_integral(1 - self.alpha, 0, above))
        moment[0] = self.knee * (exponential_integral(2 + self.alpha, self.log_inner, below)
                                 + exponential_integral(2 - self.alpha, 0, above))


cdef inline double exponential_integral(double rate, double start, double end) noexcept nogil:
    """∫ exp(rate x) dx"""
    if rate == 0 or end == start:
        return end - start
    return exp(rate * start) * expm1(rate * (end - start)) / rate


cdef class PythonProfile(Profile):
    """`function(values)` returns rows of increasing radii, ∫ p dr and ∫ r p dr."""

    cdef object function
    cdef const double[:, ::1] table
    cdef int n_named, cursor

    def __init__(self, inputs, int n_named, function):
        self.inputs, self.n_named, self.function = inputs, n_named, function

    cdef int prepare(self, const double* values, Extent* extent) except -1 nogil:
        with gil:
            self.table = self.function(as_array(values, self.n_named))
        cdef int last = self.table.shape[1] - 1, low = 0, high = last
        cdef double total = self.table[1, last]
        while self.table[1, low + 1] < 1e-4 * total:
            low += 1
        while self.table[1, high - 1] > (1 - 1e-4) * total:
            high -= 1
        extent[0] = Extent(self.table[0, 0], self.table[0, last], self.table[0, low],
                           self.table[0, high], self.table[2, last] / total)
        self.cursor = 0
        return 0

    cdef void inside(self, double radius, double* mass, double* moment) noexcept nogil:
        while self.cursor < self.table.shape[1] - 2 and self.table[0, self.cursor + 1] < radius:
            self.cursor += 1
        cdef int i = self.cursor
        cdef double part = (radius - self.table[0, i]) / (self.table[0, i + 1] - self.table[0, i])
        mass[0] = self.table[1, i] + part * (self.table[1, i + 1] - self.table[1, i])
        moment[0] = self.table[2, i] + (mass[0] - self.table[1, i]) * (radius + self.table[0, i]) / 2


ctypedef struct Shell:
    double inner, outer, radius  # its edges, and its mean radius by emission
    double emitted, responding  # its share of the emission, and that times its responsivity


cdef class Shells(Stage):
    """A profile cut into shells, with emissivity (r/μ)^α and responsivity η₀ + η₁ (r/μ)^α.

    Each weight is used if its parameters are in `index`.
    """

    cdef Profile profile
    cdef double[:, ::1] slices
    cdef int n_shells, n_slices, emissivity
    cdef int responsivity[3]

    def __init__(self, index, Profile profile, int n_shells):
        self.profile, self.n_shells = profile, n_shells
        self.emissivity = index.get("emissivity_index", -1)
        self.responsivity = [index.get(n, -1) for n in ("eta_0", "eta_1", "responsivity_index")]
        weights = [place for place in [self.emissivity] + list(self.responsivity) if place >= 0]
        # Radial weights change within a shell, so it is then summed in slices.
        self.n_slices = 4 if weights else 1
        self.slices = np.zeros((3, n_shells * self.n_slices))
        Stage.__init__(self, list(profile.inputs) + weights, [], (n_shells, 5), np.float64)

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        cdef Extent extent
        self.profile.prepare(values, &extent)
        # Edges are even in ln r, except close to the centre, where the gas is too fast to be in
        # the window (unless it is made to shine). The first and last shells take the tails.
        cdef double origin = extent.scale * (0.02 if self.emissivity < 0 else 0)
        cdef double edge = extent.low + origin, inner = extent.inner, outer
        cdef int n = self.slices.shape[1], i, piece
        cdef double step = exp(log1p((extent.high - extent.low) / edge) / n)
        cdef double below = 0, moment_below = 0, total = 0, upto, moment, mass, radius
        cdef Shell* shell
        for i in range(n - 1):
            edge *= step
            self.slices[0, i] = edge - origin
        self.slices[0, n - 1] = extent.outer
        self.profile.inside_each(&self.slices[0, 0], n, &self.slices[1, 0], &self.slices[2, 0])
        for i in range(self.n_shells):
            shell = <Shell*>out + i
            shell[0] = Shell(inner, inner, 0, 0, 0)
            for piece in range(i * self.n_slices, (i + 1) * self.n_slices):
                outer, upto, moment = self.slices[0, piece], self.slices[1, piece], self.slices[2, piece]
                mass = max(upto - below, 1e-300)
                radius = min(max((moment - moment_below) / mass, inner), outer)
                if self.emissivity >= 0:
                    mass *= (radius / extent.scale) ** values[self.emissivity]
                shell.emitted += mass
                shell.radius += mass * radius
                shell.responding += mass * self.responds(values, radius / extent.scale)
                inner, below, moment_below = outer, upto, moment
            shell.outer = inner
            shell.radius = min(max(shell.radius / shell.emitted, shell.inner), inner)
            total += shell.emitted
        for i in range(self.n_shells):
            (<Shell*>out)[i].emitted /= total
            (<Shell*>out)[i].responding /= total
        return 0

    cdef inline double responds(self, const double* values, double ratio) noexcept nogil:
        if self.responsivity[0] < 0:
            return 1
        return (values[self.responsivity[0]]
                + values[self.responsivity[1]] * ratio ** values[self.responsivity[2]])

    cdef double mean_radius(self, const double* values) except? -1 nogil:
        cdef const Shell* shells = <Shell*>self.get(values)
        cdef double mean = 0
        cdef int i
        for i in range(self.n_shells):
            mean += shells[i].emitted * shells[i].radius
        return mean
