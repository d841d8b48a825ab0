"""Replaces a file in one step, so that a reader or a crash never meets half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which becomes `path` if the block ends well.

    Its name is fixed, so the next writer clears up after one that was killed. Writers that may
    overlap hold a `hpcblr.store.claim.claim` first.
    """
    temporary = path.with_name(f".{path.name}.part")
    try:
        yield temporary
        with temporary.open("rb") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
