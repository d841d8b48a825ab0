"""What a file, or a titled block of rows, says that it holds: a band, a line or an object."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcblr.base import InputError
from hpcblr.data.cells import BLOCK, Cells
from hpcblr.data.filters import labels
from hpcblr.data.roles import plain

BAND = r".*(band|filter).*|f|fid|filt|flt|lambda|wave|wavelength|energy|frequency"
OBJECT = r"(input|source|src|obj|object|target|agn|qso|rm|tic)?(id|name)|obj|object|source|target"

_IN_A_TITLE = (
    r"\b(?:band|filter) ?[:=] ?(\w+)",
    r"\b(\w{1,4})[ -](?:band|filter)\b",
    r"\b(?:band|filter) (\w{1,4})\b",
    r"\b((?:h|ly|pa)[ _-]?(?:alpha|beta|gamma|delta|α|β|γ|δ)|mg ?ii|c ?iv|he ?ii|fe ?ii)\b",
    r"\b(hardness|hard|soft)\b",
    r"([\d.]+ ?- ?[\d.]+ ?kev)",
)
_OTHER_SPELLING = r"(?:z|ztf|sdss|johnson|bessell?|cousins)?(\w)(?:p|prime)?"
_NO_BAND = r"(thin|medium|thick)\d?|open|none"
"""X-ray cameras' filters only block light."""
_ENERGY_RANGE = r"(\d{1,3}(?:\.\d+)?) ?[-–_] ?(\d{1,3}(?:\.\d+)?) ?(?:kev)?"
_CATALOGUE_NAME = (
    r"(ngc|ic|ugc|eso|mcg|m(?= ?\d\d)|mrk|mkn|ark|akn|arp|fairall|zw|i+ ?zw|ton|pg|pks|he|[34]c"
    r"|1[he]s?|iras|rbs|rxj?|1?rxs|sdss|rm(id)?)?[ _]?j?[-+]?\d+([-+.]\d+)*"
)
"""Such as NGC 5548, 3C 120 or J1234+5678."""
_SAME_ENERGY = 2.0
"""Energy bands count as one if their edges are within this factor."""
_JULIAN_ZERO = r"jd(?:obs|utc|tdb)?(24\d{5})"


@dataclass(frozen=True)
class Identity:
    """What one file says of all its rows. Anything that it does not say is empty."""

    file: str
    band: str
    band_label: tuple[str, str] | None
    """A heading and its value. A number, such as a wavelength, compares only under that heading."""
    object: str
    energies: tuple[float, float] | None
    zero_point: float | None
    """The Julian date at time 0, once `time_offset` has been added."""

    @classmethod
    def of(cls, cells: Cells, time_column: str, time_offset: float) -> "Identity":
        """From the FITS header, the columns that hold one value, and the name of the times."""
        band, label, energies = _band_of(cells)
        stated = re.search(_JULIAN_ZERO, plain(time_column))
        zero_point = float(stated[1]) - time_offset if stated else None
        name = _constant(cells, f"(?!source$)({OBJECT})") or str(cells.header.get("OBJECT", ""))
        # A file's one "source" is as often its telescope or its paper.
        if not name and re.fullmatch(
            _CATALOGUE_NAME, (source := _constant(cells, "source")).lower()
        ):
            name = source if re.search("[a-zA-Z]", source) else ""
        return cls(cells.origin.name, band, label, name, energies, zero_point)


def _band_of(cells: Cells) -> tuple[str, tuple[str, str] | None, tuple[float, float] | None]:
    """Its name, label and energies, as `Identity` holds them."""
    stated, energies = stated_band(cells).strip().lower(), stated_energies(cells.header)
    if edges := re.fullmatch(_ENERGY_RANGE, stated):
        return "", None, energies or (float(edges[1]), float(edges[2]))
    name = re.sub(f"^{_OTHER_SPELLING}$", r"\1", re.sub(f"^({_NO_BAND})$", "", plain(stated)))
    if not name:
        return "", None, energies
    headings = (plain(column.name) for column in cells.columns)
    heading = next((each for each in headings if re.fullmatch(BAND, each)), "filter")
    if re.search("[a-z]", stated):
        return name, (heading, name), energies
    return "", (heading, stated), energies


