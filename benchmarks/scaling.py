"""How one fit scales with ranks and particles, and a projection to many ranks.

python benchmarks/scaling.py JOB.toml [--particles 16 64 256 1024] [--seed N]

Each fit runs in this process, but is cut into pieces as for one rank a particle. The projection
deals the timed pieces out to the ranks, and adds messages at the cost measured between two ranks.
"""

import argparse
import pickle
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
from measure import HPCBLR, mpi, row, run, table
from threadpoolctl import threadpool_limits

from hpcblr.parallel import Team, together, world
from hpcblr.sampling.rounds import Plan
from hpcblr.workflow.fitting import fit_job
from hpcblr.workflow.job import load_job
from hpcblr.workflow.run import Control

RANKS = (1, 2, 8, 32, 128, 512)
COLLECTIVES = 5
"""In each exchange: a barrier, a broadcast, a scatter, a barrier and a gather."""


@dataclass
class Exchange:
    pieces: np.ndarray
    """Seconds, without the preparation that a rank makes once for each group."""
    preparation: float = 0
    groups: int = 1
    broadcast: int = 0
    """Bytes."""
    scattered_and_gathered: int = 0

    def computing(self, ranks):
        ends = len(self.pieces) * np.arange(ranks + 1) // ranks
        return np.diff(np.r_[0, self.pieces.cumsum()][ends]).max() + self.preparation * -(
            -self.groups // ranks
        )

    def messages(self, ranks, latency, per_byte):
        """A tree for what goes to all ranks, and a queue at rank 0 for the rest."""
        tree = np.log2(ranks) * (latency + per_byte * self.broadcast)
        return tree + (ranks > 1) * per_byte * self.scattered_and_gathered


class Meter(Team):
    def __init__(self, size):
        super().__init__()
        self.size, self.exchanges, self.spent = size, [], 0

    def map(self, function, common, items):
        began, outputs, marks, preparation = time.process_time(), [], [], 0
        if isinstance(common, Plan):
            preparation = min(repeat(lambda: common.walker(self.model, 0), number=1, repeat=3))
        for item in items:
            marks.append(time.process_time())
            outputs.append(function(self.model, common, item))
        pieces = np.diff([*marks, time.process_time()]) - preparation
        sizes = (len(pickle.dumps(message)) for message in (common, (items, outputs)))
        self.exchanges.append(
            Exchange(pieces, preparation, len(common.proposals) if preparation else 1, *sizes)
        )
        self.spent += time.process_time() - began
        return outputs

    def status(self):
        self.exchanges.append(Exchange(np.zeros(1)))
        return super().status()


def echo(model, common, item):
    return item


def message_costs(team):
    """Seconds for an empty exchange, and for each byte of arrays, pickling included."""
    times = []
    for size in (1, 250_000):
        began, payload = time.perf_counter(), [np.zeros(size // 8) for _ in range(2)]
        for _ in range(200):
            team.map(echo, None, payload)
        times.append((time.perf_counter() - began) / 200)
    print(times[0], (times[1] - times[0]) / (4 * 250_000))


def metered_fit(job, particles, seed, folder):
    meter = Meter(min(particles, RANKS[-1]))
    job = load_job(job, {"sampler.particles": particles, "sampler.seed": seed})
    began = time.process_time()
    with threadpool_limits(1):
        result = fit_job(meter, job, Control(folder / "metered.h5", True, checkpoint_every=np.inf))
    return result.record, meter.exchanges, time.process_time() - began - meter.spent


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job")
    parser.add_argument("--particles", type=int, nargs="*", default=[16, 64, 256, 1024])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3, help="of the fits on 1 and 2 ranks")
    options = parser.parse_args()
    fit = [*HPCBLR, "fit", options.job, "-o", folder / "fit.h5", "--overwrite"]
    for seed in range(options.seed, options.seed + options.repeats):
        one, two = (run(*mpi(ranks), *fit, "--seed", seed) for ranks in (1, 2))
        print(
            f"seed {seed}: {one.seconds:.1f} s on 1 rank and {two.seconds:.1f} s on 2, "
            f"{one.seconds / two.seconds:.2f} times as fast; {two.megabytes:.0f} MB a rank"
        )
    costs = [*map(float, run(*mpi(2), sys.executable, __file__, "messages").output.split())]
    print(f"An exchange costs {1e3 * costs[0]:.2f} ms, and {1e9 * costs[1]:.2f} ms for each MB.\n")

    fits = {n: metered_fit(options.job, n, options.seed, folder) for n in options.particles}
    table(
        *("Particles", "Calls, millions", "Least ESS", "Rounds", "Parallel, ms a round"),
        *("Serial", "Messages, 2 ranks", "MB a round", "Collectives a round"),
    )
    for n, (record, exchanges, serial) in fits.items():
        rounds = record.state.round
        parallel = sum(exchange.computing(1) for exchange in exchanges)
        messages = sum(exchange.messages(2, *costs) for exchange in exchanges)
        size = sum(exchange.broadcast + exchange.scattered_and_gathered for exchange in exchanges)
        row(
            *(n, f"{record.state.calls / 1e6:.2f}", f"{record.summary['ess']:.0f}", rounds),
            *(f"{1e3 * seconds / rounds:.1f}" for seconds in (parallel, serial, messages)),
            *(f"{size / 1e6 / rounds:.2f}", f"{COLLECTIVES * len(exchanges) / rounds:.0f}"),
        )
    print("\nProjected seconds to converge, without imports or checkpoints, on this many ranks:\n")
    table("Particles", *RANKS)
    for n, (_, exchanges, serial) in fits.items():
        times = (sum(e.computing(r) + e.messages(r, *costs) for e in exchanges) for r in RANKS)
        row(n, *(f"{serial + seconds:.1f}" for seconds in times))


if __name__ == "__main__":
    if sys.argv[1:] == ["messages"]:
        together(message_costs, world())
    else:
        with TemporaryDirectory() as scratch:
            main(Path(scratch))
