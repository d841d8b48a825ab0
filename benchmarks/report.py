"""CPU times of reports and of large populations: python benchmarks/report.py [RESULT.h5]..."""

import sys
import time
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from hpcblr.campaign.population import population
from hpcblr.report.writing import write_report


@contextmanager
def timed(task):
    started = time.process_time()
    yield
    print(f"{task}: {time.process_time() - started:.1f} s")


threadpool_limits(1)
for path in sys.argv[1:]:
    with TemporaryDirectory() as folder, timed(f"report of {path}"):
        write_report(path, folder)

rng = np.random.default_rng(0)
for n in (50, 5000):
    table = {"name": np.arange(n), "log_f_sigma": rng.normal(0.7, 0.4, n)}
    table |= {"theta_i": rng.uniform(10, 50, n), "theta_i_err": np.full(n, 3.0)}
    table["log_f_sigma_err"] = np.full(n, 0.2)
    with timed(f"population of {n} objects, with one trend"):
        population(table)
