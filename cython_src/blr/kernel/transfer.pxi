cdef class Transfer(Doppler):
    """The transfer function (lags + 1, cells): responding weight at lag nodes, in cells of
    ln λ. The last row holds the emission that does not respond."""

    cdef float[:, ::1] by_node
    cdef float[::1] by_cell

    def __init__(self, index, emission, shells, lags, cell_edges, relativistic, skew_unit):
        Doppler.__init__(
            self, index, emission, shells, lags, cell_edges, relativistic, skew_unit, [], len(lags) + 1
        )
        self.by_node, self.by_cell = aligned((LANES, self.n_cells)), aligned(self.n_cells * LANES)

    cdef void difference(self, const lanes* total, int shell, int start, int stop) noexcept nogil:
        """by_node[node, cell] = the weight between each cell's edges, for these groups of cells."""
        cdef int n_cells = self.n_cells, i
        cdef const int* bins = &self.bins[shell, 0]
        cdef const float* fractions = &self.fractions[shell, 0]
        cdef float* by_cell = &self.by_cell[0]
        cdef lanes below, upto
        interpolate(total, bins[start * LANES], fractions[start * LANES], &below)
        for i in range(start * LANES, stop * LANES):
            interpolate(total, bins[i + 1], fractions[i + 1], &upto)
            (<lanes*>by_cell)[i] = upto - below
            below = upto
        cdef float* by_node = &self.by_node[0, 0]
        for i in range(start, stop):
            transpose(by_cell + i * LANES * LANES, by_node + i * LANES, n_cells)

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        cdef const lanes* emitted = <lanes*>self.emission.get(values)
        cdef const Shell* shells = <Shell*>self.shells.get(values)
        cdef int n_lags = self.lags.shape[0], width = self.n_cells // LANES
        cdef float early, late, responding, steady
        cdef const lanes* profile
        cdef lanes* row
        cdef int shell, panel, lane, node, start, stop, i

        self.locate_edges(values, shells)
        self.locate_lags(values, shells)
        memset(out, 0, (n_lags + 1) * self.n_cells * sizeof(float))
        for shell in range(self.shells.n_shells):
            start, stop = self.spans[shell, 0] // LANES, (self.spans[shell, 1] + LANES - 1) // LANES
            responding = shells[shell].responding
            steady = shells[shell].emitted - shells[shell].responding
            for panel in range(self.emission.angles.n_panels):
                self.difference(emitted + panel * (self.emission.angles.n_speeds + 2), shell, start, stop)
                for lane in range(LANES):
                    node = panel * LANES + lane
                    late = responding * self.lateness[shell, node]
                    early = responding - late
                    profile = <lanes*>&self.by_node[lane, 0]
                    row = <lanes*>out + self.lag_bins[shell, node] * width
                    for i in range(start, stop):
                        row[i] = row[i] + early * profile[i]
                        row[width + i] = row[width + i] + late * profile[i]
                    if steady:
                        row = <lanes*>out + n_lags * width
                        for i in range(start, stop):
                            row[i] = row[i] + steady * profile[i]
        return 0
