"""Writing the log, after the client has had its answer."""

from collections.abc import Callable
from pathlib import Path

import trio

from hookd_protocol.disk.log import Log
from hookd_protocol.runs import Entry

_ANSWER_FIRST = 0.005  # seconds; the client that has just been woken may be waiting for this processor


class Journal:
    def __init__(self, workspace: Path) -> None:
        self.trouble: str | None = None
        self._log = Log(workspace)
        self._due: list[Callable[[], Entry]] = []
        self._wanted = trio.Event()

    def add(self, describe: Callable[[], Entry]) -> None:
        self._due.append(describe)
        self._wanted.set()

    async def write(self) -> None:
        try:
            while True:
                await self._wanted.wait()
                await trio.sleep(_ANSWER_FIRST)
                self._wanted = trio.Event()
                self._flush()
        finally:
            self._flush()

    def _flush(self) -> None:
        due, self._due = self._due, []
        try:
            if due:
                self._log.append(describe() for describe in due)
                self.trouble = None
        except Exception as error:  # hooks run on a full disk too
            self.trouble = f"the log cannot be written ({error}). Hooks still run."
