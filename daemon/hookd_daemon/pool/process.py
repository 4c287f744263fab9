"""What the pool needs of a hook's process. Each platform has its own kind."""

from collections.abc import Callable
from typing import Literal, Protocol

from hookd_daemon.launch import Launch
from hookd_protocol.dialects.base import Exit
from hookd_protocol.jsontext import JsonObject

MAX_OUTPUT = 16 * 1024 * 1024
TOO_MUCH_OUTPUT = f"it printed more than the limit of {MAX_OUTPUT >> 20} MiB"

# How a process that is started before its event waits for it.
Waits = Literal[
    "at the gate",  # in hookd's own code, for one byte ahead of the event; it leaves if stdin ends first
    "on stdin",  # in the hook's code, which must never see stdin end without an event
    "for lines",  # one event after another
]
GATE = b"\n"

# A child may hold the pipes after the hook has exited. It may be `sleep 30 &`, which must not hold up
# the reply, or a `tee` that has yet to pass the reply on. These are the seconds of silence that end it.
QUIET_AFTER_OUTPUT = 0.05
QUIET_WITH_NO_OUTPUT = 0.4
MAX_LINGER = 0.5


class ProcessError(Exception):
    """A hook's process could not be run to its end. The message says why."""


class Process(Protocol):
    pid: int | None
    code: int | None  # once it has exited
    finished: bool  # it has been heard out, so whatever it left running was left on purpose
    mark: bytes | None  # what hookd's own code inside it puts around its report, on stderr
    report: object

    @property
    def stderr(self) -> str: ...

    def is_alive(self) -> bool: ...

    def is_silent(self) -> bool:
        """Whether stdout holds nothing that has not been asked for."""

    async def communicate(self, payload: bytes) -> Exit:
        """Give it all its input, and wait for its end."""

    async def converse(self, line: bytes) -> Exit:
        """Give it a line, and wait for a line or for its end."""

    async def close(self) -> None:
        """Unless it has finished, this ends its whole tree."""


class Workers(Protocol):
    """Python processes that wait at the gate with one job's modules loaded."""

    HOW: str

    async def worker(self) -> Process: ...

    def close(self) -> None: ...


class Spawner(Protocol):
    async def spawn(self, launch: Launch, waits: Waits | None = None) -> Process: ...

    def workers(self, as_guest: Callable[[str], Launch], job: JsonObject) -> Workers: ...

    def close(self) -> None: ...


def split_report(stderr: bytearray, mark: bytes) -> bytes | None:
    """Takes a report out of what was printed."""
    before, *rest = bytes(stderr).split(mark, 2)
    if len(rest) < 2:
        return None
    stderr[:] = before + rest[1]
    return rest[0]
