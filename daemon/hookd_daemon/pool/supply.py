"""Where one hook's processes come from, in one client environment."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import trio

from hookd_daemon.launch import Launch
from hookd_daemon.pool.process import Process
from hookd_daemon.pool.starts.base import Workshop
from hookd_protocol.dialects.base import Exit
from hookd_protocol.hook import Hook, StartMode


class Premises(NamedTuple):
    """What all supplies share."""

    workshop: Workshop
    tasks: trio.Nursery
    why_no_room: Callable[["Supply"], str]


class Supply(ABC):
    queue: trio.StrictFIFOLock | None = None  # if it takes one call at a time

    def __init__(self, hook: Hook, launch: Launch, premises: Premises) -> None:
        self.hook = hook
        self.launch = launch
        self.last_wanted = trio.current_time()
        self.times_wanted = 0
        self._workshop, self._tasks, self._why_no_room = premises
        self._why_cold = ""

    def _want(self) -> None:
        self.last_wanted = trio.current_time()
        self.times_wanted += 1

    @property
    @abstractmethod
    def size(self) -> int:
        """The processes that count against `max_waiting`."""

    @property
    @abstractmethod
    def waiting(self) -> int:
        """Those that are ready for a call."""

    @abstractmethod
    def describe(self) -> tuple[StartMode, str]:
        """How it starts, and why."""

    @abstractmethod
    def anticipate(self) -> None: ...

    @abstractmethod
    async def take(self) -> tuple[Process, StartMode]: ...

    @abstractmethod
    async def call(self, process: Process, payload: bytes) -> Exit: ...

    @abstractmethod
    def give_back(self, process: Process, when_gone: Callable[[], None]) -> None: ...

    @abstractmethod
    def empty(self) -> None:
        """Let every waiting process go. The next call begins again."""
