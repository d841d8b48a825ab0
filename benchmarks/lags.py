"""Centroids and CPU times of `hpcblr lag`: python benchmarks/lags.py DATA_FOLDER"""

import sys
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

from hpcblr.report.numbers import interval
from hpcblr.workflow.lag import lag

threadpool_limits(1)
for name, bins in (("arp151", 0), ("arp151", 6), ("3c120", 0), ("ngc5548", 0)):
    started = time.process_time()
    summary = lag(Path(sys.argv[1], name, "job.toml"), bins=bins).summary
    seconds = time.process_time() - started
    centroid = "{} −{} +{}".format(*interval(summary["parameters"]["tau_cent"]))
    print(f"{name}, {bins} bins: {centroid} d in {seconds:.2f} s")
