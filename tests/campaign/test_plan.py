"""From a campaign file to its tasks."""

import re
from contextlib import closing

import astropy.units as u
import numpy as np
import pytest
from astropy.table import QTable
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcblr import InputError
from hpcblr.campaign import running
from hpcblr.campaign.names import stem_of
from hpcblr.campaign.plan import Plan
from hpcblr.campaign.scans import Scan, parse_axis
from hpcblr.parallel.local_pool import LocalPool


def tasks_of(campaign, cache=None, **overrides):
    with closing(LocalPool(1)) as pool:
        return {task.name: task for task in Plan(campaign, overrides).tasks(pool, cache)}


def test_tasks_are_objects_times_epochs_times_variants_times_scans_times_seeds(write):
    text = """
        epochs = [[0, 45], [40, 99]]
        seeds = 2
        [scan]
        "priors.theta_i" = [15, {uniform = [5, 45]}]
        priors.mu = {log_grid = [1, 100, 3]}
        [variants.cold]
        [variants.hot]
        temperature = 9
        priors.beta = {normal = [1, 0.1]}
    """
    tasks = tasks_of(write(text, "name,redshift\nA,0.01\nB,0.03\n"))
    assert len(tasks) == 2 * 2 * 2 * 2 * 3 * 2
    task = tasks["B, 40-99, hot, priors.theta_i=15, priors.mu=10, run 1"]
    job = task.load()
    assert (job.redshift, job.temperature, job.spectra.time_range) == (0.03, 9, (40, 99))
    assert (job.priors["theta_i"], job.priors["mu"], job.priors["beta"].width) == (15, 10, 0.1)
    assert task.columns == {
        **{"object": "B", "epoch": "40-99", "redshift": 0.03, "variant": "hot"},
        **{"priors.theta_i": 15, "priors.mu": 10, "run": 1},
    }
    assert len({task.load().sampler.seed for task in tasks.values()}) == len(tasks)


def test_seeds_follow_identity_and_not_order(write):
    def seeds(objects, **overrides):
        tasks = tasks_of(write(objects=objects), **overrides)
        return {name: task.load().sampler.seed for name, task in tasks.items()}

    first = seeds("name,redshift\nA,0\nB,0\n")
    assert first.items() < seeds("name,redshift\nC,0\nB,0\nA,0\n").items()
    assert not {*first.values()} & {
        *seeds("name,redshift\nA,0\nB,0\n", **{"sampler.seed": 1}).values()
    }


def test_grids_match_nested_loops_in_any_block():
    axes = {"a": [3, 1], "b": {"grid": [0, 1, 5]}, "c": {"log_grid": [1, 100, 3]}}
    scan = Scan({key: parse_axis(axis) for key, axis in axes.items()})
    expected = [(a, b, c) for a in (3, 1) for b in np.linspace(0, 1, 5) for c in (1, 10, 100)]
    np.testing.assert_allclose(np.transpose([*scan.columns(7, 23).values()]), expected[7:23])


def test_sobol_draws_are_even_and_more_draws_only_add_points():
    axes = {"a": parse_axis({"sobol": [2, 4]}), "b": parse_axis({"log_sobol": [1, 1e4]})}
    whole = Scan(axes, 256).columns(0, 256)
    cells = np.histogram2d(whole["a"], np.log10(whole["b"]), 4, [(2, 4), (0, 4)])[0]
    assert (cells == 16).all()
    later = Scan(dict(reversed(axes.items())), 1000).columns(100, 130)
    np.testing.assert_equal(later, {key: column[100:130] for key, column in whole.items()})


def test_cells_are_values_paths_and_text(write, tmp_path):
    objects = (
        "Name,REDSHIFT,Priors.Mu,temperature,sampler.particles,Spectra.File,l\n"
        '0957,0.1,"{uniform = [1, 2]}",auto,32,007,43.5\n'
        "\xa0Mrk\xa0335 ,0,,5,,12,\n"
    )
    tasks = tasks_of(write('carry = ["L"]', objects))
    first, second = tasks["0957"].load(), tasks["Mrk 335"].load()
    assert (first.priors["mu"].high, first.temperature, first.sampler.particles) == (2, "auto", 32)
    assert first.spectra.file == tmp_path / "007"
    assert ("mu" in second.priors, second.temperature, second.sampler.particles) == (False, 5, 16)
    assert [task.columns["L"] for task in tasks.values()] == [43.5, None]


