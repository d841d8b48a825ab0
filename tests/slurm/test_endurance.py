"""Faults that show only now and then."""

import multiprocessing
import tempfile
import time
from contextlib import contextmanager

import numpy as np
from batches import assert_same, run, started, wait_for

import hpcblr
from hpcblr.cli import app

# Importing the libraries takes longer than a fit runs between two kills. So most fits are forked
# from this process, which 0 stands for. Each number here follows each other one, and itself.
RANKS = [0, 0, 0, 2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 2, 3, 0, 0, 0, 0, 3, 3, 0, 0, 0, 3, 2, 0, 0, 0, 0]


@contextmanager
def doomed(*words, ranks):
    """Runs a command of hpcblr, which must still be running when the block ends and kills it."""
    if ranks:
        with started("-m", "hpcblr", *words, ranks=ranks) as process:
            yield
            assert process.poll() is None
    else:
        fork = multiprocessing.get_context("fork").Process(target=app, args=[list(map(str, words))])
        fork.start()
        try:
            yield
            assert fork.is_alive()
        finally:
            fork.kill()
            fork.join()


def test_thirty_kills_at_random_moments(job, tmp_path):
    rng, out = np.random.default_rng(0), tmp_path / "out.h5"
    words = "fit", job, "-o", out, "--checkpoint-every", 0
    # This also imports all that the forks need.
    calls_to_converge = hpcblr.fit(job).record.state.calls
    endless, calls, torn = ("--set", "sampler.target_ess=1e6"), [0], 0
    for kill, ranks in enumerate(RANKS):
        with doomed(*words, *endless, ranks=ranks):
            # A fit saves as it starts. Every sixth goes on, and so advances however slow the
            # machine is. If all did, the unbroken fit would have far more to repeat.
            for _ in range(3 if kill % 6 == 2 else 1):
                old = set(tmp_path.glob(".*.part"))
                wait_for(lambda old=old: set(tmp_path.glob(".*.part")) - old, 0.001)
            # Every other kill is aimed at the writing of a checkpoint.
            time.sleep(rng.uniform(0, 0.2 if kill % 2 else 0.02))
        torn += any(tmp_path.glob(".*.part"))
        calls.append(hpcblr.load(out).record.state.calls if out.exists() else 0)
    print(f"{torn} kills fell inside a write; {len(set(calls))} different checkpoints")
    assert calls == sorted(calls)
    assert torn > 0
    assert len(set(calls)) > 3
    limit = max(calls[-1], calls_to_converge) + 20_000
    for path, ranks in ((out, 2), (tmp_path / "unbroken.h5", 0)):
        limited = "--set", f"sampler.max_calls={limit}"
        assert run("-m", "hpcblr", "fit", job, "-o", path, *endless, *limited, ranks=ranks)[0] == 75
    assert_same(out, tmp_path / "unbroken.h5")
    assert not list(tmp_path.glob(".*"))


# All of a campaign's messages are the pool's, which starts far faster than a campaign does.
POOL = """
from hpcblr.parallel import world
from hpcblr.parallel.farm import farm

def negate(team, number):
    return -number

def lead(pool):
    found = {}
    for numbers in ([1, 2], [3, 4]):  # a campaign checks its tasks, and then runs them
        pool.each(negate, numbers, found.__setitem__)
    return found

assert farm(lead, world()) == {0: -3, 1: -4}
"""
CAMPAIGN = """
import sys, batches
from hpcblr.campaign.batching import fit_all
sys.exit(not fit_all(dict.fromkeys("ab", batches.BellJob()), sys.argv[1]).complete)
"""


def test_twenty_clean_runs_in_a_row(tmp_path):
    """A message that no rank receives fails MPI_Finalize, but only in some runs."""
    for script in [POOL] * 18 + [CAMPAIGN] * 2:
        assert run("-c", script, tempfile.mkdtemp(dir=tmp_path), ranks=3) == (0, "")
