"""One writer for each output, told by a heartbeat: many cluster file systems have no locks."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from hpcblr.base import InputError
from hpcblr.store.atomic import clear_leftovers, target_of

BEAT = 1.0
"""Seconds between heartbeats."""
PATIENCE = 8.0
"""Seconds of silence after which a writer on another host counts as dead."""
STALE = 90.0
"""The same for a glance at a marker's age, which has to allow for clocks and caches."""


def marker_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.writer")


def _read(marker: Path) -> str | None:
    try:
        return marker.read_text()
    except FileNotFoundError:
        return None


def last_beat(path: Path) -> str | None:
    """What the latest writer of `path` last said, which differs from one writer to the next."""
    return _read(marker_of(path))


def _known_dead(beat: str) -> bool:
    host, _, rest = beat.partition(" ")
    if host != socket.gethostname():
        return False
    try:
        os.kill(int(rest.split()[0]), 0)
    except ProcessLookupError:
        return True
    except (PermissionError, ValueError, IndexError):
        pass
    return False


def live_writer(path: Path) -> str | None:
    """The host and process that is writing `path`. It may wait PATIENCE seconds to be sure.

    Only a change in the marker counts as life, since the clocks of two hosts may disagree.
    """
    marker, deadline = marker_of(path), time.monotonic() + PATIENCE
    first = latest = _read(marker)
    while latest is not None and not _known_dead(latest) and time.monotonic() < deadline:
        if latest != first:
            return " process ".join(latest.split()[:2])
        time.sleep(BEAT / 10)
        latest = _read(marker)
    return None


def seems_live(path: Path) -> bool:
    """Whether `path` has a writer, at a glance. For reports; `claim` makes sure."""
    marker = marker_of(path)
    try:
        return time.time() - marker.stat().st_mtime < STALE and not _known_dead(marker.read_text())
    except FileNotFoundError:
        return False


@contextmanager
def claim(path: Path, *, wait: bool = False) -> Iterator[None]:
    """Be the only writer of `path`. A live rival is refused or waited for; a dead one is not."""
    path = target_of(path)
    marker = marker_of(path)
    while True:
        try:
            descriptor = os.open(marker, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            break
        except FileExistsError:
            beat = _read(marker)
            if rival := live_writer(path):
                if wait:
                    continue
                raise InputError(
                    f"{path} is being written by a live run on {rival}. "
                    "Wait for it, stop it, or choose another output."
                ) from None
            # Another newcomer may have just taken the dead writer's place.
            if _read(marker) == beat:
                marker.unlink(missing_ok=True)
                clear_leftovers(path)
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}") from None
    done = threading.Event()

    def keep_beating() -> None:
        for number in count():
            # A full disk is for the writer itself to report.
            with suppress(OSError):
                os.pwrite(descriptor, f"{socket.gethostname()} {os.getpid()} {number}".encode(), 0)
                os.fsync(descriptor)
            if done.wait(BEAT):
                return

    heart = threading.Thread(target=keep_beating, daemon=True)
    heart.start()
    try:
        yield
    finally:
        done.set()
        heart.join()
        # A writer that was suspended for long may have lost its place to another.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), marker.stat()):
                marker.unlink()
        os.close(descriptor)