def test_a_cell_may_list_files(write, tmp_path):
    objects = 'name,continuum.file\nA,"[""a.txt"", ""b.txt""]"\nB,[OIII].txt\n'
    listed, single = (task.load().continuum for task in tasks_of(write(objects=objects)).values())
    assert listed.files == (tmp_path / "a.txt", tmp_path / "b.txt")
    assert single.file == tmp_path / "[OIII].txt"


@pytest.mark.parametrize("column", ["redshift", "spectra.file"])
def test_an_object_never_takes_the_templates_redshift_or_data(write, column):
    tasks = tasks_of(write(objects=f"name,{column},temperature\nA,1,2\nB,,2\n"))
    assert not tasks["A"].fault
    assert f"line 3: {column} is empty" in tasks["B"].fault


def test_a_column_that_is_no_job_key_is_told_about_carry(write):
    with pytest.raises(InputError, match=r"remarks: unknown key(.|\n)*`carry`"):
        tasks_of(write(objects="name,Remarks\nA,bright\n"))["A"].load()


@pytest.mark.parametrize("listing", ["a.txt\nb.txt\n", "file,time\na.txt,1\nb.txt,2\n"])
def test_a_task_notices_changes_in_the_files_that_it_lists(listing, tmp_path):
    (tmp_path / "list").write_text(listing)
    campaign, stamps = {"job": {"spectra": {"list_file": tmp_path / "list"}}}, []
    for changed in ("a.txt", "b.txt", "unlisted.txt"):
        stamps.append(tasks_of(campaign)["job"].stamp)
        (tmp_path / changed).write_text("1 2 3")
    assert len(set(stamps)) == 3
    assert tasks_of(campaign)["job"].stamp == stamps[-1]


def test_objects_from_python(template):
    columns = {"name": ["A", "B"], "priors.theta_i": [10, 20] * u.deg}
    rows = [{"name": "A", "priors.theta_i": 10}, {"name": "B", "priors.theta_i": 20.0}]
    for objects in (columns, QTable(columns), rows):
        tasks = tasks_of({"job": template, "objects": objects})
        assert [task.load().priors["theta_i"] for task in tasks.values()] == [10, 20]
    with pytest.raises(InputError, match="is in rad"):
        Plan({"job": template, "objects": columns | {"priors.theta_i": [0.1, 0.2] * u.rad}})


@pytest.mark.parametrize(
    ("text", "objects", "message"),
    [
        ("", "name,redshift\nA,0\nA,1\n", "line 3: 'A' is also the name on line 2"),
        ("", "name,redshift\nA,0\n,1\n", "line 3: the object has no name"),
        ("", "name,redshift\nA,0.1\nTotal,0.1\n", "line 3: 'Total' is not an object"),
        ("", "id,redshift\nA,0\n", "one column called name"),
        ('carry = ["L"]', "name,redshift\nA,0\n", "no column 'L'"),
        ("ranks_per_fti = 2", None, "did you mean ranks_per_fit"),
        ("epochs = [[5, 1]]", None, "is not an index"),
        ("[scan]\ntemperature = []", None, "the list is empty"),
        ("[scan]\ntemperature = [2, 2.0]", None, "Two tasks are called"),
        ("[scan]\ntemperature = {grid = [1, 2]}", None, "grid takes the numbers"),
        ("[scan]\ntemperature = {sobol = [1, 2]}", None, "`draws`"),
        ("draws = 9999999\n[scan]\ntemperature = {sobol = [1, 2]}", None, "the limit is"),
        ("[scan]\ntemperature = [2]\n[variants.a]\ntemperature = 3", None, "both set"),
        ('evaluate = "model"', None, "needs numbers to scan"),
        ('[slurm]\naccount = "a\\nb"', None, "one word"),
        ('[slurm]\ntime = "1:30"', None, "leaves nothing"),
    ],
)
def test_bad_campaigns_are_refused(write, text, objects, message):
    with pytest.raises(InputError, match=re.escape(message)):
        tasks_of(write(text, objects))


