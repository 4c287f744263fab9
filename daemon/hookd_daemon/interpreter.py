"""Answering an agent in its own format."""

import os
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field

import trio
from msgspec import structs

from hookd_daemon.bridge import Bridge, Caller
from hookd_daemon.bridge.briefing import implied_start
from hookd_daemon.bridge.sessions import MAX_SESSIONS
from hookd_daemon.neighbourhood import Neighbourhood
from hookd_protocol import agents, frames, jsontext
from hookd_protocol.agents import translate
from hookd_protocol.agents.base import Agent, Raw
from hookd_protocol.agents.translate import Judged
from hookd_protocol.disk import workspace
from hookd_protocol.disk.files import read_end
from hookd_protocol.events import (
    AnyEvent,
    Compact,
    Decision,
    Input,
    SessionEnd,
    SessionStart,
    ToolCall,
    ToolEvent,
    ToolResult,
)
from hookd_protocol.jsontext import FormatError, JsonObject

_HAVE_TWINS = ("cursor", "copilot")
_TWIN_WAIT = 10  # seconds after an answer in which the same event may still come by another entry


@dataclass(eq=False)
class _Arrival:
    identity: object
    entries: set[tuple[str, str]]
    answered: trio.Event = field(default_factory=trio.Event)
    decisions: list[Decision] | None = None
    expiry: float = float("inf")


@dataclass
class _Conversation:
    """What it takes to make up for the events that an agent leaves out, or repeats."""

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


class Interpreter:
    def __init__(self, bridge: Bridge, neighbourhood: Neighbourhood) -> None:
        self._neighbourhood = neighbourhood
        self._bridge = bridge
        self._arrivals: list[_Arrival] = []
        self._conversations: OrderedDict[str, _Conversation] = OrderedDict()

    async def answer(self, request: frames.AgentRequest, caller: Caller) -> str:
        payload = jsontext.load(request.payload, JsonObject)
        raw = Raw(agents.event_name(payload, request.name), payload, caller.inherited.env, read_end)
        agent = agents.sender(request.agent, raw)
        if request.cwd is not None:
            caller = self._placed(caller, agent, raw, request.cwd)
        events, caller = agent.events(raw), caller._replace(abilities=agent.abilities)
        if events and agent.name in _HAVE_TWINS:
            judged = await self._judge_once((request.agent, raw.name), events, caller)
        else:
            judged = await self._judge(events, caller)
        return translate.reply(agent, raw.name, judged)

    def _placed(self, caller: Caller, agent: Agent, raw: Raw, cwd: str) -> Caller:
        """What the Python client works out for itself. Raises FormatError for another daemon's event."""
        agents.require_name(raw)
        if not agent.entries:
            raise FormatError(f"{agent.name} does not run hookd-hook")
        warnings = self._neighbourhood.check(workspace.starting_folder(agent.folders(raw), cwd))
        return caller._replace(
            warnings=warnings, deadline=trio.current_time() + agents.patience(agent, raw.name)
        )

    def _conversation(self, session: str) -> _Conversation:
        self._conversations[session] = conversation = self._conversations.pop(session, _Conversation())
        if len(self._conversations) > MAX_SESSIONS:
            self._conversations.popitem(last=False)
        return conversation

    async def _judge(self, events: list[AnyEvent], caller: Caller) -> Judged:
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
            await self._bridge.handle(compact, caller)
        if isinstance(event, Compact | Input | SessionStart):
            conversation.lacks_briefing = isinstance(event, Compact) and abilities.compacts_mid_turn
        judged = await self._judge_each(events, caller)
        if conversation.lacks_briefing and all(_has_room_for_context(*pair) for pair in judged):
            conversation.lacks_briefing = False
            judged += await self._judge_each([implied_start(event, "compact")], _briefed_at_once(caller))
        return judged

    async def _judge_each(self, events: list[AnyEvent], caller: Caller) -> Judged:
        decisions: dict[int, Decision] = {}

        async def judge(number: int) -> None:
            decisions[number] = await self._bridge.handle(events[number], caller)

        if len(events) > 1 and isinstance(events[0], ToolEvent):  # the files of a patch
            async with trio.open_nursery() as nursery:
                for number in range(len(events)):
                    nursery.start_soon(judge, number)
        else:
            for number in range(len(events)):
                await judge(number)
                if decisions[number].verdict == "block":
                    break
        return [(events[number], decisions[number]) for number in sorted(decisions)]

    async def _judge_once(self, entry: tuple[str, str], events: list[AnyEvent], caller: Caller) -> Judged:
        """These agents run Claude Code's entry beside their own, so one event may arrive twice."""
        identity = _identity(events[0])
        self._arrivals = [arrival for arrival in self._arrivals if arrival.expiry > trio.current_time()]
        for twin in self._arrivals:
            if twin.identity == identity and entry not in twin.entries:
                twin.entries.add(entry)
                await twin.answered.wait()
                if twin.decisions is not None:
                    return [
                        (event, _repeated(event, said))
                        for event, said in zip(events, twin.decisions, strict=False)
                    ]
                break
        arrival = _Arrival(identity, {entry})
        self._arrivals = [
            *(earlier for earlier in self._arrivals[-63:] if earlier.identity != identity),
            arrival,
        ]
        try:
            judged = await self._judge(events, caller)
            arrival.decisions = [decision for _, decision in judged]
            return judged
        finally:
            arrival.expiry = trio.current_time() + _TWIN_WAIT
            arrival.answered.set()


def _briefed_at_once(caller: Caller) -> Caller:
    context_at = ("session_start", *caller.abilities.context_at)
    return caller._replace(abilities=structs.replace(caller.abilities, context_at=context_at))


def _has_room_for_context(event: AnyEvent, decision: Decision) -> bool:
    """Context may be lost with a result that has failed, or that a hook has refused or replaced."""
    is_untouched = decision.verdict == "pass" and decision.output is None and not decision.halt
    return isinstance(event, ToolResult) and not event.failed and is_untouched


def _identity(event: AnyEvent) -> object:
    if isinstance(event, ToolEvent):
        # Cursor's beforeShellExecution has no id, and none of a call's arguments but the command.
        assert event.native
        what = event.input.get("command") if event.tool == "Bash" else event.native.input
        return event.name, event.session, event.tool, what
    return structs.replace(event, native=None, transcript=None)


def _repeated(event: AnyEvent, decision: Decision) -> Decision:
    """A refusal is safe to give twice. Context, or a second "keep working", would be delivered twice."""
    if isinstance(event, ToolCall) or event.name == "input":
        return Decision(verdict=decision.verdict, reason=decision.reason, input=decision.input)
    return Decision()
