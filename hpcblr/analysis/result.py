"""A fit's result, as users hold it in Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hpcblr.analysis.adequacy import Grade
from hpcblr.analysis.selection import select
from hpcblr.analysis.summary import Summary, lowest_temperature, summarise, weigh
from hpcblr.analysis.verdict import named_columns
from hpcblr.base import Floats, InputError
from hpcblr.sampling.levels import systematic_choice
from hpcblr.sampling.weights import Weighting
from hpcblr.store.record import Record
from hpcblr.store.result_file import read_record

if TYPE_CHECKING:
    from astropy.table import Table

    from hpcblr.analysis.virial import Given


class Result:
    def __init__(self, record: Record) -> None:
        self.record = record

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT converged"
        if self.record.summary.get("adequate") is False:
            state += ", NOT adequate"
        return f"<Result {self.record.header.name!r}: {state}, T = {self.temperature:g}>"

    @property
    def converged(self) -> bool:
        return bool(self.record.summary["converged"])

    @property
    def fit_grade(self) -> str | None:
        """The worst grade of the model against the data, or None if it cannot be checked (yet)."""
        stored = self.record.summary
        return (stored if "fit_grade" in stored else self.summary())["fit_grade"]

    @property
    def adequate(self) -> bool | None:
        """Whether the model describes the data, or None if that cannot be checked (yet)."""
        grade = self.fit_grade
        return None if grade is None else grade != Grade.INADEQUATE

    @property
    def temperature(self) -> float:
        return self.record.header.temperature

    @property
    def samples(self) -> dict[str, Floats]:
        """Every sample after burn-in, by name. They mean nothing without their `weights`."""
        return named_columns(self.record, weigh(self.record, None))

    @property
    def units(self) -> dict[str, str]:
        return self.record.header.units

    @property
    def data(self) -> dict[str, NDArray[Any]]:
        """The data as they were fitted, in the rest frame."""
        return {name: array.values for name, array in self.record.data.items()}

    @property
    def draws(self) -> dict[str, NDArray[Any]]:
        """The model's predictions for equally weighted draws, at the run's temperature."""
        return {name: array.values for name, array in self.record.draws.items()}

    def weights(self, temperature: float | None = None) -> Floats:
        """The posterior weights of `samples`, which sum to 1."""
        return weigh(self.record, temperature).weights

    def posterior(
        self,
        n: int = 1000,
        *,
        temperature: float | None = None,
        where: str | None = None,
        seed: int = 0,
    ) -> dict[str, Floats]:
        """n equally weighted samples. Some repeat, and they hold no more than the ESS says."""
        weighting, rng = self._weighting(temperature, where), np.random.default_rng(seed)
        rows = rng.permutation(
            systematic_choice(weighting.weights, weighting.samples.log_l, n, rng)
        )
        return {
            name: values[rows] for name, values in named_columns(self.record, weighting).items()
        }

    def _weighting(self, temperature: float | None, where: str | None) -> Weighting:
        weighting = weigh(self.record, temperature)
        if where is None:
            return weighting
        chosen = select(where, named_columns(self.record, weighting))
        if not weighting.weights @ chosen > 0:
            raise InputError(f"where {where!r}: no sample with any weight meets this condition")
        return weighting.within(chosen)

    def to_table(
        self,
        n: int | None = 1000,
        *,
        temperature: float | None = None,
        where: str | None = None,
        seed: int = 0,
    ) -> "Table":
        """The `posterior` with units or, for n=None, every sample with a column `weight`."""
        from hpcblr.analysis import export

        weighting = self._weighting(temperature, where)
        if n is None:
            columns = named_columns(self.record, weighting) | {"weight": weighting.weights}
        else:
            columns = self.posterior(n, temperature=temperature, where=where, seed=seed)
        return export.table(self.record, weighting, columns)

    def to_arviz(
        self,
        n: int = 1000,
        *,
        temperature: float | None = None,
        where: str | None = None,
        seed: int = 0,
    ) -> Any:
        """The `posterior` as one chain. Trust the summary's ESS: ArviZ sees shuffled draws."""
        from hpcblr.analysis import export

        columns = self.posterior(n, temperature=temperature, where=where, seed=seed)
        return export.arviz(self.record, self._weighting(temperature, where), columns)

    def with_virial_factors(
        self,
        *,
        log_vp_sigma: "Given" = None,
        log_vp_fwhm: "Given" = None,
        log_l5100: "Given" = None,
        bolometric: float | None = None,
    ) -> "Result":
        """This result with those of log_f_sigma, log_f_fwhm and log_eddington that can be had.

        Give a virial product (solar masses) or λL_λ (erg/s) as a logarithm, alone or with its
        error. Otherwise the products are measured on the data, and the luminosity is the job's.
        """
        from hpcblr.analysis import virial

        given = {"log_vp_sigma": log_vp_sigma, "log_vp_fwhm": log_vp_fwhm, "log_l5100": log_l5100}
        known = virial.given_samples(given)
        known = virial.measured_samples(self.record) | known
        factor = virial.BOLOMETRIC if bolometric is None else bolometric
        return Result(virial.extended(self.record, known, factor))

    def references(self) -> list[str]:
        """The papers whose methods this fit used."""
        from hpcblr.analysis.references import for_fit

        return for_fit(self.record.header)

    def summary(self, *, temperature: float | None = None, where: str | None = None) -> Summary:
        return summarise(self.record, temperature, where)

    def scan(
        self, temperatures: Sequence[float] | None = None, *, where: str | None = None
    ) -> list[Summary]:
        """Summaries at several temperatures: by default, from the lowest reached to 8 T."""
        ladder = self.ladder() if temperatures is None else temperatures
        return [self.summary(temperature=t, where=where) for t in ladder]

    def ladder(self) -> list[float]:
        """The temperatures of a default scan."""
        lowest = lowest_temperature(self.record)
        steps = (self.temperature * factor for factor in (0.35, 0.5, 0.7, 1, 1.5, 2, 4, 8))
        return [t for t in steps if t >= lowest or t == self.temperature]


def load(path: str | PathLike[str]) -> Result:
    """Read a result, finished or not. It is safe on the output of a live run."""
    return Result(read_record(Path(path)))
