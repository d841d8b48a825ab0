cdef extern from *:
    """
    typedef float hpcblr_quad __attribute__((vector_size(16), aligned(4), may_alias));
    """
    # Four floats that add and multiply as one number.
    ctypedef float quad "hpcblr_quad"

cdef enum:
    QUAD = 4

# The kinds of move; hpcblr.sampling.proposals.Kind describes them.
cdef enum:
    SINGLE, DIFFERENTIAL, WINDOW, MIXTURE, JUMP


ctypedef struct Change:
    int start, stop  # the coordinates that may have changed
    double log_ratio  # of the standard normal prior and the proposal densities
    bint sized  # whether it depended on the step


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

    moves (moves, 3): kind, start and stop. steps (bands, moves, strata): typical sizes.
    archive (bands, samples, coordinates): earlier positions, for differences.
    A Gaussian mixture covers the first d coordinates: log_shares (bands, components), with −∞ for
    the unused ones at the end; means (…, d); and Cholesky factors (…, d, d). The components are
    a multiple of QUAD.
    """

    cdef const int[:, ::1] moves
    cdef const double[:, :, ::1] log_steps
    cdef const double[:, ::1] log_shares, log_heights
    cdef const float[:, :, ::1] archive, means, centres
    cdef const float[:, :, :, ::1] factors, inverses
    cdef const int[::1] n_components
    cdef float[:, ::1] whitened
    cdef float[::1] offsets
    cdef double[::1] odds, z
    cdef int d

    def __init__(self, moves, steps, archive, log_shares, means, factors):
        n_bands, n, self.d = means.shape
        self.moves, self.log_steps, self.archive = moves, np.log(steps), archive
        self.log_shares, self.means = log_shares, means
        self.centres, self.factors = means.swapaxes(1, 2).copy(), factors.swapaxes(2, 3).copy()
        self.log_heights = log_shares - np.log(np.einsum("...ii->...i", factors)).sum(-1)
        self.n_components = np.isfinite(log_shares).sum(1, dtype=np.intc)
        # The inverses' rows, each up to an even length, for QUAD components side by side.
        inverses = np.pad(np.tril(np.linalg.inv(factors)), [(0, 0)] * 3 + [(0, 1)])
        packed = inverses[..., np.arange(self.d + 1) // 2 <= np.arange(self.d)[:, None] // 2]
        self.inverses = packed.reshape(n_bands, n // QUAD, QUAD, -1).swapaxes(2, 3).copy()
        self.whitened = np.zeros((self.d, n), np.float32)
        self.offsets = np.zeros(QUAD * (self.d + 1), np.float32)
        self.odds, self.z = np.zeros(n), np.zeros(self.d)

    cdef Change propose(
        self, bitgen_t* rng, int band, int move, double step, const double* x, double* y
    ) noexcept nogil:
        """Change y, which is a copy of x."""
        cdef int kind = self.moves[move, 0], start = self.moves[move, 1], stop = self.moves[move, 2]
        if kind == WINDOW:
            return self.window(rng, start, stop, step, y)
        if kind == SINGLE and uniform(rng) < 0.2:
            y[start] = random_standard_normal(rng)
            return Change(start, stop, 0, False)
        if kind == SINGLE or kind == DIFFERENTIAL:
            return self.differential(rng, band, start, stop, step, x, y)
        return self.mixture(rng, band, kind == JUMP, start, stop, step, x, y)

    cdef Change window(
        self, bitgen_t* rng, int start, int stop, double step, double* y
    ) noexcept nogil:
        cdef int length = 1 + <int>((stop - start) * exp(-3 * uniform(rng)))
        cdef int first = start - length + 1 + below(rng, stop - start + length - 1)
        start, stop = max(first, start), min(first + length, stop)
        crank_nicolson(rng, y + start, stop - start, step)
        return Change(start, stop, 0, True)

    cdef Change differential(
        self, bitgen_t* rng, int band, int start, int stop, double step, const double* x, double* y
    ) noexcept nogil:
        cdef const float* one = &self.archive[band, below(rng, self.archive.shape[1]), 0]
        cdef const float* other = &self.archive[band, below(rng, self.archive.shape[1]), 0]
        cdef int i
        # The jitter frees a coordinate that the archive has collapsed on.
        for i in range(start, stop):
            y[i] += step * (one[i] - other[i] + 1e-7 * (uniform(rng) - 0.5))
        return Change(start, stop, prior_ratio(x, y, start, stop), True)

    cdef double log_mixture(self, int band, const double* x) noexcept nogil:
        """Also leaves each component's whitened x, and the cumulative odds of the components."""
        cdef int d = self.d, n = self.n_components[band], group, k, i, j
        cdef const quad* inverse = <const quad*>&self.inverses[band, 0, 0, 0]
        cdef quad* offsets = <quad*>&self.offsets[0]
        cdef quad even, odd, squares
        cdef double highest = -INFINITY, total = 0
        for group in range((n + QUAD - 1) // QUAD):
            for j in range(d):
                offsets[j] = <float>x[j] - (<const quad*>&self.centres[band, j, 0])[group]
            squares = offsets[d]  # which is zero
            for i in range(d):
                even = odd = offsets[d]
                for j in range(i // 2 + 1):
                    even, odd = even + inverse[0] * offsets[2 * j], odd + inverse[1] * offsets[2 * j + 1]
                    inverse += 2
                even = even + odd
                (<quad*>&self.whitened[i, 0])[group], squares = even, squares + even * even
            for k in range(group * QUAD, min((group + 1) * QUAD, n)):
                self.odds[k] = self.log_heights[band, k] - (<float*>&squares)[k % QUAD] / 2
                highest = max(highest, self.odds[k])
        for k in range(n):
            if self.odds[k] > highest - 30:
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
            z[i] = self.whitened[i, old]
        if jump and n > 1:
            new, start = (old + 1 + below(rng, n - 1)) % n, 0
            log_ratio += self.log_shares[band, new] - self.log_shares[band, old]
            for i in range(d):
                y[i] = self.means[band, new, i]
        else:
            # The factor is triangular, so the coordinates before `start` stay exactly as they are.
            crank_nicolson(rng, z + start, stop - start, step)
            for i in range(start, d):
                z[i] -= self.whitened[i, old]
        for j in range(start, d):
            row = &self.factors[band, new, j, 0]
            for i in range(j, d):
                y[i] += z[j] * row[i]
        log_ratio += prior_ratio(x, y, start, d) - self.log_mixture(band, y)
        return Change(start, d, log_ratio, new == old)
