"""Turns the signals that end a job into a flag, so that work can stop at a safe point."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)

_received: list[int] = []
_catching = threading.Lock()
_relays: list[Callable[[], str | None]] = []


def received() -> str | None:
    """The name of the first signal caught within `catching`, or else a relayed reason to stop."""
    if _received:
        return signal.Signals(_received[0]).name
    return next(filter(None, (relay() for relay in _relays)), None)


class Halted(Exception):
    """Abandons work that cannot be saved half done."""


def halt_if_received() -> None:
    if received():
        raise Halted


@contextmanager
def relaying(relay: Callable[[], str | None]) -> Iterator[None]:
    """Let `received` ask `relay` too, which speaks for another process."""
    _relays.append(relay)
    try:
        yield
    finally:
        _relays.remove(relay)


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
