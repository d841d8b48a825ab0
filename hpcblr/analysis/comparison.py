"""Results side by side, and Bayes factors where they mean something."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from hpcblr.analysis.adequacy import is_withheld
from hpcblr.analysis.caveats import is_limit
from hpcblr.analysis.result import Result, load
from hpcblr.analysis.summary import Summary
from hpcblr.base import InputError
from hpcblr.store.record import data_differences


def compare(*results: Result | str | PathLike[str], temperature: float | None = None) -> Summary:
    """Each result against the first: Bayes factor, overlap of intervals and ratio of widths.

    Results for the same data are all weighted at one temperature, by default the largest. Others
    keep their own, and `bayes_refused` says why they have no Bayes factor. Each mode is set against
    the first result's heaviest.
    """
    if len(results) < 2:
        raise InputError("Give at least two results to compare.")
    loaded = [result if isinstance(result, Result) else load(result) for result in results]
    refusal = _incomparable(loaded, temperature or max(result.temperature for result in loaded))
    if temperature is None and not refusal:
        temperature = max(result.temperature for result in loaded)
    summaries: list[Summary] = []
    for number, (given, result) in enumerate(zip(results, loaded, strict=True), 1):
        name = result.record.header.name if isinstance(given, Result) else Path(given).name
        label = f"{number}: {name}"
        try:
            summary = result.summary(temperature=temperature or result.temperature)
        except InputError as error:
            raise InputError(f"Result {label}: {error}") from None
        summaries.append(summary | {"label": label})
    first, *others = summaries
    for other in others:
        for mode in other["modes"]:
            mode["against_first"] = _against_all(mode, (first["modes"] or [first])[0])
        other["against_first"] = other["modes"][0]["against_first"] if other["modes"] else {}
        if not refusal:
            errors = [summary["log_evidence_error"] for summary in (first, other)]
            other["log_bayes_factor"] = other["log_evidence"] - first["log_evidence"]
            other["log_bayes_factor_error"] = None if None in errors else math.hypot(*errors)
    return {"temperature": temperature, "bayes_refused": refusal, "results": summaries}


def _incomparable(results: Sequence[Result], temperature: float) -> str | None:
    first = results[0].record
    for number, result in enumerate(results[1:], 2):
        if difference := next(data_differences(first, result.record), None):
            return f"the data of results 1 and {number} differ ({difference})"
    likelihoods = {result.record.header.setup.get("likelihood") for result in results}
    if len(likelihoods) > 1 and temperature > 1:
        return "a tempered likelihood is no rival to a noise model; fit both at T = 1"
    return None


def _against_all(mode: Summary, first: Summary) -> Summary:
    """For the parameters that both have measured."""
    entries, references = (
        {
            name: entry
            for name, entry in part["parameters"].items()
            if entry["ess"] and not is_limit(entry) and not is_withheld(entry)
        }
        for part in (mode, first)
    )
    return {n: _against(entry, references[n]) for n, entry in entries.items() if n in references}


def _against(entry: Summary, first: Summary) -> dict[str, float | None]:
    """`overlap` is the share of the narrower 68 % interval that lies within the other."""
    width, first_width = (e["upper"] - e["lower"] for e in (entry, first))
    if not min(width, first_width) > 0:
        return {"overlap": None, "width_ratio": None}
    common = min(entry["upper"], first["upper"]) - max(entry["lower"], first["lower"])
    return {"overlap": max(common, 0) / min(width, first_width), "width_ratio": width / first_width}
