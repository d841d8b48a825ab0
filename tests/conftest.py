import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def test_data():
    """The folder of real observations, which the project may not redistribute."""
    if "HPCBLR_TEST_DATA" not in os.environ:
        pytest.skip("HPCBLR_TEST_DATA is not set")
    return Path(os.environ["HPCBLR_TEST_DATA"]).resolve()


@pytest.fixture
def cli():
    """Runs the command line in this process. The result has exit_code, stdout and stderr."""
    from typer.testing import CliRunner

    from hpcblr.cli import app

    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
