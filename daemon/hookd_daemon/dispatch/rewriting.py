"""Hooks' rewrites of a call's input or of its output: which one counts, and the event that results."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from hookd_daemon.runner.outcome import Outcome
from hookd_protocol.model.events import Event
from hookd_protocol.model.kinds import ToolEvent, kind_named, kind_of
from hookd_protocol.vendors import AGENTS


def offers(event: Event, outcomes: Sequence[Outcome]) -> list[tuple[str, Any]]:
    """Return each hook's name and rewrite, in order, without those that a later hook has built on."""
    if not (field := kind_named(kind_of(event)).rewrites):
        return []
    made = [(one, value) for one in outcomes if (value := getattr(one.decision, field)) is not None]
    built_on = [one.seen for one, value in made if value != one.seen]
    made.sort(key=lambda pair: pair[0].seen is None)  # one that has built on another's rewrite comes first
    original = getattr(event, field)
    return [(one.hook.name, value) for one, value in made if value != original and value not in built_on]


def latest(event: Event, outcomes: Sequence[Outcome]) -> Any:
    """Return the rewrite that a hook after these is to see, or None."""
    values = [*(value for _, value in offers(event, outcomes)), *(one.seen for one in outcomes)]
    return next((value for value in values if value is not None), None)


def applied(event: Event, rewrite: Any) -> Event:
    """Return the event with a rewrite in it, also in the agent's own payload where that is possible."""
    if rewrite is None or not isinstance(event, ToolEvent):
        return event
    field, native = str(kind_named(kind_of(event)).rewrites), None
    if field == "input" and event.native and event.agent in AGENTS:
        old, new = event.native.input, AGENTS[event.agent].native_input([(event, rewrite)])
        if new is not None and old in event.native.payload.values():
            payload = {key: new if value == old else value for key, value in event.native.payload.items()}
            native = structs.replace(event.native, payload=payload, input=new)
    return structs.replace(event, native=native, **{field: rewrite})
