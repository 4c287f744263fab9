"""Making up for the events that an agent leaves out, or repeats."""

import os
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import trio
from msgspec import structs

from hookd_daemon import offload
from hookd_daemon.dispatch import Caller
from hookd_daemon.dispatch.briefing import implied_start
from hookd_daemon.dispatch.sessions import MAX_SESSIONS
from hookd_protocol.model.events import Decision, paragraphs
from hookd_protocol.model.kinds import (
    AnyEvent,
    BeforeAgentStart,
    Compact,
    Input,
    SessionEnd,
    SessionStart,
    Stop,
    ToolCall,
    ToolResult,
)
from hookd_protocol.text.jsontext import well_formed
from hookd_protocol.vendors.agent import Abilities
from hookd_protocol.vendors.translate import Judged

_PIECE = 1024 * 1024  # bytes of a transcript that are searched at a time
_FILES_AT_ONCE = 64  # of a patch


@dataclass
class _Conversation:
    has_ended: bool = False
    lacks_briefing: bool = False
    searched: int | None = None  # bytes of its transcript
    prompt_prefix: str = ""  # the briefing, as the agent may put it in front of the next prompt
    has_begun: bool = False
    blocked: deque[str | None] = field(default_factory=lambda: deque(maxlen=64))  # the ids of calls
    awaited_subagents: int = 0
    last_is_awaited: bool = True  # whether the last subagent that was asked for runs in the foreground

    def is_repeat(self, event: AnyEvent, abilities: Abilities) -> bool:
        """Note an event, and return whether it only looks like one that hooks should hear of."""
        match event:
            case ToolCall(tool="Agent"):
                self.last_is_awaited = not event.input.get("run_in_background")
            case ToolResult(failed=True):
                return abilities.reports_blocked_calls and event.call in self.blocked
            case SessionStart() if event.subagent:
                self.awaited_subagents += self.last_is_awaited
            case SessionStart(source="startup"):  # the prompt has run its hooks
                return abilities.starts_late and self.has_begun
            case Stop() if event.subagent:
                self.awaited_subagents = max(self.awaited_subagents - 1, 0)
            case Stop():
                return abilities.stops_look_alike and self.awaited_subagents > 0
            case Input(mid_run=False):
                self.has_begun, self.awaited_subagents = True, 0
        return False

    async def was_compacted(self, event: AnyEvent, mark: bytes) -> bool:
        """Return whether the transcript has gained the mark since the last event."""
        start, self.searched = self.searched, None
        # A compaction that was announced leaves the mark too, and a resumed session brings old ones.
        if not (mark and event.transcript) or isinstance(event, Compact | SessionStart):
            return False
        with suppress(OSError, ValueError):
            if os.path.isfile(event.transcript):
                self.searched = end = os.path.getsize(event.transcript)
                if start is not None:
                    search = partial(_holds, event.transcript, mark, start, end)
                    return await offload.if_large(end - start, search)
        return False

    def as_typed(self, events: list[AnyEvent]) -> list[AnyEvent]:
        """Return a prompt's events without hookd's own briefing. Text that only looks like one stays."""
        prefix, self.prompt_prefix = self.prompt_prefix, ""
        return [
            structs.replace(event, prompt=event.prompt.removeprefix(prefix))
            if isinstance(event, Input | BeforeAgentStart)
            else event
            for event in events
        ]


def _holds(path: str, mark: bytes, start: int, end: int) -> bool:
    with open(path, "rb") as file:
        pieces = (file.read(min(_PIECE + len(mark), end - file.seek(at))) for at in range(start, end, _PIECE))
        return any(mark in piece for piece in pieces)


class QuirkTracker:
    def __init__(self, judge_each: Callable[[list[AnyEvent], Caller], Awaitable[Judged]]) -> None:
        self._judge_each = judge_each
        self._by_session: OrderedDict[str, _Conversation] = OrderedDict()

    def _conversation(self, session: str) -> _Conversation:
        self._by_session[session] = conversation = self._by_session.pop(session, _Conversation())
        if len(self._by_session) > MAX_SESSIONS:
            self._by_session.popitem(last=False)
        return conversation

    async def _judge_in_batches(self, events: list[AnyEvent], caller: Caller) -> Judged:
        """Judge a few events at a time, so that a huge patch does not hold up other clients."""
        judged = await self._judge_each(events[:_FILES_AT_ONCE], caller)
        for start in range(_FILES_AT_ONCE, len(events), _FILES_AT_ONCE):
            await trio.lowlevel.checkpoint()
            judged += await self._judge_each(events[start : start + _FILES_AT_ONCE], caller)
        return judged

    async def judge(self, events: list[AnyEvent], caller: Caller) -> Judged:
        if not events:
            return []
        event, abilities = events[0], caller.abilities
        conversation = self._conversation(event.session)
        if conversation.is_repeat(event, abilities):
            return []
        if event.subagent:  # context that was left to wait would go to its parent
            return await self._judge_in_batches(events, _briefed_at_once(caller))
        had_ended, conversation.has_ended = conversation.has_ended, isinstance(event, SessionEnd)
        if abilities.ends_twice and had_ended and conversation.has_ended:
            return []
        if await conversation.was_compacted(event, abilities.compaction_mark):
            conversation.lacks_briefing = True
            compact = Compact(
                session=event.session, cwd=event.cwd, agent=event.agent, transcript=event.transcript
            )
            await self._judge_each([compact], caller)
        if isinstance(event, Compact | Input | SessionStart):
            conversation.lacks_briefing = isinstance(event, Compact) and abilities.compacts_mid_turn
        if isinstance(event, Input):
            events = conversation.as_typed(events)
        judged = await self._judge_in_batches(events, caller)
        if isinstance(event, ToolCall) and event.call and judged[0][1].verdict == "block":
            conversation.blocked.append(event.call)
        if isinstance(event, SessionStart) and abilities.briefing_in_prompt:
            context = well_formed(paragraphs(*dict.fromkeys(judged[0][1].context)))
            conversation.prompt_prefix = context and abilities.briefing_in_prompt(context)
        if conversation.lacks_briefing and all(_has_room_for_context(*pair) for pair in judged):
            conversation.lacks_briefing = False
            judged += await self._judge_each([implied_start(event, "compact")], _briefed_at_once(caller))
        return judged


def _briefed_at_once(caller: Caller) -> Caller:
    context_at = ("session_start", *caller.abilities.context_at)
    return caller._replace(abilities=structs.replace(caller.abilities, context_at=context_at))


def _has_room_for_context(event: AnyEvent, decision: Decision) -> bool:
    """Return whether context is sure to arrive. A failed, refused or replaced result may lose it."""
    is_untouched = decision.verdict == "pass" and decision.output is None and not decision.halt
    return isinstance(event, ToolResult) and not event.failed and is_untouched
