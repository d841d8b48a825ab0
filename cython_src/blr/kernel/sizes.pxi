cdef enum:
    DIRECTIONS = 32


cdef double median_of_product(
    const Shell* shells, int n_shells, double mean, const double* weight, const double* a, int n
) noexcept nogil:
    """The median of r (1 − a), by bisection below twice its mean. The values of a increase."""
    cdef double low = 0, step = mean, share, inside, radius, part
    cdef int k, i
    for _ in range(16):
        share, inside, i = 0, 0, 0
        for k in range(n):
            if weight[k] > 0:
                radius = (low + step) / max(1 - a[k], 1e-9)
                while i < n_shells - 1 and shells[i].outer < radius:
                    inside += shells[i].emitted
                    i += 1
                part = (radius - shells[i].inner) / max(shells[i].outer - shells[i].inner, 1e-300)
                share += weight[k] * (inside + shells[i].emitted * min(max(part, 0.0), 1.0))
        if share < 0.5:
            low += step
        step /= 2
    return low + step


def sizes(Shells shells, Emission emission, const double[::1] values):
    """r_mean, r_median, τ_mean and τ_median, weighted by emission."""
    cdef const Shell* table = <Shell*>shells.get(&values[0])
    cdef double weight[DIRECTIONS]
    cdef double a[DIRECTIONS]
    cdef double r_mean = shells.mean_radius(&values[0]), tau_mean = 0, one = 1, zero = 0
    cdef int i
    emission.directions(&values[0], weight, a, DIRECTIONS)
    for i in range(DIRECTIONS):
        tau_mean += r_mean * weight[i] * (1 - a[i])
    return (
        r_mean,
        median_of_product(table, shells.n_shells, r_mean, &one, &zero, 1),
        tau_mean,
        median_of_product(table, shells.n_shells, tau_mean, weight, a, DIRECTIONS),
    )


cdef class LagPrior(PriorFactor):
    """A log-normal factor in τ_mean, with a width in dex (Raimundo 2020, section 3.3)."""

    cdef Shells shells
    cdef Emission emission
    cdef double centre, width

    def __init__(self, Shells shells, Emission emission, double centre, double width):
        self.shells, self.emission, self.centre, self.width = shells, emission, centre, width

    cdef double log_density(self, const double* values) except? -1 nogil:
        cdef double lag = self.shells.mean_radius(values) * self.emission.mean_delay(values)
        return -(log(lag / self.centre) / (M_LN10 * self.width)) ** 2 / 2
