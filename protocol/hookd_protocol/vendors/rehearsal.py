"""Playing an agent's part for `hookd test`: writing its payload for an event, and reading its reply.

An agent's dialect is its own format seen from a hook's side, so the dialect does both.
"""

from collections.abc import Mapping

from msgspec import structs

from hookd_protocol.model.events import Decision
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import AnyEvent, Stop, kind_of
from hookd_protocol.vendors import AGENTS, DIALECTS, ENTRIES, translate
from hookd_protocol.vendors.agent import Raw
from hookd_protocol.vendors.dialect import Exit
from hookd_protocol.vendors.fallbacks import fit


class Rehearsal:
    """An agent that loads a plugin sends hookd's own events, so only its limits apply."""

    def __init__(self, agent: str, event: AnyEvent, env: Mapping[str, str]) -> None:
        self._agent, self._event = AGENTS[agent], event
        self._name = next((name for name, kind in ENTRIES[agent].items() if kind == kind_of(event)), "")
        self.events: list[AnyEvent] = [structs.replace(event, agent=agent)]
        if self._name:
            hook = Hook(on=(kind_of(event),), dialect=agent, native_event=self._name)
            payload = DIALECTS[agent].payload(event, hook, event.cwd or "")
            translated = translate.events(self._agent, Raw(self._name, payload, env))
            # Where a stop's payload has no reply, the daemon would find it in the agent's transcript.
            found = {"reply": event.reply} if isinstance(event, Stop) else {}
            same = [structs.replace(one, **found) for one in translated if one.name == event.name]
            self.events = same or self.events

    def as_understood(self, decisions: list[Decision]) -> Decision:
        """Return what the agent would take the reply to these decisions to mean."""
        pairs = zip(self.events, decisions, strict=True)
        judged = [(event, fit(decision, event, self._agent.abilities)) for event, decision in pairs]
        if not self._name:
            return judged[0][1]
        refusal = translate.refusal(self._agent, judged)
        reply = translate.reply(self._agent, self._name, judged)
        exit = Exit(0, reply, "") if refusal is None else Exit(2, reply, refusal)
        return DIALECTS[self._agent.name].decision(self._event, exit)
