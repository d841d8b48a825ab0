cdef class Doppler(Stage):
    """Finds where each shell's emission goes among cells of ln λ, and among lags.

    `cell_edges` are values of λ/λ₀. Each shell maps the edges back to s through
    λ/λ₀ = √((1 + v)/(1 − v)) / √(1 − R_s/r), so gas at or beyond the speed of light is never
    counted. If not `relativistic`, λ/λ₀ = 1 + v.

    If `index` has `noise_skew`, R_s in that formula gains what shifts the gas at its geometric mean
    radius by `skew_unit` × noise_skew³ km/s.
    """

    cdef Emission emission
    cdef Shells shells
    cdef const double[::1] lags, per_lag
    cdef const float[::1] edges
    # For each shell: the bin of s of each edge, the bin of lag of each node, and how far into them.
    cdef int[:, ::1] bins, lag_bins
    cdef float[:, ::1] fractions, lateness
    cdef int[:, ::1] spans
    cdef double skew_unit
    cdef int log_mass, line_shift, skew, n_cells
    cdef bint relativistic

    def __init__(
        self, index, Emission emission, Shells shells, lags, cell_edges, bint relativistic,
        double skew_unit, upstream, int n_rows,
    ):
        self.emission, self.shells, self.relativistic = emission, shells, relativistic
        self.lags, self.per_lag = lags, 1 / np.diff(lags)
        self.log_mass, self.line_shift = index["log_mass"], index["line_shift"]
        self.skew, self.skew_unit = index.get("noise_skew", -1), skew_unit
        self.n_cells = len(cell_edges) - 1
        # Whole registers, filled up with the last edge.
        edges = np.pad(cell_edges, (0, WIDTH - 1 - self.n_cells % WIDTH), "edge")
        self.edges = singles((edges**2 if relativistic else edges) - 1)
        by_edge, by_node = ((shells.n_shells, len(each)) for each in (edges, emission.angles.nodes))
        self.bins, self.fractions = aligned(by_edge, np.intc), aligned(by_edge)
        self.lag_bins, self.lateness = aligned(by_node, np.intc), aligned(by_node)
        self.spans = np.zeros((shells.n_shells, 2), np.intc)
        inputs = [place for place in (self.log_mass, self.line_shift, self.skew) if place >= 0]
        Stage.__init__(self, inputs, [emission, shells, *upstream], (n_rows, self.n_cells))

    cdef double extra_depth(self, const double* values, const Shell* shells) noexcept nogil:
        """What `noise_skew` adds to R_s in the gravitational redshift, in light-days."""
        cdef double log_radius = 0
        cdef int shell
        if self.skew < 0:
            return 0
        for shell in range(self.shells.n_shells):
            log_radius += shells[shell].emitted * log(shells[shell].radius)
        return 2 * self.skew_unit * values[self.skew] ** 3 / LIGHT_SPEED * exp(log_radius)

    cdef int locate_edges(self, const double* values, const Shell* shells) except -1 nogil:
        """Also sets each shell's span: the first cell that it reaches, and the one after the last."""
        cdef double horizon = schwarzschild_radius(values[self.log_mass])
        cdef double unshift = 1 / (1 + values[self.line_shift] / LIGHT_SPEED), factor
        cdef double depth = horizon + self.extra_depth(values, shells)
        cdef float top = self.emission.angles.n_speeds, middle = top / 2
        cdef float per_root = middle / self.emission.angles.reach(values) * sqrt(2 / horizon)
        cdef float bend = self.relativistic, base = 1 + bend, gain, offset, scale, excess, place
        cdef const float* edges = &self.edges[0]
        cdef float* fractions
        cdef int* bins
        cdef int n_edges = self.edges.shape[0], n_below, n_reached, shell, i
        for shell in range(self.shells.n_shells):
            factor = unshift
            if self.relativistic:
                factor *= unshift * max(1 - depth / shells[shell].radius, 0.0)
            gain, offset, scale = factor, factor - 1, per_root * sqrtf(shells[shell].radius)
            bins, fractions, n_below, n_reached = &self.bins[shell, 0], &self.fractions[shell, 0], 0, 0
            for i in range(n_edges):
                excess = gain * edges[i] + offset  # (1 + v)/(1 − v) − 1, or just v
                place = clamp(middle + scale * excess / (bend * excess + base), top)
                bins[i] = <int>place
                fractions[i] = place - <float>bins[i]
                n_below += place == <float>0
                n_reached += place < top
            self.spans[shell, 0] = min(max(n_below - 1, 0), self.n_cells)
            self.spans[shell, 1] = min(n_reached, self.n_cells)
        return 0

    cdef void locate_lags(self, const double* values, const Shell* shells) noexcept nogil:
        cdef double projection = self.emission.angles.projection(values), delay, lag
        cdef const double* lags = &self.lags[0]
        cdef int last = self.lags.shape[0] - 2, shell, node, j
        for node in range(self.lateness.shape[1]):
            delay, j = 1 - projection * self.emission.angles.nodes[node], 0
            for shell in range(self.shells.n_shells):
                lag = shells[shell].radius * delay
                while j < last and lags[j + 1] < lag:
                    j += 1
                self.lag_bins[shell, node] = j
                self.lateness[shell, node] = (lag - lags[j]) * self.per_lag[j]


cdef inline void interpolate(const lanes* total, int k, float fraction, lanes* out) noexcept nogil:
    out[0] = total[k] + fraction * (total[k + 1] - total[k])
