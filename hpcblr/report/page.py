"""A page of HTML that needs no other file, and runs no script."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape

from hpcblr.report.numbers import interval
from hpcblr.report.tables import Cell, Sheet, flags

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1a1a1a; background: white;
  max-width: 1400px; margin: 1.5em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { margin: 0 0 .4em } h2 { margin-top: 1.6em; border-bottom: 1px solid #ccc }
a { color: #005a8c }
.verdict { padding: .6em 1em; border-left: .5em solid #D55E00; background: #fdeee2 }
.verdict.good { border-color: #0072B2; background: #e8f3fa }
.verdict strong { font-size: 1.25em } .verdict ul { margin: .3em 0 }
.figures { columns: 400px; column-gap: 2em }
figure { margin: 0 0 1.8em; break-inside: avoid } img { width: 100%; max-width: 520px }
figcaption, .notes { font-size: .88em; color: #444 }
.sheet { overflow-x: auto; margin-bottom: 1.2em } table { border-collapse: collapse }
th, td { padding: .2em .8em; text-align: left; overflow-wrap: normal }
thead th { border-bottom: 1px solid #888 } tbody tr:nth-child(even) { background: #f4f4f4 }
tbody th { font-weight: normal } .number { white-space: nowrap }
.errors { display: inline-block; vertical-align: middle; font-size: .72em; line-height: 1.1;
  margin-left: .3em }
"""


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes


@dataclass
class Page:
    title: str
    verdict: str
    good: bool
    reasons: Sequence[str] = ()
    """What must be read with the verdict."""
    headline: Sequence[Sheet] = ()
    sheets: Sequence[Sheet] = ()
    references: Sequence[str] = ()
    job: str = ""
    links: Mapping[str, str] = field(default_factory=dict)
    """Where each row's name leads."""

    def html(self, pictures: Sequence[Picture]) -> str:
        sections = {
            "Figures": pictures and f'<div class="figures">{"".join(map(_figure, pictures))}</div>',
            "Tables": "".join(map(self._sheet, self.sheets)),
            "Please cite": _items(self.references),
            "Job": self.job
            and f"<details><summary>As fitted</summary><pre>{escape(self.job)}</pre></details>",
        }
        return "\n".join(
            [
                '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                '<meta http-equiv="Content-Security-Policy" '
                "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">",
                f"<title>{escape(self.title)}</title><style>{_STYLE}</style></head><body>",
                f"<h1>{escape(self.title)}</h1>",
                f'<div class="verdict{" good" * self.good}">'
                f"<strong>{escape(self.verdict)}</strong>{_items(self.reasons)}</div>",
                *map(self._sheet, self.headline),
                *(f"<h2>{heading}</h2>{body}" for heading, body in sections.items() if body),
                "</body></html>\n",
            ]
        )

    def _sheet(self, sheet: Sheet) -> str:
        units, rows = sheet.has_units, []
        noted = any(flags(cell) for row in sheet.rows for cell in row.cells)
        for row in sheet.rows:
            name = escape(row.name)
            if link := self.links.get(row.name):
                name = f'<a href="{escape(link)}">{name}</a>'
            note = ", ".join(dict.fromkeys(filter(None, map(flags, row.cells))))
            cells = map(_cell, (*row.cells, *[row.unit] * units, *[note] * noted))
            rows.append(f"<tr><th>{name}</th>{''.join(cells)}</tr>")
        headings = (*sheet.headings, *["Unit"] * units, *["Note"] * noted)
        head = "".join(f"<th>{escape(heading)}</th>" for heading in headings)
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
        return (
            f'<div class="sheet"><p><b>{escape(sheet.title)}</b></p>{table if rows else ""}'
            f'<div class="notes">{_items(sheet.notes)}</div></div>'
        )


def _items(texts: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(text)}</li>' for text in texts)}</ul>" if texts else ""


def _cell(cell: Cell) -> str:
    if not isinstance(cell, dict):
        return f"<td>{escape(cell or '')}</td>"
    median, down, up = (escape(text).replace("-", "−") for text in interval(cell))
    errors = f'<span class="errors">+{up}<br>−{down}</span>' if up else ""
    return f'<td class="number">{median}{errors}</td>'


def _figure(picture: Picture) -> str:
    name, caption = escape(picture.name), escape(picture.caption)
    source = f"data:image/png;base64,{base64.b64encode(picture.png).decode()}"
    return (
        f'<figure id="{name}"><img alt="{name}" src="{source}">'
        f"<figcaption><b>{name}.</b> {caption}</figcaption></figure>"
    )
