"""Numbers to the digits that their errors justify."""

import math
from collections.abc import Mapping
from typing import Any

from hpcblr.analysis.adequacy import is_withheld

WITHHELD = "withheld"


def decimals(error: float | None) -> int:
    """Enough for two significant digits of the error."""
    return max(1 - math.floor(math.log10(error)), 0) if error else 3


def one_digit(value: float) -> str:
    return f"{float(f'{value:.1g}'):g}"


def with_error(value: float, error: float | None) -> str:
    digits = decimals(error)
    return f"{value:.{digits}f} ± " + ("?" if error is None else f"{error:.{digits}f}")


def interval(entry: Mapping[str, Any]) -> tuple[str, str, str]:
    """The median and the distances to the 16th and 84th percentiles, or else a limit."""
    if is_withheld(entry):
        return WITHHELD, "", ""
    for key, sign in (("upper_limit", "<"), ("lower_limit", ">")):
        if key in entry:
            limit = entry[key]
            return f"{sign} {limit:{'.2f' if abs(limit) >= 0.1 else '.2g'}}", "", ""
    if (median := entry["median"]) is None:
        return "", "", ""
    down, up = median - entry["lower"], entry["upper"] - median
    if not down + up:
        return f"{median:g}", "", ""
    digits = decimals(max(min(down, up), (down + up) / 10))
    if digits > 6 and abs(median) < 1e-3:
        power = math.floor(math.log10(max(abs(median), down, up)))
        first, second, third = (
            f"{x / 10**power:.{digits + power}f}e{power}" for x in (median, down, up)
        )
        return first, second, third
    return f"{median:z.{digits}f}", f"{down:.{digits}f}", f"{up:.{digits}f}"
