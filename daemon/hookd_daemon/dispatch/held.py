"""Context that waits for a tool call's result."""

import hashlib
import json
from collections import deque
from typing import NamedTuple

from hookd_protocol.model.kinds import ToolCall, ToolEvent, ToolResult
from hookd_protocol.text.jsontext import JsonObject

_LIMIT = 256  # calls that end with no result never collect theirs


class _Entry(NamedTuple):
    keys: tuple[str, ...]
    texts: list[str]


class HeldContext:
    def __init__(self) -> None:
        self._entries: deque[_Entry] = deque(maxlen=_LIMIT)
        self._top_of: dict[str, str] = {}

    def hold(self, call: ToolCall, texts: list[str], rewrite: JsonObject | None = None) -> None:
        if call.parent:
            self.hold_for_parent(call, texts)
            return
        if call.call:
            self._take(call.call)  # an earlier call of that id ended with no result
        # With no ids, a call with nothing to hold still takes its place behind an identical one.
        if texts or (self._entries and not call.call):
            inputs = [call.input] if rewrite is None else [call.input, rewrite]
            self._entries.append(_Entry(tuple(_key(call, given) for given in inputs), list(texts)))

    def hold_for_parent(self, nested: ToolEvent, texts: list[str]) -> None:
        """Hold a nested call's context for the outermost call, whose result alone reaches the model."""
        assert nested.parent
        top = self._top_of.get(nested.parent, nested.parent)
        if isinstance(nested, ToolCall) and nested.call and len(self._top_of) < _LIMIT:
            self._top_of[nested.call] = top
        elif nested.call:
            self._top_of.pop(nested.call, None)
        if entry := self._find(top):
            entry.texts[:] = dict.fromkeys([*entry.texts, *texts])
        elif texts:
            self._entries.append(_Entry((top,), list(texts)))

    def release(self, result: ToolResult) -> list[str]:
        return self._take(_key(result, result.input)) if self._entries else []

    def _find(self, key: str) -> _Entry | None:
        return next((entry for entry in self._entries if key in entry.keys), None)

    def _take(self, key: str) -> list[str]:
        if (entry := self._find(key)) is None:
            return []
        self._entries.remove(entry)
        return entry.texts


def _key(event: ToolEvent, tool_input: JsonObject) -> str:
    if event.call:
        return event.call
    return hashlib.sha256(json.dumps([event.tool, tool_input], sort_keys=True).encode()).hexdigest()
