"""Known evidences at the default settings.

python benchmarks/evidence.py [--seeds N]
"""

import argparse
import sys
from pathlib import Path

import hpcblr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import known_evidence as known

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=1)
for seed in range(parser.parse_args().seeds):
    for case in (known.correlated_gaussian, known.spike_and_slab, known.two_modes, known.plateau):
        function, priors, truth = case()
        found = hpcblr.sample(function, priors, seed=seed).summary()
        print(
            f"{case.__name__:20} seed {seed}: ln Z − truth = {found['log_evidence'] - truth:+.2f} "
            f"± {found['log_evidence_error']:.2f}, {found['likelihood_calls']:,} calls"
        )
