"""TOML files as validated objects: reading, overriding by dotted key, and clear errors."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from hpcblr.base import InputError
from hpcblr.data import read_table

Schema = TypeVar("Schema", bound=BaseModel)
Document = dict[str, Any]


def read_document(path: Path) -> Document:
    """A TOML file, with the paths in it made absolute."""
    try:
        return anchored(tomllib.loads(path.read_text("utf-8-sig")), path.parent)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} is not valid TOML: its values are nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except ValueError:
        raise InputError(f"{path} is not valid TOML: a number has thousands of digits.") from None


def names_files(key: str) -> bool:
    """Whether a key, dotted or not, is `file`, `files` or `*_file`."""
    return bool(re.search(r"(^|[._])files?$", key))


def anchored(document: Mapping[str, Any], folder: Path) -> Document:
    """A copy in which the path of each file is taken from `folder`."""
    copy = dict(document)
    for key, value in document.items():
        if names_files(key):
            copy[key] = _anchored_paths(value, folder)
        elif isinstance(value, Mapping) and key != "data":
            copy[key] = anchored(value, folder)
    return copy


def _anchored_paths(value: Any, folder: Path) -> Any:
    if isinstance(value, str | PathLike):
        return str((folder / Path(value).expanduser()).absolute())
    if isinstance(value, list | tuple):
        return [_anchored_paths(each, folder) for each in value]
    return anchored(value, folder) if isinstance(value, Mapping) else value


def named_files(value: Any, key: str = "") -> Iterator[Path]:
    """Every file that a document names, itself or through a `list_file`."""
    if isinstance(value, Mapping) and key != "data":
        for name, item in value.items():
            yield from named_files(item, name)
    elif isinstance(value, list | tuple) and names_files(key):
        for item in value:
            yield from named_files(item, key)
    elif isinstance(value, str | PathLike) and names_files(key):
        yield Path(value)
        if key.endswith("list_file"):
            yield from listed_files(value)


def listed_files(listing: Any) -> list[Path]:
    """Every path that a list of files may name. Validation reports a list that is bad."""
    try:
        table = read_table(listing, text_columns=("file",))
    except (InputError, TypeError):
        return []
    texts = [cell for column in table.itercols() if column.dtype.kind == "U" for cell in column]
    return [Path(listing).parent / str(text) for text in [*table.colnames, *texts]]


def overridden(document: Mapping[str, Any], overrides: Mapping[str, Any]) -> Document:
    """A copy with each dotted key replaced."""
    copy = dict(document)
    for dotted, value in overrides.items():
        *tables, key = dotted.split(".")
        place = copy
        for table in tables:
            inner = place.get(table, {})
            if not isinstance(inner, Mapping):
                raise InputError(f"{dotted}: {table} is a value, not a table")
            place[table] = place = dict(inner)
        place[key] = value
    return copy


def value_at(document: Mapping[str, Any], dotted: str) -> Any:
    """The value of a dotted key, or None if the document lacks it."""
    place: Any = document
    for key in dotted.split("."):
        place = place.get(key) if isinstance(place, Mapping) else None
    return place


def parse_value(text: str) -> Any:
    """A TOML value. A bare word is text, because the shell has usually taken its quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError) as error:
        if text.lstrip()[:1] in ("", "{", "[", '"', "'"):
            raise InputError(f"{text[:200]!r} is not a TOML value: {error}") from None
        return text.strip()


def parse_assignments(assignments: list[str]) -> Document:
    """From the command line's KEY=VALUE."""
    for assignment in assignments:
        if "=" not in assignment:
            raise InputError(f"--set {assignment}: write KEY=VALUE, as in --set temperature=50")
    pairs = (assignment.split("=", 1) for assignment in assignments)
    return {key.strip(): parse_value(text) for key, text in pairs}


def validated(schema: type[Schema], document: Mapping[str, Any], source: str) -> Schema:
    """Raises one InputError that lists every problem."""
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        problems = [f"{source}: {_explain(schema, dict(found))}" for found in error.errors()]
        raise InputError("\n".join(problems)) from None


def _explain(schema: type[BaseModel], found: dict[str, Any]) -> str:
    place = ".".join(str(part) for part in found["loc"] if part != "[key]")
    message = found["msg"].removeprefix("Value error, ")
    if found["type"] == "missing":
        message = "is required"
    elif found["type"] == "extra_forbidden":
        keys = list(_dotted_keys(schema))
        table, _, key = place.rpartition(".")
        siblings = [k for k in keys if k.rpartition(".")[0] == table]
        elsewhere = [k for k in keys if k.rpartition(".")[2] == key]
        close = elsewhere or get_close_matches(place.lower(), siblings, 1, 0.7)
        hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(siblings)}"
        message = f"unknown key; {hint}"
    elif found["type"] != "value_error" and isinstance(found["input"], str | int | float):
        message += f", not {found['input']!r}"
    return f"{place}: {message}" if place else message


def _dotted_keys(schema: type[BaseModel]) -> Iterator[str]:
    for name, field in schema.model_fields.items():
        yield name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from (f"{name}.{key}" for key in _dotted_keys(kind))
