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

include "walk/levels.pxi"
include "walk/moves.pxi"
include "walk/callback.pxi"

cdef double SPREAD = 0.7  # of ln(step) about its typical value
cdef double GOLDEN = (sqrt(5) - 1) / 2


cdef class Walker:
    """A model, with frozen levels and proposals. `move_odds` says how often each move is tried."""

    cdef Target* target
    cdef Levels levels
    cdef Proposer proposer
    cdef const double[::1] move_odds

    def __init__(self, capsule, Levels levels, Proposer proposer, move_odds):
        self.target = <Target*>PyCapsule_GetPointer(capsule, "hpcblr.target")
        self.levels, self.proposer = levels, proposer
        self.move_odds = (np.cumsum(move_odds) - move_odds) / np.sum(move_odds)

    cdef int metropolis(
        self, bitgen_t* rng, int band, int move, double* x, double* y, Place* here
    ) except -1 nogil:
        """Try one move, and say whether it was accepted. y is a copy of x, before and after."""
        cdef Place there
        cdef const double* log_steps = &self.proposer.log_steps[band, move, 0]
        cdef double spread = random_standard_normal(rng), log_step = log_steps[here.stratum] + SPREAD * spread
        cdef Change change = self.proposer.propose(rng, band, move, exp(log_step), x, y)
        cdef size_t size = (change.stop - change.start) * sizeof(double)
        cdef double needed = (
            self.levels.height(band, here) - change.log_ratio - random_standard_exponential(rng)
        )
        self.levels.begin(self.target, y, &there)
        if change.sized:  # the way back draws the same step about its own stratum's typical one
            needed += (((log_step - log_steps[there.stratum]) / SPREAD) ** 2 - spread * spread) / 2
        # Skip the likelihood where not even the best one could save the move.
        if self.levels.ceiling(band, &there) > needed:
            self.levels.finish(self.target, y, &there)
            if self.levels.height(band, &there) > needed:
                self.target.accept(self.target.model)
                memcpy(x + change.start, y + change.start, size)
                here[0] = there
                return True
        memcpy(y + change.start, x + change.start, size)
        return False

    def walk(self, generator, const double[::1] start, int n_records, int thin):
        """Take n_records × thin steps.

        Returns every thin-th position and its ln L, the outcome of each step, and the number of
        likelihood calls. An outcome is a flat index into (bands, moves, strata, [refused, accepted]).
        """
        cdef Levels levels = self.levels
        cdef int n = start.shape[0], n_bands = levels.log_weights.shape[1]
        cdef int n_moves = self.move_odds.shape[0], n_strata = levels.log_boosts.shape[1]
        positions, likelihoods = np.empty((n_records, n)), np.empty(n_records)
        outcomes = np.empty((n_records, thin), np.intc)
        cdef double[:, ::1] records = positions
        cdef double[::1] record_log_l = likelihoods, x = np.array(start), y = np.array(start)
        cdef int[:, ::1] outcome = outcomes
        cdef bitgen_t* rng = <bitgen_t*>PyCapsule_GetPointer(
            generator.bit_generator.capsule, "BitGenerator"
        )
        cdef Place here
        cdef double turn = uniform(rng)
        cdef int record, band, step, move, cell
        levels.calls = 0

        with nogil:
            levels.locate(self.target, &x[0], &here)
            self.target.accept(self.target.model)
            for record in range(n_records):
                for step in range(thin):
                    band = draw(rng, &levels.band_odds[here.shell, 0], n_bands)
                    # The moves take turns evenly, so that all particles cost about the same.
                    turn += GOLDEN - (turn + GOLDEN >= 1)
                    move = last_at_most(&self.move_odds[0], n_moves, turn)
                    cell = (band * n_moves + move) * n_strata + here.stratum
                    outcome[record, step] = 2 * cell + self.metropolis(rng, band, move, &x[0], &y[0], &here)
                memcpy(&records[record, 0], &x[0], n * sizeof(double))
                record_log_l[record] = here.log_l
        return positions, likelihoods, outcomes.ravel(), levels.calls
