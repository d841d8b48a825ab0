"""Users' text, made to stay text in LaTeX, plot labels and spreadsheets; and units in print."""

import unicodedata
from typing import Any

_TEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "’": "'",
    "±": r"$\pm$",
    "×": r"$\times$",
    "°": r"$^\circ$",
    "²": "$^2$",
    "ς": r"$\varsigma$",
    "λ": r"$\lambda$",
    "Λ": r"$\Lambda$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030a\u030c\u0327", "`'^~=\"rvc", strict=True)
)
_UNITS = {
    "dex(solMass)": r"dex $M_\odot$",
    "dex(erg/s)": r"dex erg s$^{-1}$",
    "dex(1/s)": r"dex s$^{-1}$",
    "dex(d)": "dex d",
    "km/s": r"km s$^{-1}$",
    "d(-1/2)": "d$^{-1/2}$",
    "s(-1/2)": "s$^{-1/2}$",
    "1/Hz": "Hz$^{-1}$",
    "ct/s": "count s$^{-1}$",
}


def one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def tex(text: str) -> str:
    """In ASCII, for any LaTeX without packages. A character that it lacks becomes its code."""
    return "".join(map(_tex_character, unicodedata.normalize("NFC", one_line(text))))


def _tex_character(character: str) -> str:
    if character in _TEX or character.isascii():
        return _TEX.get(character, character)
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    if ("α" <= character <= "ω" and character != "ο") or character in "ΓΔΘΞΠΣΦΨΩ":
        name = unicodedata.name(character).split()[-1]
        return f"$\\{name.lower() if character.islower() else name.capitalize()}$"
    return f"[U+{ord(character):04X}]"


def plotted(text: str, longest: int = 40) -> str:
    """Matplotlib would read what lies between two dollar signs as mathematics."""
    text = one_line(text)
    half = longest // 2
    short = text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"
    return short.replace("$", r"\$")


def inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if formula else cell


def unit_in_tex(unit: str) -> str:
    return _UNITS.get(unit) or tex(unit)


def axis_label(name: str, label: str, unit: str) -> str:
    """`label` is TeX of ours, or empty for a user's column."""
    shown = f"${label}$" if label else plotted(name)
    if label and unit.startswith("dex("):  # as astronomers write it: log M [M☉]
        return f"{shown} [{unit_in_tex(unit).removeprefix('dex ')}]"
    return f"{shown} [{_UNITS.get(unit) or plotted(unit)}]" if unit else shown
