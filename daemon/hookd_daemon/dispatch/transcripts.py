"""A transcript in a hook's own format, for a hook that runs under some other agent.

It holds what the daemon has seen of the session. The files last no longer than a turn.
"""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from hookd_daemon.scratch import Folder
from hookd_protocol.model import tools
from hookd_protocol.model.conversation import Step
from hookd_protocol.model.events import Event
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import ToolResult
from hookd_protocol.text import jsontext
from hookd_protocol.vendors import DIALECTS

_MAX_STEPS = 200
_MAX_TEXT = 16 * 1024 * 1024  # characters in all steps, which are written again in each turn
_MAX_TOOL_TEXT = 2000  # characters of each argument and result; prompts and replies are kept whole


@dataclass
class _File:
    path: Path
    steps: int = 0
    size: int = 0

    def is_intact(self) -> bool:
        """Return whether it is as it was written. It may have been cleaned away, or the disk be full."""
        try:
            return self.path.stat().st_size == self.size
        except OSError:
            return False

    def remove(self) -> None:
        with suppress(OSError):
            self.path.unlink()


class Transcript:
    def __init__(self, session: str, folder: Folder) -> None:
        self._session = session
        self._folder = folder
        self.steps: deque[Step] = deque()
        self._text_size = 0
        self._count = 0
        self._files: dict[str, _File] = {}  # by dialect
        self._readers = 0
        self._remove_when_read = False
        self._closed = False

    def add_text(self, kind: Literal["prompt", "reply", "feedback"], text: str) -> None:
        self._add(kind, text=text)

    def add_call(self, result: ToolResult) -> None:
        call = result.call or f"call-{self._count}"
        self._add("call", call=call, tool=result.tool, input=_shortened(result.input))
        self._add("result", call=call, text=_shortened(tools.text_of(result.output)), failed=result.failed)

    def _add(self, kind: Any, **fields: Any) -> None:
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        self.steps.append(Step(self._count, now, self._session, kind, **fields))
        self._count += 1
        self._text_size += len(self.steps[-1].text)
        while len(self.steps) > (_MAX_STEPS if self._text_size <= _MAX_TEXT else 1):
            self._text_size -= len(self.steps.popleft().text)

    @contextmanager
    def for_hook(self, hook: Hook, event: Event) -> Iterator[str | None]:
        """Yield the path to give this hook. The file is there until the block ends."""
        path = event.transcript
        is_own = event.agent == hook.dialect or (event.agent is None and path is not None)
        if not is_own and DIALECTS[hook.dialect].transcript_row:
            path = None
            with suppress(OSError):  # a guard runs on a full disk too
                path = str(self._written(hook.dialect))
        self._readers += 1
        try:
            yield path
        finally:
            self._readers -= 1
            if self._remove_when_read or self._closed:
                self.remove_files()

    def _written(self, dialect: str) -> Path:
        file = self._files.get(dialect)
        if file is None or not file.is_intact():
            if file:
                file.remove()
            file = self._files[dialect] = _File(self._folder.new_file())
        if file.steps < self._count:
            row = DIALECTS[dialect].transcript_row
            assert row
            with file.path.open("ab") as stream:
                for step in self.steps:
                    if step.number >= file.steps:
                        stream.write(jsontext.dump(row(step)).encode() + b"\n")
                file.size, file.steps = stream.tell(), self._count
        return file.path

    def remove_files(self) -> None:
        self._remove_when_read = self._readers > 0
        while self._files and not self._readers:
            self._files.popitem()[1].remove()

    def close(self) -> None:
        self._closed = True
        self.remove_files()


def _shortened(value: Any, depth: int = 4) -> Any:
    match value:
        case str():
            return value[:_MAX_TOOL_TEXT]
        case dict():
            items = islice(value.items(), 100 if depth else 0)
            return {key: _shortened(item, depth - 1) for key, item in items}
        case list():
            return [_shortened(item, depth - 1) for item in value[:20]] if depth else []
    return value
