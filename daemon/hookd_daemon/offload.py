"""Keeping work on large input from holding up other clients."""

from collections.abc import Callable
from typing import TypeVar

import trio

T = TypeVar("T")

_SMALL = 64 * 1024  # characters or bytes; less than this is done before a thread would have started


async def if_large(size: int, work: Callable[[], T]) -> T:
    """Return the result of `work`, from a thread if the input is large.

    `work` must be safe to run in a thread, and to abandon there.
    """
    return work() if size < _SMALL else await trio.to_thread.run_sync(work, abandon_on_cancel=True)
