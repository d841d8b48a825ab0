"""Faults that show only now and then."""

import time

import numpy as np
from batches import assert_same, kill_tree, run, started, wait_for

import hpcblr


def test_thirty_kills_at_random_moments(job, tmp_path):
    rng, out = np.random.default_rng(0), tmp_path / "out.h5"
    words = "-m", "hpcblr", "fit", job, "-o", out, "--checkpoint-every", 0
    endless, calls, torn = ("--set", "sampler.target_ess=1e6"), [0], 0
    for kill in range(30):
        with started(*words, *endless, ranks=int(rng.choice([0, 0, 2, 3]))) as process:
            # Counted in checkpoints, so that the fit advances however slow the machine is.
            for _ in range(rng.integers(1, 4)):
                old = set(tmp_path.glob(".*.part"))
                wait_for(lambda old=old: set(tmp_path.glob(".*.part")) - old, 0.001)
            # Every other kill is aimed at the writing of a checkpoint.
            time.sleep(rng.uniform(0, 0.2 if kill % 2 else 0.02))
            assert process.poll() is None
            kill_tree(process.pid)
        torn += any(tmp_path.glob(".*.part"))
        calls.append(hpcblr.load(out).record.state.calls if out.exists() else 0)
    print(f"{torn} kills fell inside a write; {len(set(calls))} different checkpoints")
    assert calls == sorted(calls)
    assert torn > 0
    assert len(set(calls)) > 3
    limit = max(calls[-1], hpcblr.fit(job).record.state.calls) + 20_000
    for path, ranks in ((out, 2), (tmp_path / "unbroken.h5", 0)):
        limited = "--set", f"sampler.max_calls={limit}"
        assert run("-m", "hpcblr", "fit", job, "-o", path, *endless, *limited, ranks=ranks)[0] == 75
    assert_same(out, tmp_path / "unbroken.h5")
    assert not list(tmp_path.glob(".*"))


SCRIPT = """
import sys, batches
from hpcblr.campaign.batching import fit_all
sys.exit(not fit_all(dict.fromkeys("ab", batches.BellJob()), sys.argv[1]).complete)
"""


def test_twenty_clean_runs_in_a_row(tmp_path):
    for attempt in range(20):
        assert run("-c", SCRIPT, tmp_path / str(attempt), ranks=3) == (0, "")
