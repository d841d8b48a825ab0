"""An account of how each table was understood, for whoever asks for one."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Every method reads its own tables, and none of them should have to pass this along.
_account: ContextVar[list[str] | None] = ContextVar("account", default=None)


@contextmanager
def recording() -> Iterator[list[str]]:
    """Collects a line for each table that is read within the block."""
    lines: list[str] = []
    token = _account.set(lines)
    try:
        yield lines
    finally:
        _account.reset(token)


def record(line: str) -> None:
    if (lines := _account.get()) is not None:
        lines.append(line)
