import os

import campaigns
import pytest

import hpcblr

# These need minutes and root, so only tests/slurm/run collects them.
collect_ignore_glob = [] if "HPCBLR_CLUSTER" in os.environ else ["test_*.py"]


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    return hpcblr.simulate(campaigns.TINY, tmp_path_factory.mktemp("job"))
