import campaigns
import pytest

import hpcblr

NAME = '=<script>alert("$x^$")</script> & \\input{é} 5% _β'


@pytest.fixture(scope="session")
def small_job(tmp_path_factory):
    """With enough epochs for a cross-correlation, and a name that could be taken for markup."""
    cadence = {"epochs": 30, "cadence": 2, "pixels": 20, "snr": 8}
    job = campaigns.TINY | {"name": NAME, "simulation": cadence, "size": {"log_l5100": 43}}
    return hpcblr.simulate(job, tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="session")
def small_result(small_job):
    path = small_job.with_name("result.h5")
    assert hpcblr.fit(small_job, path).converged
    return path


@pytest.fixture(scope="session")
def survey(small_job, tmp_path_factory):
    """A campaign in which two objects have both line methods, and a third has failed."""
    from hpcblr.workflow.job import document_of

    folder, full = tmp_path_factory.mktemp("survey"), document_of(small_job)
    single = {key: value for key, value in full.items() if key not in ("continuum", "truth")}
    fixed = {"mu": {"log_uniform": [1, 30]}, "continuum_sigma_hat": 0.01, "response": 1}
    single |= {"method": "single-epoch", "size": {"lag": 5}, "priors": full["priors"] | fixed}
    single["spectra"] = full["spectra"] | {"epoch": "best"}
    jobs, columns = {}, {}
    for name, sigma in ((NAME, 90), ("B", 160)):
        for label, job in (("full", full), ("best", single)):
            jobs[f"{name}, {label}"] = job
            columns[f"{name}, {label}"] = {
                "object": name,
                "sigma_star": sigma,
                "sigma_star_err": 9,
                "log_mass": sigma / 20,
            }
    jobs["broken"] = full | {"continuum": {"file": str(folder / "absent.txt")}}
    status = hpcblr.fit_all(jobs, folder / "out", columns=columns, workers=1, report=lambda _: None)
    assert status.counts["done"] == 4
    return folder / "out"