def stated_band(cells: Cells) -> str:
    """The filter, if all the rows have the same one."""
    return _constant(cells, BAND) or str(cells.header.get("FILTER", "")).strip()


def stated_energies(header: Mapping[str, Any], number: int = 1) -> tuple[float, float] | None:
    """In keV. Only XMM's channels are energies; other missions' need a response to say."""
    choices = [(f"E_MIN{number}", f"E_MAX{number}", 1.0)]
    choices.append(("E_MIN", "E_MAX", 1e-3 if header.get("EUNIT") == "eV" else 1.0))
    if header.get("TELESCOP") == "XMM" and header.get("CHANTYPE") == "PI":
        choices.append(("CHANMIN", "CHANMAX", 1e-3))
    for first, last, unit in choices:
        low, high = header.get(first), header.get(last)
        if isinstance(low, int | float) and isinstance(high, int | float):
            return low * unit, high * unit
    return None


def band_in(title: str) -> str:
    """The band or the line that the title of a block names, if any."""
    found = (re.search(pattern, title, re.IGNORECASE) for pattern in _IN_A_TITLE)
    return next((plain(match[1]) for match in found if match), "")


def titles_differ_in_band(column: str, titles: Sequence[str]) -> bool:
    """Whether these are the titles of blocks, and name more than one band or line."""
    return column == BLOCK and len({band_in(title) for title in titles} - {""}) > 1


def check_one_source(files: Sequence[Identity]) -> None:
    """Raises InputError if the files say that they hold different bands or objects."""
    for what in ("band", "object"):
        stated = {plain(getattr(each, what)): each for each in files if getattr(each, what)}
        if len(stated) > 1:
            pair = [(each.file, repr(getattr(each, what))) for each in stated.values()]
            raise InputError(_mixed(what, *pair[:2]))
    labelled: dict[str, tuple[str, str]] = {}
    for each in files:
        if each.band_label:
            heading, value = each.band_label
            if (first := labelled.setdefault(heading, (each.file, value)))[1] != value:
                raise InputError(_mixed("band", first, (each.file, value)))
    ranges = [(each.file, each.energies) for each in files if each.energies]
    for other in ranges:
        ratios = np.maximum(other[1], 0.3) / np.maximum(ranges[0][1], 0.3)  # little is seen below
        if np.abs(np.log(ratios)).max() > np.log(_SAME_ENERGY):
            pair = [(file, f"{low:g} to {high:g} keV") for file, (low, high) in (ranges[0], other)]
            raise InputError(_mixed("band", *pair))


def _mixed(what: str, first: tuple[str, str], second: tuple[str, str]) -> str:
    """Each is a file's name, and what it says that it holds."""
    return (
        f"{first[0]} holds the {what} {first[1]}, and {second[0]} {second[1]}. List the files of "
        f"one {what}; or, to bring them to one scale all the same, set intercalibrate = true."
    )


def check_stated_zero_points(files: Sequence[Identity]) -> None:
    """Raises InputError for times such as HJD-2450000 beside HJD-2457000."""
    stated = [(each.zero_point, each.file) for each in files if each.zero_point is not None]
    for zero_point, file in stated:
        if abs(offset := zero_point - stated[0][0]) > 1:
            raise InputError(
                f"The headers of {stated[0][1]} and {file} give their times different zero points. "
                f'Write {{ file = "{file}", time_offset = {offset:g} }} in the list.'
            )


def _constant(cells: Cells, pattern: str) -> str:
    """The value of the first column with such a name that has only one."""
    for column in cells.columns:
        is_named = re.fullmatch(pattern, plain(column.name)) and column.values.ndim == 1
        if is_named and len(found := np.unique(labels(column))) == 1:
            return str(found[0])
    return ""
