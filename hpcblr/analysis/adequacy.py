"""Whether a model describes its data. Convergence says only that the sampler has finished."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

MASSES = ("log_mass", "log_f_sigma", "log_f_fwhm", "log_eddington")
SIZES = ("mu", "r_0", "r_mean", "r_median", "r_min", "sigma_r", "tau_mean", "tau_median")
NOT_MEASURED = "not a measurement"
"""The flag of a result that an inadequate model gave. Tables show no number for it."""


class Grade(StrEnum):
    GOOD = "good"
    IMPERFECT = "imperfect"
    """The data depart from the model, by no more than real gas does."""
    INADEQUATE = "inadequate"


@dataclass(frozen=True)
class FitCheck:
    """One comparison of a model with its data."""

    name: str
    grade: Grade
    value: float | None
    """The figure that was graded, or None if the data cannot give it."""
    detail: str

    def as_dict(self) -> dict[str, Any]:
        """As a summary holds it."""
        return {
            "name": self.name,
            "passed": self.grade != Grade.INADEQUATE,
            "grade": self.grade.value,
            "value": self.value,
            "detail": self.detail,
        }


def graded(
    name: str, value: float, beyond_noise: float, limits: tuple[float, float], detail: str
) -> FitCheck:
    """The check of a figure that grows with the misfit.

    `limits` are where it becomes imperfect and inadequate, and apply to its part `beyond_noise`.
    """
    seen, grade = (list(Grade)[sum(x > limit for limit in limits)] for x in (value, beyond_noise))
    if seen != grade:
        detail += "; noise could account for enough of that"
    return FitCheck(name, grade, value, detail)


def chi_squared_check(value: float, n: int, worst: float, detail: str) -> FitCheck:
    """For the χ² per point of n points. It is inadequate beyond `worst`."""
    return graded("chi squared", value, value / (1 + 3 * (2 / n) ** 0.5), (1.1, worst), detail)


def grade_word(grade: str | None) -> str:
    """What a table's row says of a fit's grade: nothing, unless it is poor."""
    return {Grade.INADEQUATE.value: "NOT ADEQUATE", Grade.IMPERFECT.value: "imperfect"}.get(
        grade or "", ""
    )


def adequacy(fit_checks: Sequence[FitCheck]) -> dict[str, Any]:
    """A summary's `adequate`, `fit_grade` and `fit_checks`. The first two are None if unchecked."""
    worst = max((check.grade for check in fit_checks), key=list(Grade).index, default=None)
    return {
        "adequate": worst and worst != Grade.INADEQUATE,
        "fit_grade": worst and worst.value,
        "fit_checks": [check.as_dict() for check in fit_checks],
    }


def complaints(summary: Mapping[str, Any]) -> list[str]:
    """A line for each check of the fit that is not good, the worst first."""
    found = [check for check in summary.get("fit_checks", ()) if check["grade"] != Grade.GOOD]
    found.sort(key=lambda check: check["passed"])
    return [f"{check['name']} ({check['grade']}): {check['detail']}" for check in found]


def withhold(parts: Iterable[dict[str, Any]]) -> None:
    """Flag the masses in each part of a summary, or the sizes if the fit has no mass."""
    for part in parts:
        parameters = part["parameters"]
        for name in MASSES if "log_mass" in parameters else SIZES:
            entry = parameters.get(name)
            if entry and entry["ess"] is not None and not is_withheld(entry):
                entry["flags"] = [NOT_MEASURED, *entry["flags"]]


def is_withheld(entry: Mapping[str, Any]) -> bool:
    """Whether a summary's entry for a parameter must stay out of tables."""
    return NOT_MEASURED in entry.get("flags", ())
