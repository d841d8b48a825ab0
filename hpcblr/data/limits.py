"""Sizes far above real use. Past them, a refusal is kinder than exhausting a shared machine."""

from hpcblr.base import InputError

MAX_BYTES = 3_000_000_000
MAX_POINTS = 2_000_000
MAX_EPOCHS = 10_000
MAX_PIXELS = 50_000
MAX_VALUES = 20_000_000
"""Epochs × pixels."""


def check_size(origin: str, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{origin}: {size:,} {what} are more than the limit of {limit:,}. "
            "Bin the data, or cut them to the part that you want to fit."
        )
