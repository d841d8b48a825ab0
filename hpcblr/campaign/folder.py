"""A campaign's output folder. Every file in it is replaced atomically, so any reader is safe."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

from hpcblr.base import InputError
from hpcblr.campaign.names import stem_of
from hpcblr.store.atomic import replacing, target_of
from hpcblr.store.claim import last_beat, marker_of, seems_live
from hpcblr.store.outputs import set_aside

FORMAT_VERSION = 1
State = Literal["done", "running", "pending", "stopped", "failed"]


@dataclass(frozen=True)
class Ending:
    """How a task's latest attempt ended."""

    state: State
    reason: str = ""
    final: bool = False
    """Whether the same command would only end the same way."""
    seconds: float = 0.0


@dataclass(frozen=True)
class TaskStatus:
    name: str
    state: State
    result: str
    """Where its result is, or will be."""
    error: str | None = None
    """Why it failed."""
    stopped: str | None = None
    """Why it stopped before converging."""
    final: bool = False
    seconds: float = 0.0
    """Of its latest attempt."""


@dataclass(frozen=True)
class Status:
    folder: Path
    tasks: list[TaskStatus]
    interrupted: str | None = None
    """From `batch`: the signal or time limit that left work undone."""

    def __repr__(self) -> str:
        return f"<Status of {self.folder}: {self.tally}>"

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(task.state for task in self.tasks)
        return {state: found[state] for state in get_args(State)}

    @property
    def tally(self) -> str:
        return ", ".join(f"{n:,} {state}" for state, n in self.counts.items() if n)

    @property
    def complete(self) -> bool:
        return not self.interrupted and 0 < self.counts["done"] == len(self.tasks)

    @property
    def settled(self) -> bool:
        """Whether more time alone would change nothing."""
        return all(task.final or task.state == "failed" for task in self.tasks)


KILLED = "was killed"


