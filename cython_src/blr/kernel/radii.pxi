cdef double SCHWARZSCHILD_SUN = 1.1401599e-10  # 2 G M_sun / c², in light-days


cdef inline double schwarzschild_radius(double log_mass) noexcept nogil:
    return SCHWARZSCHILD_SUN * exp(2.302585092994046 * log_mass)


cdef class Shells(Stage):
    """A radial profile as (2, shells): each shell's share of the gas, and its mean radius."""

    cdef int n_shells

    cdef double enclosed(self, const double* values, double radius) except? -1 nogil:
        """The share of the gas inside a radius."""
        with gil:
            raise NotImplementedError


ctypedef struct ShiftedGamma:
    double start, shape, scale


cdef class GammaShells(Shells):
    """r = R_s + μF + μβ²(1 − F) g with g ~ Gamma(1/β²), cut at r_out (Pancoast 2014, eqs. 2-5)."""

    cdef int log_mass, mu, beta, fraction
    cdef double outer_radius

    def __init__(self, index, double outer_radius, int n_shells):
        self.log_mass, self.mu = index["log_mass"], index["mu"]
        self.beta, self.fraction = index["beta"], index["F"]
        self.outer_radius, self.n_shells = outer_radius, n_shells
        Stage.__init__(
            self, [self.log_mass, self.mu, self.beta, self.fraction], [], (2, n_shells), np.float64
        )

    cdef ShiftedGamma distribution(self, const double* values) noexcept nogil:
        # The floors make a ring of no width a very thin one.
        cdef double mu = values[self.mu], beta = max(values[self.beta], 1e-3)
        return ShiftedGamma(
            schwarzschild_radius(values[self.log_mass]) + mu * values[self.fraction],
            1 / (beta * beta),
            mu * beta * beta * max(1 - values[self.fraction], 1e-6),
        )

    cdef double enclosed(self, const double* values, double radius) except? -1 nogil:
        cdef ShiftedGamma d = self.distribution(values)
        if radius <= d.start:
            return 0
        return gammainc(d.shape, (min(radius, self.outer_radius) - d.start) / d.scale)

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        cdef double* mass = <double*>out
        cdef double* radius = mass + self.n_shells
        cdef ShiftedGamma d = self.distribution(values)
        cdef double cut = max(self.outer_radius - d.start, 1e-12) / d.scale
        cdef double high = min(d.shape + 3.7 * sqrt(d.shape) + 3.5, cut)
        cdef double low = min(max(d.shape - 3.5 * sqrt(d.shape), 0.0), 0.9 * high)
        # Edges are even in ln r, except close to the centre, where the gas is too fast to be in
        # the window. The first and last shells take the tails.
        cdef double origin = (d.start + 0.02 * values[self.mu]) / d.scale
        cdef double step = exp(log1p((high - low) / (low + origin)) / self.n_shells)
        cdef double log_gamma = lgamma(d.shape), edge = low + origin
        cdef double inner = 0, below = 0, moment_below = 0, outer, total, moment, mean
        cdef int i
        for i in range(self.n_shells):
            edge *= step
            outer = edge - origin if i < self.n_shells - 1 else cut
            total = gammainc(d.shape, outer)
            moment = d.shape * total - exp(d.shape * log(outer) - outer - log_gamma)
            mass[i] = total - below
            mean = (moment - moment_below) / max(mass[i], 1e-300)
            radius[i] = d.start + d.scale * min(max(mean, inner), outer)
            inner, below, moment_below = outer, total, moment
        for i in range(self.n_shells):
            mass[i] /= max(below, 1e-300)
        return 0


cdef enum:
    DIRECTIONS = 32


cdef double median_of_product(
    Shells shells, const double* values, double mean, const double* weight, const double* a, int n
) except? -1 nogil:
    """The median of r (1 − a), by bisection below twice its mean."""
    cdef double half = shells.enclosed(values, INFINITY) / 2, low = 0, step = mean, share
    cdef int k
    for _ in range(13):
        share = 0
        for k in range(n):
            if weight[k] > 0:
                share += weight[k] * shells.enclosed(values, (low + step) / max(1 - a[k], 1e-9))
        if share < half:
            low += step
        step /= 2
    return low + step


def sizes(Shells shells, Emission emission, const double[::1] values):
    """r_mean, r_median, τ_mean and τ_median, weighted by emission."""
    cdef const double* mass = <double*>shells.get(&values[0])
    cdef double weight[DIRECTIONS]
    cdef double a[DIRECTIONS]
    cdef double r_mean = 0, tau_mean = 0, one = 1, zero = 0
    cdef int i
    emission.directions(&values[0], weight, a, DIRECTIONS)
    for i in range(shells.n_shells):
        r_mean += mass[i] * mass[shells.n_shells + i]
    for i in range(DIRECTIONS):
        tau_mean += r_mean * weight[i] * (1 - a[i])
    return (
        r_mean,
        median_of_product(shells, &values[0], r_mean, &one, &zero, 1),
        tau_mean,
        median_of_product(shells, &values[0], tau_mean, weight, a, DIRECTIONS),
    )
