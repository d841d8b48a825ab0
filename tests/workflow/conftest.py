import campaigns
import pytest

import hpcblr


@pytest.fixture(scope="session")
def tiny_job(tmp_path_factory):
    return hpcblr.simulate(campaigns.TINY, tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def tiny_result(tiny_job):
    """The path of its converged fit. Tests that would change the file copy it."""
    path = tiny_job.with_name("result.h5")
    assert hpcblr.fit(tiny_job, path).converged
    return path
