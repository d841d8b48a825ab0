"""The job of a fit to one spectrum."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import StrictInt

from hpcblr.base import InputError
from hpcblr.data import Spectra, SpectraSource, read_spectra
from hpcblr.data.outliers import Outlier, outlier_notes, without_spikes
from hpcblr.methods.single_epoch import SingleEpoch
from hpcblr.workflow.check_data import data_notes
from hpcblr.workflow.job import EpochSelection
from hpcblr.workflow.line_job import LineJob

SNR_MATCH = 0.1
""""snr=20" picks among the epochs within this fraction of 20, or else takes the nearest."""


class SpectrumSource(SpectraSource):
    epoch: StrictInt | str | None = None
    epoch_seed: int = 0
    """For "snr=20". It is not the sampler's seed, so that repeated fits take the same epoch."""

    def choose(self, spectra: Spectra, selection: int | str | None) -> int:
        n, snr = len(spectra.time), spectra.snr
        if selection is None and n == 1:
            return 0
        if isinstance(selection, int):
            if not 0 <= selection < n:
                raise InputError(f"spectra.epoch: {selection} is not among the epochs 0 to {n - 1}")
            return selection
        text = str(selection).lower().replace(" ", "")
        if text in ("best", "worst"):
            return int(snr.argmax() if text == "best" else snr.argmin())
        if found := re.fullmatch(r"snr=(\d+\.?\d*)", text):
            distance = np.abs(snr - float(found[1]))
            near = np.flatnonzero(distance <= max(SNR_MATCH * float(found[1]), distance.min()))
            return int(np.random.default_rng(abs(self.epoch_seed)).choice(near))
        raise InputError(
            f'spectra.epoch: choose one of the {n} epochs by its index, "best", "worst" or '
            '"snr=20". To fit them all, use a campaign with epochs = ["all"].'
        )


class SingleEpochJob(LineJob):
    spectra: SpectrumSource | None = None

    def read(self) -> tuple[Spectra, list[str]]:
        """All the epochs in the rest frame, with notes on what was masked or dropped."""
        if self.spectra is None:
            raise self.missing("a [spectra] table")
        return read_spectra(self.spectra, redshift=self.redshift, folder=Path())

    def chosen(self) -> tuple[Spectra, int, list[Outlier], list[str]]:
        """All the epochs with their spikes masked; the one to fit, its spikes, and notes."""
        series, notes = self.read()
        assert self.spectra is not None
        spikes: list[Outlier] = []
        if self.outliers == "drop":
            series, spikes = without_spikes(series)
        epoch = self.spectra.choose(series, self.spectra.epoch)
        spikes = [spike for spike in spikes if spike.time == series.clock.label(series.time[epoch])]
        notes += outlier_notes(spikes)
        if len(series.time) > 1:
            notes.append(
                f"Fitted epoch {epoch} of {len(series.time)}, with S/N {series.snr[epoch]:.1f}."
            )
        return series, epoch, spikes, notes

    def problem(self) -> SingleEpoch:
        series, epoch, spikes, notes = self.chosen()
        spectrum = series.take([epoch])
        lag = self.size.centre(spectrum, self.redshift)
        notes = notes + data_notes(None, spectrum)
        problem = SingleEpoch(series, epoch, lag, self.size.width, self.choices, notes)
        problem.facts = self.facts(spectrum, spikes) | {"epoch": epoch}
        return problem

    def epoch_overrides(self, selection: EpochSelection) -> dict[str, dict[str, Any]]:
        if isinstance(selection, tuple):
            return super().epoch_overrides(selection)
        chosen = range(len(self.read()[0].time)) if selection == "all" else [selection]
        return {str(epoch): {"spectra.epoch": epoch} for epoch in chosen}

    def simulated_files(self, folder: Path, rng: np.random.Generator) -> dict[str, Any]:
        if self.simulation is None:
            series, epoch, _, _ = self.chosen()
        elif self.spectra:
            raise InputError("The job has both a [simulation] table and data. Keep one of them.")
        else:
            series, epoch = self.simulation.blank_spectra(self.redshift), 0
        blank = series.take([epoch])
        lag = self.size.centre(blank, self.redshift)
        build = partial(SingleEpoch, blank, 0, lag, self.size.width)
        simulated, document = self.observe(build, self.truth, folder, rng)
        return document | {
            "spectra": self.spectra_table(folder, replace(blank, flux=simulated.flux)),
            "size": {"lag": lag, "width": self.size.width},
        }


SCHEMA = SingleEpochJob
