"""A transcript in a hook's own format, for a hook that runs under some other agent.

It holds what the daemon has seen of the session. The files last no longer than a turn.
"""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from hookd_daemon.scratch import Folder
from hookd_protocol import jsontext, tools
from hookd_protocol.conversation import Step
from hookd_protocol.dialects import DIALECTS
from hookd_protocol.events import Event, ToolResult
from hookd_protocol.hook import Hook

_MAX_STEPS = 200
_MAX_TOOL_TEXT = 2000  # characters of each argument and result; prompts and replies are kept whole


class Transcript:
    def __init__(self, session: str, folder: Folder) -> None:
        self._session = session
        self._folder = folder
        self.steps: deque[Step] = deque(maxlen=_MAX_STEPS)
        self._count = 0
        self._files: dict[str, tuple[Path, int]] = {}  # by dialect, with the number of steps written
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

    @contextmanager
    def for_hook(self, hook: Hook, event: Event) -> Iterator[str | None]:
        """The path to give this hook. The file is there until the block ends."""
        path = event.transcript
        is_own = event.agent == hook.dialect or (event.agent is None and path is not None)
        if not is_own and DIALECTS[hook.dialect].TRAITS.transcript_row:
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
        path, written = self._files.get(dialect) or (self._folder.new_file(), 0)
        self._files[dialect] = path, written
        if written < self._count:
            row = DIALECTS[dialect].TRAITS.transcript_row
            assert row
            with path.open("a", encoding="utf-8") as file:
                file.writelines(
                    jsontext.dump(row(step)) + "\n" for step in self.steps if step.number >= written
                )
            self._files[dialect] = path, self._count
        return path

    def remove_files(self) -> None:
        self._remove_when_read = self._readers > 0
        while self._files and not self._readers:
            with suppress(OSError):
                self._files.popitem()[1][0].unlink()

    def close(self) -> None:
        self._closed = True
        self.remove_files()


def _shortened(value: Any, depth: int = 4) -> Any:
    match value:
        case str():
            return value[:_MAX_TOOL_TEXT]
        case dict():
            return {key: _shortened(item, depth - 1) for key, item in value.items()} if depth else {}
        case list():
            return [_shortened(item, depth - 1) for item in value[:20]] if depth else []
    return value
