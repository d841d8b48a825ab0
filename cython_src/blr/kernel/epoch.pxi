cdef class Epoch(Doppler):
    """The product of `Echoes` and `Transfer` for a single epoch, without forming the latter.

    With no `echoes`, the continuum is steady.
    """

    cdef Echoes echoes
    cdef float[:, ::1] work

    def __init__(self, index, emission, shells, lags, cell_edges, relativistic, skew_unit, Echoes echoes):
        upstream = [] if echoes is None else [echoes]
        Doppler.__init__(self, index, emission, shells, lags, cell_edges, relativistic, skew_unit, upstream, 2)
        self.echoes, self.work = echoes, aligned((2, self.n_cells * LANES))

    cdef int hear(self, const double* values, const Shell* shells) except -1 nogil:
        """Replace each node's `lateness` by the C − 1 that it echoes."""
        cdef const float* echoes = <float*>self.echoes.get(values)
        cdef const int* lag_bins = &self.lag_bins[0, 0]
        cdef float* late = &self.lateness[0, 0]
        cdef Py_ssize_t i
        self.locate_lags(values, shells)
        for i in range(self.lateness.shape[0] * self.lateness.shape[1]):
            late[i] = echoes[lag_bins[i]] + late[i] * (echoes[lag_bins[i] + 1] - echoes[lag_bins[i]])
        return 0

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        cdef const lanes* emitted = <lanes*>self.emission.get(values)
        cdef const Shell* shells = <Shell*>self.shells.get(values)
        cdef lanes* varying = <lanes*>&self.work[0, 0]
        cdef lanes* steady = <lanes*>&self.work[1, 0]
        cdef const int* bins
        cdef const float* fractions
        cdef const lanes* total
        cdef lanes response, below, upto, between
        cdef float share
        cdef Py_ssize_t shell, panel, first, last, i

        self.locate_edges(values, shells)
        if self.echoes is not None:
            self.hear(values, shells)
        memset(varying, 0, 2 * self.work.shape[1] * sizeof(float))
        for shell in range(self.shells.n_shells):
            bins, fractions = &self.bins[shell, 0], &self.fractions[shell, 0]
            first, last, share = self.spans[shell, 0], self.spans[shell, 1], shells[shell].emitted
            for panel in range(self.emission.angles.n_panels):
                response = <float>shells[shell].responding * (<lanes*>&self.lateness[shell, 0])[panel]
                total = emitted + panel * (self.emission.angles.n_speeds + 2)
                interpolate(total, bins[first], fractions[first], &below)
                for i in range(first, last):
                    interpolate(total, bins[i + 1], fractions[i + 1], &upto)
                    between, below = upto - below, upto
                    varying[i] = varying[i] + response * between
                    steady[i] = steady[i] + share * between
        for i in range(self.n_cells):
            (<float*>out)[i], (<float*>out)[self.n_cells + i] = lane_sum(varying + i), lane_sum(steady + i)
        return 0
