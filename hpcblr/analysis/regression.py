"""Linear regression with errors in all variables, intrinsic scatter and limits (Kelly 2007)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hpcblr.analysis.regression_sampler import Chains, Measurements, effective_sizes
from hpcblr.analysis.regression_table import Request, Spread, ZeroError, read_measurements
from hpcblr.analysis.summary import QUANTILES, Summary
from hpcblr.base import Floats, InputError
from hpcblr.store.atomic import replacing
from hpcblr.store.outputs import check_output
from hpcblr.variability.relations import Covariate, Relation

MAX_COVARIATES = 10
MAX_STEPS = 12_800
MAX_PIVOT_DISTANCE = 1e6
"""In ranges of the covariate."""
SAVED_DRAWS = 2000


@dataclass(frozen=True)
class Regression:
    samples: dict[str, Floats]
    """Equally weighted: the intercept, `slope_NAME` for each covariate, and the scatter."""
    summary: Summary
    relation: Relation
    data: Measurements
    """The rows that were fitted, without the pivots subtracted."""
    inputs: Sequence[Path] = ()
    """The file that it was read from, which its report must not replace."""

    @property
    def converged(self) -> bool:
        return bool(self.summary["converged"])


def regress(
    table: Any,
    y: str = "y",
    x: str | Sequence[str] = "x",
    *,
    y_error: Spread = None,
    x_error: Spread | Sequence[Spread] = None,
    correlation: str | float | Sequence[str | float] = 0.0,
    pivot: float | Sequence[float] = 0.0,
    upper_limit: str | None = None,
    lower_limit: str | None = None,
    exclude: str | None = None,
    zero_error: ZeroError = None,
    components: int = 3,
    target_ess: float = 1000,
    seed: int = 0,
    output: str | PathLike[str] | None = None,
    overwrite: bool = False,
) -> Regression:
    """Fit y = intercept + Σ slope × (x − pivot), with Gaussian intrinsic scatter.

    `table` is a file, an astropy table or a dictionary of arrays, and the next arguments name its
    columns. An error is a column or one number; by default it is the column such as `y_err`.
    `correlation` is between the errors of y and of x. `upper_limit`, `lower_limit` and `exclude`
    are columns of 1 and 0. The true covariates follow a mixture of `components` Gaussians.
    `output` receives the relation, which a variability job can take as `mass.relation_file`.
    """
    names = [x] if isinstance(x, str) else list(x)
    _check_options([y, *names], components, target_ess, seed, zero_error)
    path = None if output is None else Path(output)
    inputs = [Path(table)] if isinstance(table, str | PathLike) else []
    if path is not None:
        check_output(path, overwrite=overwrite, inputs=inputs)
    pivots: list[float] = _each(pivot, names, "--pivot")
    errors: list[Spread] = _each(x_error, names, "--x-error")
    correlations: list[str | float] = _each(correlation, names, "--correlation")
    request = Request(
        y, names, y_error, errors, correlations, upper_limit, lower_limit, exclude, zero_error
    )
    data, notes = read_measurements(table, request)
    _check_data(data, y, names, notes)
    _check_pivots(pivots, data.x, names)

    rng = np.random.default_rng(seed)
    draws = _sample(replace(data, x=data.x - pivots), components, target_ess, rng)
    sizes, flat = effective_sizes(draws), draws.reshape(-1, draws.shape[-1])
    samples = dict(
        zip(["intercept", *(f"slope_{n}" for n in names), "scatter"], flat.T, strict=True)
    )
    covariates = tuple(
        Covariate(name=name, pivot=centre, range=(column.min(), column.max()))
        for name, centre, column in zip(names, pivots, data.x.T, strict=True)
    )
    saved = flat[rng.permutation(len(flat))[:SAVED_DRAWS]]
    relation = Relation(response=y, covariates=covariates, draws=saved.tolist())
    summary = {
        "response": y,
        "covariates": [covariate.model_dump(mode="json") for covariate in covariates],
        "converged": bool(sizes.min() >= target_ess),
        "target_ess": target_ess,
        "objects": len(data.y),
        "limits": int(np.count_nonzero(data.side)),
        "parameters": {
            name: {key: float(np.quantile(values, level)) for key, level in QUANTILES.items()}
            | {"ess": float(size)}
            for (name, values), size in zip(samples.items(), sizes, strict=True)
        },
        "notes": notes,
    }
    if path is not None and summary["converged"]:
        with replacing(path) as temporary:
            temporary.write_text(relation.model_dump_json() + "\n", "utf-8")
    return Regression(samples, summary, relation, data, inputs)


def _check_pivots(pivots: list[float], x: Floats, names: list[str]) -> None:
    """Far from the data, a pivot would take the digits in which they differ."""
    for pivot, column, name in zip(pivots, x.T, names, strict=True):
        if not abs(pivot - column.mean()) < MAX_PIVOT_DISTANCE * np.ptp(column):
            raise InputError(
                f"The pivot of {name} is {pivot:g}, far from its values ({column.min():g} to "
                f"{column.max():g}). Give a --pivot among them."
            )


def _each(given: Any, names: list[str], option: str) -> list[Any]:
    values = list(given) if isinstance(given, list | tuple | np.ndarray) else [given] * len(names)
    if len(values) != len(names):
        raise InputError(f"{option}: give one for each covariate, in the order {', '.join(names)}.")
    return values


def _check_options(
    names: list[str], components: int, target_ess: float, seed: int, zero_error: ZeroError
) -> None:
    for valid, message in (
        (1 < len(names) <= MAX_COVARIATES + 1, f"-x: give from 1 to {MAX_COVARIATES} covariates."),
        (len(set(names)) == len(names), "A column is named twice among -x and -y."),
        (1 <= components <= 10, "--components: give from 1 to 10."),
        (0 < target_ess <= 20_000, "--target-ess: give from 1 to 20,000."),
        (seed >= 0, "--seed: must not be negative."),
        (zero_error in (None, "limit", "exact"), "--zero-error: give limit or exact."),
    ):
        if not valid:
            raise InputError(message)


def _check_data(data: Measurements, y: str, names: list[str], notes: list[str]) -> None:
    detected = data.side == 0
    # With fewer, the posterior of the scatter has no mean.
    if detected.sum() < (needed := len(names) + 5):
        found = (
            f"There are {detected.sum()} usable rows that are not limits, and {needed} are needed."
        )
        raise InputError(" ".join([found, *notes]))
    columns = np.c_[data.y, data.x][detected]
    for name, column in zip([y, *names], columns.T, strict=True):
        if not np.ptp(column):
            raise InputError(f"{name} is the same in every row, so there is no line to fit.")
    standard = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    if np.linalg.matrix_rank(standard[:, 1:], rtol=1e-5) < len(names):
        raise InputError(f"One of {', '.join(names)} follows exactly from the rest. Leave it out.")
    exact = not (data.y_error.any() or data.x_error.any())
    if exact and np.linalg.matrix_rank(standard, rtol=1e-7) <= len(names):
        raise InputError(f"{y} follows exactly from {', '.join(names)}. Give the values' errors.")


def _sample(
    data: Measurements, components: int, target_ess: float, rng: np.random.Generator
) -> Floats:
    """(steps, chains, parameters), in the units of the data."""
    x_mean, x_scale, y_mean, y_scale = data.x.mean(0), data.x.std(0), data.y.mean(), data.y.std()
    standard = replace(
        data,
        x=(data.x - x_mean) / x_scale,
        x_error=data.x_error / x_scale,
        y=(data.y - y_mean) / y_scale,
        y_error=data.y_error / y_scale,
    )
    # Many chains share the cost of each call to NumPy, until the rows outweigh it.
    chains = Chains(standard, int(np.clip(1500 // len(data.y), 4, 32)), components, rng)
    for n_steps in (30, 60, 120):
        chains.tune(chains.run(n_steps)[n_steps // 3 :])
    draws = chains.run(200)
    while effective_sizes(draws).min() < target_ess and len(draws) < MAX_STEPS:
        draws = np.r_[draws, chains.run(len(draws) // 2)]
    slopes = draws[..., 1:-1] * y_scale / x_scale
    intercept = y_mean + y_scale * draws[..., 0] - slopes @ x_mean
    return np.dstack([intercept, slopes, y_scale * np.exp(draws[..., -1])])
