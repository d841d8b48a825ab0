"""One particle's walk through the levels of diffusive nested sampling.

The levels are summed out in overlapping bands. Band b has the target prior(x) W_b(L(x)), where W_b
is a step function of the likelihood. Each step draws the band given L (Gibbs), then makes one
Metropolis-Hastings move with that band's proposals.
"""

import numpy as np

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY, exp, log, sqrt
from libc.string cimport memcpy
from numpy.random cimport bitgen_t
from numpy.random.c_distributions cimport random_standard_exponential, random_standard_normal

from target cimport Target

include "walk/moves.pxi"
include "walk/callback.pxi"


cdef class Walker:
    """Frozen levels and proposals for a round.

    `log_weights` and `band_odds` have shape (shells, bands): ln W_b, and P(band <= b | shell).
    `move_odds` is cumulative too. `log_boosts` (shells, strata) is a further factor of every
    band's target, and the strata are the cells that `edges` cut along the coordinates `guides`.
    """

    cdef Target* target
    cdef Proposer proposer
    cdef const double[::1] thresholds, move_odds
    cdef const double[:, ::1] log_weights, band_odds, log_boosts, edges
    cdef const int[::1] guides, n_cells

    def __init__(
        self, capsule, Proposer proposer, move_odds, thresholds, log_weights, band_odds,
        log_boosts, guides, edges,
    ):
        self.target = <Target*>PyCapsule_GetPointer(capsule, "hpcblr.target")
        self.proposer, self.move_odds = proposer, move_odds
        self.thresholds, self.log_weights, self.band_odds = thresholds, log_weights, band_odds
        self.log_boosts, self.guides = log_boosts, np.array(guides, np.intc)
        self.n_cells = np.array([len(row) + 1 for row in edges], np.intc)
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

    cdef int shell_of(self, double log_l) noexcept nogil:
        """The deepest level whose threshold is at most log_l."""
        return last_at_most(&self.thresholds[0], self.thresholds.shape[0], log_l)

    def walk(self, generator, const double[::1] start, int n_records, int thin):
        """Take n_records × thin steps.

        Returns every thin-th position and its ln L, the tally (bands, moves, 2) of moves tried
        and accepted, and the number of likelihood calls.
        """
        cdef int n = start.shape[0], n_bands = self.log_weights.shape[1]
        cdef int n_moves = self.move_odds.shape[0], top = self.thresholds.shape[0] - 1
        cdef const double[::1] most_boost = np.max(self.log_boosts, axis=0)
        positions, likelihoods = np.empty((n_records, n)), np.empty(n_records)
        tallies = np.zeros((n_bands, n_moves, 2), np.int64)
        cdef double[:, ::1] records = positions
        cdef double[::1] record_log_l = likelihoods, x = np.array(start), y = np.array(start)
        cdef long long[:, :, ::1] tally = tallies
        cdef bitgen_t* rng = <bitgen_t*>PyCapsule_GetPointer(
            generator.bit_generator.capsule, "BitGenerator"
        )
        cdef Target* target = self.target
        cdef Change change
        cdef double log_prior, log_l, new_prior, new_l = 0, slack
        cdef int record, band, move, shell, new_shell = 0, stratum, new_stratum
        cdef long long calls = 1
        cdef size_t size

        with nogil:
            log_prior = target.log_prior(target.model, &x[0])
            log_l = target.log_likelihood(target.model, &x[0])
            target.accept(target.model)
            shell, stratum = self.shell_of(log_l), self.stratum_of(&x[0])
            for record in range(n_records):
                for _ in range(thin):
                    band = draw(rng, &self.band_odds[shell, 0], n_bands)
                    move = draw(rng, &self.move_odds[0], n_moves)
                    change = self.proposer.propose(rng, band, move, &x[0], &y[0])
                    slack = (random_standard_exponential(rng) + change.log_ratio
                             - self.log_weights[shell, band] - self.log_boosts[shell, stratum])
                    new_prior = target.log_prior(target.model, &y[0])
                    slack += new_prior - log_prior
                    # Skip the likelihood where not even the best one could save the move.
                    new_shell, new_stratum = top, self.stratum_of(&y[0])
                    if slack + self.log_weights[top, band] + most_boost[new_stratum] > 0:
                        new_l = target.log_likelihood(target.model, &y[0])
                        new_shell = self.shell_of(new_l)
                        calls += 1
                    tally[band, move, 0] += 1
                    size = (change.stop - change.start) * sizeof(double)
                    slack += self.log_weights[new_shell, band]
                    if slack + self.log_boosts[new_shell, new_stratum] > 0:
                        target.accept(target.model)
                        memcpy(&x[change.start], &y[change.start], size)
                        log_prior, log_l, shell, stratum = new_prior, new_l, new_shell, new_stratum
                        tally[band, move, 1] += 1
                    else:
                        memcpy(&y[change.start], &x[change.start], size)
                memcpy(&records[record, 0], &x[0], n * sizeof(double))
                record_log_l[record] = log_l
        return positions, likelihoods, tallies, calls


cdef inline int last_at_most(const double* increasing, int n, double value) noexcept nogil:
    cdef int low = 0, middle
    while n - low > 1:
        middle = (low + n) // 2
        if increasing[middle] <= value:
            low = middle
        else:
            n = middle
    return low