@dataclass(frozen=True)
class Folder:
    path: Path

    @classmethod
    def holding(cls, gathered: Path) -> "Folder | None":
        """The batch's folder whose campaign.h5 this is, or that this link leads to."""
        for path in (gathered, target_of(gathered)):
            if path == (folder := cls(path.parent)).gathered and folder.plan.exists():
                return folder
        return None

    @property
    def plan(self) -> Path:
        return self.path / "plan.json"

    @property
    def epochs(self) -> Path:
        return self.tasks / "epochs.json"

    @property
    def gathered(self) -> Path:
        return self.path / "campaign.h5"

    @property
    def tasks(self) -> Path:
        return self.path / "tasks"

    @property
    def submitted(self) -> Path:
        return self.tasks / "submitted.json"

    def result(self, name: str) -> Path:
        return self.tasks / f"{stem_of(name)}.h5"

    def create(self, overwrite: bool = False) -> None:
        is_a_batch = self.tasks.is_dir() and self.plan.exists()
        if self.gathered.exists() and not is_a_batch and not overwrite:
            raise InputError(
                f"{self.gathered} would be replaced, and the batch's plan and results that it was "
                "made from are not beside it. Choose another output, or use --overwrite."
            )
        if self.plan.exists():
            self._stamps()
        try:
            self.tasks.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.path} cannot be used as a folder: {error.strerror}") from None

    def write_plan(self, stamps: dict[str, str], contents: str | None) -> None:
        """`stamps` has each task's by its name, in the campaign's order.

        The plan keeps the stamps from which the campaign.h5 with these `contents` was gathered.
        """
        plan = list(stamps.items())
        if not self.plan.exists() or self._stamps() != plan:
            gathered = {contents: self.stamps_when_gathered(contents)} if contents else {}
            write_json(self.plan, {"stamps": plan, "gathered": gathered})

    def stamps(self) -> dict[str, str]:
        """Of the latest batch's tasks, by name. Empty without a plan."""
        return dict(self._stamps()) if self.plan.exists() else {}

    def stamps_when_gathered(self, contents: str) -> dict[str, str]:
        """Those of the plan from which the campaign.h5 with these `contents` was made."""
        earlier = read_json(self.plan).get("gathered", {})
        return earlier[contents] if contents in earlier else self.stamps()

    def _stamps(self) -> list[tuple[str, str]]:
        if not self.plan.is_file():
            if self.tasks.is_dir():
                return []  # the batch is still listing its tasks
            raise InputError(f"{self.path} holds no campaign. Name the -o folder of a batch.")
        plan = read_json(self.plan)
        with suppress(KeyError, TypeError, ValueError):
            return [(name, stamp) for name, stamp in plan["stamps"]]
        raise InputError(f"{self.plan} is not a campaign's plan. Move it, or change folder.")

    def record(self, name: str, stamp: str, ending: Ending) -> None:
        write_json(self.result(name).with_suffix(".json"), {"stamp": stamp, **vars(ending)})

    def forget(self, name: str) -> None:
        """Drop the note of how a task ended. Its result stays."""
        self.result(name).with_suffix(".json").unlink(missing_ok=True)

    def count_kills(self, name: str, stamp: str) -> int:
        """For a task that was killed: record and return how many attempts in a row have been.

        Its last heartbeat tells a new kill from one that has been counted.
        """
        result = self.result(name)
        note, beat = result.with_suffix(".json"), last_beat(result)
        saved = read_json(note)
        kills: int = saved.get("kills", 0) if saved.get("stamp") == stamp else 0
        if not kills or beat != saved["beat"]:
            kills += 1
            ending = vars(Ending("stopped", KILLED))
            write_json(note, {"stamp": stamp, **ending, "kills": kills, "beat": beat})
        return kills

    def was_changed(self, name: str) -> bool:
        """Whether a task's result has been written to since its attempt ended."""
        result = self.result(name)
        try:
            return result.stat().st_mtime_ns > result.with_suffix(".json").stat().st_mtime_ns
        except FileNotFoundError:
            return False

    def vouch_for(self, name: str) -> None:
        """Say that a task's result, as it is now, has been read and is whole."""
        self.result(name).with_suffix(".json").touch()

    def set_aside(self, name: str) -> str:
        """Move a task's damaged result, so that it is pending again. Returns a line to report."""
        moved = set_aside(self.result(name), "damaged")
        self.forget(name)
        return f"{name}: its result is damaged, and is made again. The old file is now {moved}."

    def status(self, stamps: Sequence[tuple[str, str]] | None = None) -> Status:
        stamps = self._stamps() if stamps is None else stamps
        # One listing spares a cluster's file system several questions for each task.
        present = set(os.listdir(self.tasks)) if self.tasks.is_dir() else set()  # noqa: PTH208
        return Status(self.path, [self._status(name, stamp, present) for name, stamp in stamps])

    def _status(self, name: str, stamp: str, present: set[str]) -> TaskStatus:
        result = self.result(name)
        note, path = result.with_suffix(".json"), str(result)
        marked = marker_of(result).name in present
        if marked and seems_live(result):
            return TaskStatus(name, "running", path)
        saved = read_json(note) if marked or note.name in present else {}
        state = saved["state"] if saved.get("stamp") == stamp else None
        if state != "failed" and marked and marker_of(result).exists():
            return TaskStatus(name, "stopped", path, stopped=KILLED)
        if not state or (state == "done" and not marked and result.name not in present):
            return TaskStatus(name, "pending", path)
        error, stopped = (saved["reason"] if state == s else None for s in ("failed", "stopped"))
        final = saved["final"] and (marked or result.name in present)
        return TaskStatus(name, state, path, error, stopped, final, saved["seconds"])


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps({"format_version": FORMAT_VERSION, **content}))


def read_json(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged: all that these files hold can be made again."""
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    if not isinstance(content, dict):
        return {}
    if content.get("format_version", 0) > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer hpcblr. Upgrade this one.")
    return content


def status(folder: str | PathLike[str]) -> Status:
    """The state of each task of the campaign in `folder`. It only reads, so a live run is safe."""
    return Folder(Path(folder).absolute()).status()
