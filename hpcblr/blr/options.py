"""A job's [model] table."""

import hashlib
import inspect
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator

from hpcblr.base import Section
from hpcblr.blr.dynamics import DYNAMICS, Ellipse
from hpcblr.blr.parts import Dynamics, Part, RadialProfile
from hpcblr.blr.radial import PROFILES, Gamma

BUILT_IN: dict[type[Part], str] = {
    part: name for name, part in (*PROFILES.items(), *DYNAMICS.items())
}


def _digest(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:16]


def _from_source(source: str, file: str, name: str, base: type[Part]) -> Part:
    """Runs a user's file. The part pickles as that text, so other ranks need not see the file."""
    module = ModuleType(f"hpcblr_user_{_digest(source)}")
    module.__file__, sys.modules[module.__name__] = file, module
    try:
        exec(compile(source, file, "exec"), vars(module))
        found = getattr(module, name, None)
        if not (isinstance(found, type) and issubclass(found, base)):
            raise TypeError(f"it has no subclass of hpcblr.{base.__name__} called {name}")
        part = found()
    except Exception as error:
        raise ValueError(f"{file}: {type(error).__name__}: {error}") from None
    part.source = source
    recipe = _from_source, (source, file, name, base)
    found.__reduce__ = lambda _: recipe  # type: ignore[method-assign,assignment]
    return part


def _parse(base: type[Part], choices: Mapping[str, type[Part]], value: Any) -> Part:
    if isinstance(value, str | int) and str(value) in choices:
        return choices[str(value)]()
    if isinstance(value, Mapping) and set(value) == {"file", "class"}:
        try:
            source = Path(value["file"]).read_text("utf-8-sig")
        except (OSError, UnicodeDecodeError, TypeError) as error:
            raise ValueError(f"{value['file']} cannot be read: {error}") from None
        return _from_source(source, str(value["file"]), str(value["class"]), base)
    part = value() if isinstance(value, type) and issubclass(value, base) else value
    if not isinstance(part, base):
        listed = ", ".join(f'"{name}"' for name in choices)
        raise ValueError(f'choose from {listed}, or give {{file = "mine.py", class = "Mine"}}')
    if type(part) not in BUILT_IN and not part.source:
        with suppress(OSError, TypeError):
            part.source = inspect.getsource(type(part))
    return part


def _write(part: Part) -> str | dict[str, str]:
    file = getattr(sys.modules[type(part).__module__], "__file__", None)
    return BUILT_IN.get(type(part)) or {"file": str(file), "class": type(part).__name__}


class ModelOptions(Section):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    radial: Annotated[
        RadialProfile,
        PlainValidator(partial(_parse, RadialProfile, PROFILES)),
        PlainSerializer(_write),
    ] = Field(default_factory=Gamma)
    dynamics: Annotated[
        Dynamics, PlainValidator(partial(_parse, Dynamics, DYNAMICS)), PlainSerializer(_write)
    ] = Field(default_factory=Ellipse)
    outer_radius: float | None = Field(default=None, ge=0.01, le=1e5)
    """Light-days."""
    nonlinear: bool = False
    trend: int = Field(default=0, ge=0, le=5)
    """The degree of a polynomial in time that is added to the continuum that the line sees."""
    responsivity: bool = False
    emissivity: bool = False

    def settings(self) -> dict[str, str]:
        """What a run's priors do not already tell about these options."""
        return {
            f"model.{key}": BUILT_IN.get(type(part))
            or f"{type(part).__name__}, text {_digest(part.source)}"
            for key, part in (("radial", self.radial), ("dynamics", self.dynamics))
        }
