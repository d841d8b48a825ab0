"""What the sampler needs from a model, and from whatever spreads its work over processes."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from hpcblr.base import Floats
from hpcblr.parameters import Layout

Item = TypeVar("Item")
Output = TypeVar("Output")


class Model(Protocol):
    """A likelihood over coordinates that are standard normal a priori."""

    @property
    def layout(self) -> Layout: ...

    @property
    def columns(self) -> Sequence[str]:
        """The names of what is saved for each sample."""

    def capsule(self, fidelity: int) -> object:
        """The `Target` of cython_src/target.pxd. A higher fidelity is slower and more exact."""

    def measure(self, x: Floats, log_l: Floats, fidelity: int) -> tuple[Floats, Floats]:
        """For positions and the walk's ln L there: the ln L that sets weights, and the columns."""


class Team(Protocol):
    """Processes that each hold a copy of the model."""

    size: int

    def map(
        self, function: Callable[[Any, Any, Item], Output], common: Any, items: Sequence[Item]
    ) -> list[Output]:
        """`function(model, common, item)` for each item, in order."""
