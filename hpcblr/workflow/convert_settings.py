"""A BRAINS parameter file: a tag and a value to a line, and comments after %."""

import math
import os
import re
from pathlib import Path

from hpcblr.base import InputError
from hpcblr.data.limits import check_size

_MAX_BYTES = 1_000_000


class Settings:
    """It remembers which tags were asked for, so that the others can be listed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[str, tuple[int, str]] = {}
        try:
            check_size(str(path), path.stat().st_size, _MAX_BYTES, "bytes")
            lines = path.read_text("utf-8-sig").splitlines()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        for number, line in enumerate(lines, 1):
            words = re.split(r"(?:^|\s)[%#]", line)[0].split()
            if "\0" in line:
                raise InputError(f"{path}, line {number}: this is not text. Save it as UTF-8.")
            if len(words) == 2 and words[0] not in self.entries:
                self.entries[words[0]] = number, words[1]
            elif len(words) > 1:
                fault = "appears twice" if words[0] in self.entries else "has more than one value"
                raise InputError(
                    f"{path}, line {number}: {words[0]!r} {fault}. A BRAINS parameter file has one "
                    "tag and one value to a line, and comments start with %."
                )
        self.unread = dict.fromkeys(self.entries)

    def text(self, tag: str, default: str | None = None) -> str:
        self.unread.pop(tag, None)
        if tag in self.entries:
            return self.entries[tag][1]
        if default is None:
            raise InputError(f"{self.path} has no {tag}, which this kind of BRAINS run needs.")
        return default

    def number(self, tag: str, default: float | None = None) -> float:
        return self.numbers(tag, default, 1)[0]

    def numbers(self, tag: str, default: float | None, count: int) -> list[float]:
        """The first `count` of values that colons separate."""
        text = self.text(tag, None if default is None else str(default))
        try:
            values = [float(part) for part in text.split(":")[:count]]
        except ValueError:
            values = []
        if len(values) < count or not all(map(math.isfinite, values)):
            wanted = "a number" if count == 1 else f"{count} numbers, with colons between"
            raise InputError(f"{self.path}, line {self.entries[tag][0]}: {tag} must be {wanted}.")
        return values

    def file(self, tag: str) -> Path:
        """FileDir is often another machine's, so the parameter file's own folders come next."""
        here, name = self.path.absolute().parent, self.text(tag)
        places = [here / self.text("FileDir", "."), here, here.parent]
        return next((p / name for p in places if os.path.isfile(p / name)), places[0] / name)  # noqa: PTH113
