cdef class Transfer(Stage):
    """The transfer function (lags + 1, cells): responding weight at lag nodes, in cells of
    ln λ. The last row holds the emission that does not respond.

    `cell_edges` are values of λ/λ₀. Each shell maps the
    edges back to s through λ/λ₀ = √((1 + v)/(1 − v)) / √(1 − R_s/r), so gas at or beyond the
    speed of light is never counted. If not `relativistic`, λ/λ₀ = 1 + v.
    """

    cdef Emission emission
    cdef Shells shells
    cdef const double[::1] lags
    cdef const float[::1] edges
    cdef float[:, ::1] by_node
    cdef float[::1] by_cell, fractions
    cdef int[::1] bins, cursors
    cdef int log_mass, line_shift, n_cells
    cdef bint relativistic

    def __init__(
        self, index, Emission emission, Shells shells, lags, cell_edges, bint relativistic
    ):
        self.relativistic = relativistic
        self.emission, self.shells, self.lags = emission, shells, lags
        self.log_mass, self.line_shift = index["log_mass"], index["line_shift"]
        self.n_cells = n_cells = len(cell_edges) - 1
        self.edges = singles((cell_edges**2 if relativistic else cell_edges) - 1)
        self.by_node, self.by_cell = aligned((LANES, n_cells)), aligned(n_cells * LANES)
        self.fractions, self.bins = aligned(n_cells + 1), aligned(n_cells + 1, np.intc)
        self.cursors = np.zeros(len(emission.angles.nodes), np.intc)
        Stage.__init__(
            self, [self.log_mass, self.line_shift], [emission, shells], (len(lags) + 1, n_cells)
        )

    cdef void locate_edges(self, double shift, double depth, double bins_per_c) noexcept nogil:
        """Where each cell edge falls on the s axis, for the line's centre and depth = R_s/r."""
        cdef double factor = max(1 - depth, 0.0) / (shift * shift) if self.relativistic else 1 / shift
        cdef float gain = factor, offset = factor - 1, scale = bins_per_c
        cdef float bend = self.relativistic, base = 1 + bend
        cdef float top = self.emission.angles.n_speeds, middle = top / 2, excess, place
        cdef const float* edges = &self.edges[0]
        cdef float* fractions = &self.fractions[0]
        cdef int* bins = &self.bins[0]
        cdef int i
        for i in range(self.bins.shape[0]):
            excess = gain * edges[i] + offset  # (1 + v)/(1 − v) − 1, or just v
            place = min(max(middle + scale * excess / (bend * excess + base), <float>0), top)
            bins[i] = <int>place
            fractions[i] = place - <float>bins[i]

    cdef void difference(self, const lanes* total) noexcept nogil:
        """by_node[node, cell] = the weight between each cell's edges."""
        cdef int n_cells = self.n_cells, i, k = self.bins[0]
        cdef const int* bins = &self.bins[0]
        cdef const float* fractions = &self.fractions[0]
        cdef float* by_cell = &self.by_cell[0]
        cdef lanes below = total[k] + fractions[0] * (total[k + 1] - total[k]), upto
        for i in range(n_cells):
            k = bins[i + 1]
            upto = total[k] + fractions[i + 1] * (total[k + 1] - total[k])
            (<lanes*>by_cell)[i] = upto - below
            below = upto
        cdef float* by_node = &self.by_node[0, 0]
        for i in range(n_cells // LANES):
            transpose(by_cell + i * LANES * LANES, by_node + i * LANES, n_cells)

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        cdef const lanes* emitted = <lanes*>self.emission.get(values)
        cdef const Shell* shells = <Shell*>self.shells.get(values)
        cdef int n_lags = self.lags.shape[0], n_cells = self.n_cells
        cdef int n_speeds = self.emission.angles.n_speeds, width = n_cells // LANES
        cdef double horizon = schwarzschild_radius(values[self.log_mass])
        cdef double shift = 1 + values[self.line_shift] / LIGHT_SPEED
        cdef double projection = self.emission.angles.projection(values)
        cdef double bins_per_s = 0.5 * n_speeds / self.emission.angles.reach(values)
        cdef const double* lags = &self.lags[0]
        cdef double lag, depth
        cdef float early, late, steady
        cdef const lanes* profile
        cdef lanes* row
        cdef int shell, panel, lane, node, j, i

        memset(out, 0, (n_lags + 1) * n_cells * sizeof(float))
        memset(&self.cursors[0], 0, self.cursors.shape[0] * sizeof(int))
        for shell in range(self.shells.n_shells):
            depth = horizon / shells[shell].radius
            self.locate_edges(shift, depth, bins_per_s * sqrt(2 / depth))
            steady = shells[shell].emitted - shells[shell].responding
            for panel in range(self.emission.angles.n_panels):
                self.difference(emitted + panel * (n_speeds + 2))
                for lane in range(LANES):
                    node = panel * LANES + lane
                    lag = shells[shell].radius * (1 - projection * self.emission.angles.nodes[node])
                    j = self.cursors[node]
                    while j < n_lags - 2 and lags[j + 1] < lag:
                        j += 1
                    self.cursors[node] = j
                    late = shells[shell].responding * (lag - lags[j]) / (lags[j + 1] - lags[j])
                    early = shells[shell].responding - late
                    profile, row = <lanes*>&self.by_node[lane, 0], <lanes*>out + j * width
                    for i in range(width):
                        row[i] = row[i] + early * profile[i]
                        row[width + i] = row[width + i] + late * profile[i]
                    if steady:
                        row = <lanes*>out + n_lags * width
                        for i in range(width):
                            row[i] = row[i] + steady * profile[i]
        return 0
