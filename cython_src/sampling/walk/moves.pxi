# The kinds of move; hpcblr.sampling.model.Kind describes them.
cdef enum:
    SINGLE, DIFFERENTIAL, WINDOW, MIXTURE, JUMP


ctypedef struct Change:
    int start, stop  # the coordinates that may have changed
    double log_ratio  # of the standard normal prior and the proposal densities


cdef inline double uniform(bitgen_t* rng) noexcept nogil:
    return rng.next_double(rng.state)


cdef inline int below(bitgen_t* rng, int n) noexcept nogil:
    return <int>(uniform(rng) * n)


cdef inline int draw(bitgen_t* rng, const double* cumulative, int n) noexcept nogil:
    cdef double u = uniform(rng) * cumulative[n - 1]
    cdef int i = 0
    while i < n - 1 and cumulative[i] <= u:
        i += 1
    return i


cdef inline void crank_nicolson(bitgen_t* rng, double* z, int n, double step) noexcept nogil:
    """A step that leaves a standard normal unchanged. A step of 1 or more is a fresh draw."""
    step = min(step, 1.0)
    cdef double keep = sqrt(1 - step * step)
    cdef int i
    for i in range(n):
        z[i] = keep * z[i] + step * random_standard_normal(rng)


cdef inline double prior_ratio(const double* x, const double* y, int start, int stop) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(start, stop):
        total += (x[i] - y[i]) * (x[i] + y[i])
    return total / 2


cdef class Proposer:
    """The proposals of every band.

    moves (moves, 3): kind, start and stop. steps (bands, moves): typical sizes.
    archive (bands, samples, coordinates): earlier positions, for differences.
    A Gaussian mixture covers the first d coordinates: log_shares (bands, components), with −∞ for
    the unused ones at the end; means (…, d); and the transposes (…, d, d) of the Cholesky
    factors and of their inverses.
    """

    cdef const int[:, ::1] moves
    cdef const double[:, ::1] steps, log_shares, log_heights
    cdef const float[:, :, ::1] archive, means
    cdef const float[:, :, :, ::1] factors, inverses
    cdef const int[::1] n_components
    cdef float[:, ::1] whitened
    cdef double[::1] odds, z
    cdef int d

    def __init__(self, moves, steps, archive, log_shares, means, factors, inverses):
        self.moves, self.steps, self.archive = moves, steps, archive
        self.log_shares, self.means = log_shares, means
        self.factors, self.inverses = factors, inverses
        self.log_heights = log_shares + np.log(np.einsum("...ii->...i", inverses)).sum(-1)
        self.n_components = np.isfinite(log_shares).sum(1, dtype=np.intc)
        self.d = means.shape[2]
        self.whitened = np.zeros(means.shape[1:], np.float32)
        self.odds, self.z = np.zeros(means.shape[1]), np.zeros(self.d)

    cdef Change propose(
        self, bitgen_t* rng, int band, int move, const double* x, double* y
    ) noexcept nogil:
        """Change y, which is a copy of x."""
        cdef int kind = self.moves[move, 0], start = self.moves[move, 1], stop = self.moves[move, 2]
        cdef double step = self.steps[band, move] * exp(0.7 * random_standard_normal(rng))
        if kind == WINDOW:
            return self.window(rng, start, stop, step, y)
        if kind == SINGLE:
            start += below(rng, stop - start)
            if uniform(rng) < 0.3:
                y[start] = random_standard_normal(rng)
                return Change(start, start + 1, 0)
            return self.differential(rng, band, start, start + 1, step, x, y)
        if kind == DIFFERENTIAL:
            return self.differential(rng, band, start, stop, step, x, y)
        return self.mixture(rng, band, kind == JUMP, start, stop, step, x, y)

    cdef Change window(
        self, bitgen_t* rng, int start, int stop, double step, double* y
    ) noexcept nogil:
        cdef int length = 1 + <int>((stop - start) * exp(-3 * uniform(rng)))
        cdef int first = start - length + 1 + below(rng, stop - start + length - 1)
        start, stop = max(first, start), min(first + length, stop)
        crank_nicolson(rng, y + start, stop - start, step)
        return Change(start, stop, 0)

    cdef Change differential(
        self, bitgen_t* rng, int band, int start, int stop, double step, const double* x, double* y
    ) noexcept nogil:
        cdef const float* one = &self.archive[band, below(rng, self.archive.shape[1]), 0]
        cdef const float* other = &self.archive[band, below(rng, self.archive.shape[1]), 0]
        cdef int i
        # The jitter frees a coordinate that the archive has collapsed on.
        for i in range(start, stop):
            y[i] += step * (one[i] - other[i] + 1e-7 * (uniform(rng) - 0.5))
        return Change(start, stop, prior_ratio(x, y, start, stop))

    cdef double log_mixture(self, int band, const double* x) noexcept nogil:
        """Also leaves each component's whitened x, and the cumulative odds of the components."""
        cdef int d = self.d, n = self.n_components[band], k, i, j
        cdef double highest = -INFINITY, total = 0, squares
        cdef const float* row
        cdef float* z
        cdef float offset
        for k in range(n):
            z, squares = &self.whitened[k, 0], 0
            for i in range(d):
                z[i] = 0
            for j in range(d):
                offset, row = x[j] - self.means[band, k, j], &self.inverses[band, k, j, 0]
                for i in range(j & ~3, d):
                    z[i] += offset * row[i]
            for i in range(d):
                squares += z[i] * z[i]
            self.odds[k] = self.log_heights[band, k] - squares / 2
            highest = max(highest, self.odds[k])
        for k in range(n):
            total += exp(self.odds[k] - highest)
            self.odds[k] = total
        return highest + log(total)

    cdef Change mixture(
        self, bitgen_t* rng, int band, bint jump, int start, int stop, double step,
        const double* x, double* y,
    ) noexcept nogil:
        """Draw x's component, then move its whitened coordinates, or carry them to another one."""
        cdef double log_ratio = self.log_mixture(band, x)
        cdef int d = self.d, n = self.n_components[band], i, j
        cdef int old = draw(rng, &self.odds[0], n), new = old
        cdef double* z = &self.z[0]
        cdef const float* row
        for i in range(d):
            z[i] = self.whitened[old, i]
        if jump and n > 1:
            new, start = (old + 1 + below(rng, n - 1)) % n, 0
            log_ratio += self.log_shares[band, new] - self.log_shares[band, old]
            for i in range(d):
                y[i] = self.means[band, new, i]
        else:
            # The factor is triangular, so the coordinates before `start` stay exactly as they are.
            crank_nicolson(rng, z + start, stop - start, step)
            for i in range(start, d):
                z[i] -= self.whitened[old, i]
        for j in range(start, d):
            row = &self.factors[band, new, j, 0]
            for i in range(j, d):
                y[i] += z[j] * row[i]
        log_ratio += prior_ratio(x, y, start, d) - self.log_mixture(band, y)
        return Change(start, d, log_ratio)
