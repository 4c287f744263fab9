"""The formats that hook scripts speak. A new one is a module here and a line in the table."""

from collections.abc import Mapping

from hookd_protocol.dialects import antigravity, claude, codex, gortex, hookd
from hookd_protocol.dialects.base import Dialect
from hookd_protocol.events import Event
from hookd_protocol.hook import Hook
from hookd_protocol.jsontext import JsonObject

DIALECTS: Mapping[str, Dialect] = {
    "claude": claude,
    "codex": codex,
    "antigravity": antigravity,
    "gortex": gortex,
    "hookd": hookd,
}


def payload_for(hook: Hook, event: Event, workspace: str) -> JsonObject:
    """Under the agent that it was written for, a hook gets that agent's own payload, with every field."""
    if event.native and event.agent == hook.dialect:
        return event.native.payload
    return DIALECTS[hook.dialect].payload(event, hook, workspace)
