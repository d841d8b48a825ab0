import campaigns
import pytest

import hpcblr


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    """At an automatic temperature, so that the pilot's choices are resumed too."""
    folder = tmp_path_factory.mktemp("running")
    return hpcblr.simulate(campaigns.TINY | {"temperature": "auto"}, folder)


@pytest.fixture(scope="session")
def unbroken(job):
    path = job.with_name("unbroken.h5")
    assert hpcblr.fit(job, path).converged
    return path
