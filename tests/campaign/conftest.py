import campaigns
import pytest

import hpcblr


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    return hpcblr.simulate(campaigns.TINY, tmp_path_factory.mktemp("template"))


@pytest.fixture
def write(tmp_path, template):
    """Writes a campaign of the tiny job, and perhaps its table of objects."""

    def write(text="", objects=None):
        if objects is not None:
            (tmp_path / "objects.csv").write_text(objects, "utf-8")
            text = f'objects = "objects.csv"\n{text}'
        (tmp_path / "campaign.toml").write_text(f"job = '{template}'\n{text}", "utf-8")
        return tmp_path / "campaign.toml"

    return write
