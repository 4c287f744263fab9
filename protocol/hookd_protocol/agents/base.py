"""What an agent is."""

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct

from hookd_protocol.events import EVENT_NAMES, AnyEvent, Decision
from hookd_protocol.jsontext import JsonObject


class Abilities(Struct, frozen=True, kw_only=True):
    """What an agent's replies can carry. The defaults suit a client that reads Decisions."""

    context_at: tuple[str, ...] = ("before_agent_start", "tool_result", "stop")
    notices_at: tuple[str, ...] = EVENT_NAMES
    warns_model: bool = False  # tell the model too, on the first turn, that hooks are off


class Agent(Protocol):
    ABILITIES: Abilities

    def events(self, name: str | None, payload: JsonObject, env: Mapping[str, str]) -> list[AnyEvent]:
        """The events that one payload stands for. Raises FormatError."""

    def reply(self, judged: list[tuple[AnyEvent, Decision]]) -> JsonObject | None:
        """The answer to those events, in the agent's format."""
