"""Turns the signals that end a job into a flag, so that work can stop at a safe point."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)

_received: list[int] = []
_catching = threading.Lock()


def received() -> str | None:
    """The name of the first signal that this process has caught within `catching`."""
    return signal.Signals(_received[0]).name if _received else None


@contextmanager
def catching() -> Iterator[None]:
    """Catch the stop signals. An inner use leaves the outer one, and what it caught, in place."""
    if threading.current_thread() is not threading.main_thread() or not _catching.acquire(False):
        yield
        return
    before = {s: signal.signal(s, lambda number, _: _received.append(number)) for s in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        _received.clear()
        _catching.release()
