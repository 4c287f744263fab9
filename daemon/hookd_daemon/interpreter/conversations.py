"""Making up for the events that an agent leaves out, or repeats."""

import os
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from msgspec import structs

from hookd_daemon.bridge import Caller
from hookd_daemon.bridge.briefing import implied_start
from hookd_daemon.bridge.sessions import MAX_SESSIONS
from hookd_protocol.agents.translate import Judged
from hookd_protocol.events import (
    AnyEvent,
    Compact,
    Decision,
    Input,
    SessionEnd,
    SessionStart,
    ToolResult,
)


@dataclass
class _Conversation:
    has_ended: bool = False
    lacks_briefing: bool = False
    searched: int | None = None  # bytes of its transcript

    def was_compacted(self, event: AnyEvent, mark: bytes) -> bool:
        """Whether the transcript has gained the mark since the last event."""
        start, self.searched = self.searched, None
        # A compaction that was announced leaves the mark too, and a resumed session brings old ones.
        if not (mark and event.transcript) or isinstance(event, Compact | SessionStart):
            return False
        with suppress(OSError, ValueError):
            if os.path.isfile(event.transcript):
                self.searched = os.path.getsize(event.transcript)
                with open(event.transcript, "rb") as file:
                    return start is not None and mark in file.read(max(0, self.searched - file.seek(start)))
        return False


class Conversations:
    def __init__(self, judge_each: Callable[[list[AnyEvent], Caller], Awaitable[Judged]]) -> None:
        self._judge_each = judge_each
        self._by_session: OrderedDict[str, _Conversation] = OrderedDict()

    def _conversation(self, session: str) -> _Conversation:
        self._by_session[session] = conversation = self._by_session.pop(session, _Conversation())
        if len(self._by_session) > MAX_SESSIONS:
            self._by_session.popitem(last=False)
        return conversation

    async def judge(self, events: list[AnyEvent], caller: Caller) -> Judged:
        if not events:
            return []
        event, abilities = events[0], caller.abilities
        if event.subagent:  # context that was left to wait would go to its parent
            return await self._judge_each(events, _briefed_at_once(caller))
        conversation = self._conversation(event.session)
        had_ended, conversation.has_ended = conversation.has_ended, isinstance(event, SessionEnd)
        if abilities.ends_twice and had_ended and conversation.has_ended:
            return []
        if conversation.was_compacted(event, abilities.compaction_mark):
            conversation.lacks_briefing = True
            compact = Compact(
                session=event.session, cwd=event.cwd, agent=event.agent, transcript=event.transcript
            )
            await self._judge_each([compact], caller)
        if isinstance(event, Compact | Input | SessionStart):
            conversation.lacks_briefing = isinstance(event, Compact) and abilities.compacts_mid_turn
        judged = await self._judge_each(events, caller)
        if conversation.lacks_briefing and all(_has_room_for_context(*pair) for pair in judged):
            conversation.lacks_briefing = False
            judged += await self._judge_each([implied_start(event, "compact")], _briefed_at_once(caller))
        return judged


def _briefed_at_once(caller: Caller) -> Caller:
    context_at = ("session_start", *caller.abilities.context_at)
    return caller._replace(abilities=structs.replace(caller.abilities, context_at=context_at))


def _has_room_for_context(event: AnyEvent, decision: Decision) -> bool:
    """Context may be lost with a result that has failed, or that a hook has refused or replaced."""
    is_untouched = decision.verdict == "pass" and decision.output is None and not decision.halt
    return isinstance(event, ToolResult) and not event.failed and is_untouched
