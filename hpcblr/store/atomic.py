"""Replaces a file in one step, so that a reader or a crash never meets half of one."""

import glob
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def target_of(path: Path) -> Path:
    """Where a symbolic link leads, or else the path itself."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which becomes `path` if the block ends well.

    Each writer has its own, so even two at once cannot mix their bytes. A symbolic link is
    written through.
    """
    path = target_of(path)
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        yield temporary
        with temporary.open("rb") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def clear_leftovers(path: Path) -> None:
    """Remove the temporary files of a writer that was killed."""
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 8}.part"):
        leftover.unlink(missing_ok=True)
