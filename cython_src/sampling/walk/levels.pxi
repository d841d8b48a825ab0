ctypedef struct Place:
    double log_prior, log_l
    int shell, stratum


cdef inline int last_at_most(const double* increasing, int n, double value) noexcept nogil:
    cdef int low = 0, middle
    while n - low > 1:
        middle = (low + n) // 2
        if increasing[middle] <= value:
            low = middle
        else:
            n = middle
    return low


cdef class Levels:
    """The targets of the bands, frozen for a round.

    `log_weights` has shape (shells, bands), and holds ln W_b. `log_boosts` (shells, strata) is a
    further factor of every band's target, and the strata are the cells that `edges` cut along the
    coordinates `guides`.
    """

    cdef const double[::1] thresholds, most_boost
    cdef const double[:, ::1] log_weights, band_odds, log_boosts, edges
    cdef const int[::1] guides, n_cells
    cdef long long calls

    def __init__(self, thresholds, log_weights, log_boosts, guides, edges):
        self.thresholds, self.log_weights, self.log_boosts = thresholds, log_weights, log_boosts
        self.band_odds = np.exp(log_weights - log_weights.max(axis=1, keepdims=True)).cumsum(axis=1)
        self.most_boost = log_boosts.max(axis=0)
        self.guides, self.n_cells = np.array(guides, np.intc), np.array([len(row) + 1 for row in edges], np.intc)
        padded = np.full((len(edges), max(self.n_cells, default=1)), -np.inf)
        for guide, row in enumerate(edges):
            padded[guide, 1:len(row) + 1] = row
        self.edges = padded

    cdef int stratum_of(self, const double* x) noexcept nogil:
        cdef int stratum = 0, i
        for i in range(self.guides.shape[0]):
            stratum *= self.n_cells[i]
            stratum += last_at_most(&self.edges[i, 0], self.n_cells[i], x[self.guides[i]])
        return stratum

    cdef int begin(self, Target* target, const double* x, Place* place) except -1 nogil:
        """The half of `locate` that needs no likelihood."""
        place.log_prior, place.stratum = target.log_prior(target.model, x), self.stratum_of(x)
        return 0

    cdef int finish(self, Target* target, const double* x, Place* place) except -1 nogil:
        place.log_l = target.log_likelihood(target.model, x)
        self.calls += 1
        place.shell = last_at_most(&self.thresholds[0], self.thresholds.shape[0], place.log_l)
        return 0

    cdef int locate(self, Target* target, const double* x, Place* place) except -1 nogil:
        self.begin(target, x, place)
        return self.finish(target, x, place)

    cdef inline double height(self, int band, const Place* place) noexcept nogil:
        """ln of the band's target over the standard normal."""
        return (place.log_prior + self.log_weights[place.shell, band]
                + self.log_boosts[place.shell, place.stratum])

    cdef inline double ceiling(self, int band, const Place* place) noexcept nogil:
        """The most that `height` could be, after `begin`."""
        return (place.log_prior + self.log_weights[self.thresholds.shape[0] - 1, band]
                + self.most_boost[place.stratum])
