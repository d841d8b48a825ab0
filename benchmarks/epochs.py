"""How the cost of a step grows with the length of a campaign.

python benchmarks/epochs.py JOB.toml

The job has a [line_curve]. Its data are cut to their first eighth, quarter, half and whole.
"""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from hpcblr.blr.grids import Quadrature, lag_edges
from hpcblr.parallel import Team
from hpcblr.sampling import sampler
from hpcblr.sampling.rounds import walk_round
from hpcblr.workflow.job import load_job

job = load_job(sys.argv[1])
times = job.read()[1].time * (1 + job.redshift)
for part in (8, 4, 2, 1):
    span = [times[0] - 1, times[len(times) // part - 1] + 0.01]
    problem = load_job(job, {"line_curve.time_range": span, "continuum.time_range": span}).problem()
    state, team = sampler.start(problem, 0, 16), Team(model=problem)
    with threadpool_limits(1):
        began = time.process_time()
        walk_round(state, team, 1, 500)
        each = (time.process_time() - began) / 8000
    timeline = problem.timeline
    edges = lag_edges(2 * timeline.outer_radius, timeline.step, Quadrature.at(0).lag_growth)
    width = np.diff(edges)[edges.searchsorted(17) - 1]
    print(
        f"{len(problem.observed.time):5} epochs, {len(timeline.nodes):6} nodes: "
        f"{1e6 * each:4.0f} µs a step; the bin at a lag of 17 d is {width:.1f} d wide"
    )