def test_a_scan_of_too_many_points_is_refused(write):
    axes = '"priors.mu" = {grid = [1, 9, 20000]}\n"priors.theta_i" = {grid = [1, 9, 20000]}'
    with pytest.raises(InputError, match="400,000,000 points, and the limit"):
        Plan(write(f'evaluate = "likelihood"\n[scan]\n{axes}'))


def test_one_block_of_a_scan_is_checked_for_all(write, monkeypatch):
    def assessed(axis):
        tasks = [
            *tasks_of(write(f'evaluate = "likelihood"\n[scan]\n"priors.xi" = {axis}')).values()
        ]
        with closing(LocalPool(1)) as pool:
            return running.assess_all(pool, tasks)

    counts, assess_each = [], running._assess_each
    monkeypatch.setattr(
        running, "_assess_each", lambda p, tasks: counts.append(len(tasks)) or assess_each(p, tasks)
    )
    assert [found.calls for found in assessed("{grid = [0, 1, 5000]}")] == [2048, 2048, 904]
    assert ["physical range" in found.fault for found in assessed("{grid = [-0.1, 1, 3000]}")] == [
        True,
        True,
    ]
    assert counts == [1, 1]


def test_columns_show_the_values_that_are_fitted(write):
    text = "[variants.own]\n[variants.hot]\ntemperature = 9"
    tasks = tasks_of(write(text, "name,temperature,redshift\nA,3,0.1\nB,,0.2\n"), redshift=0.02)
    assert [task.columns["temperature"] for task in tasks.values()] == [3, 9, 1, 9]
    assert {task.columns["redshift"] for task in tasks.values()} == {0.02}


@pytest.mark.parametrize(
    ("heading", "wanted"),
    [
        ("priors.resolution [km/s]", None),
        ("priors.resolution [km s-1]", None),
        ("priors.sigma_theta_circ [rad]", None),
        ("priors.theta_i (degrees)", None),
        ("priors.mu [light days]", None),
        ("size.log_l5100 [dex]", None),
        ("size.log_l5100 [log erg/s]", None),
        ("redshift [-]", None),
        ("priors.resolution [Angstrom]", "in km/s"),
        ("priors.sigma_theta_circ [deg]", "in rad"),
        ("size.lag [km/s]", "in d"),
        ("redshift [km/s]", "without a unit"),
    ],
)
def test_a_columns_unit_must_be_that_of_its_key(heading, wanted, write):
    campaign = write(objects=f"name,{heading}\nA,0.5\n")
    if wanted is None:
        assert list(Plan(campaign).rows[0].overrides.values()) == [0.5]
    else:
        with pytest.raises(InputError, match=f"a job takes it {wanted}"):
            Plan(campaign)


@pytest.mark.parametrize("mark", "#%!")
def test_a_name_that_starts_as_a_comment_is_read_in_quotes_and_else_named(mark, write, cli):
    rows = f'name,redshift\n"{mark}1",0.02\n{mark}2,0.02\n{mark} old,0.5\nB,0.02\n'
    plan = Plan(write(objects=rows))
    assert [row.name for row in plan.rows] == [f"{mark}1", "B"]
    (note,) = plan.notes
    assert f"line 3 ('{mark}2')." in note
    assert note in " ".join(cli("check", write(objects=rows), "--no-cost").stdout.split())


def test_epochs_that_a_method_cannot_take_fail_the_task(write):
    assert "picks single spectra" in tasks_of(write('epochs = "best"'))["tiny"].fault


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text())
def test_any_name_makes_a_plain_file_name_of_its_own(name):
    assert re.fullmatch(r"[A-Za-z0-9][\w-]{0,99}", stem_of(name), re.ASCII)
    others = {name + " ", name.swapcase(), f"../{name}"} - {name}
    assert stem_of(name).lower() not in {stem_of(other).lower() for other in others}
