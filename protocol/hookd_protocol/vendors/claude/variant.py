"""The dialect of an agent that has Claude Code's events and replies, but its own names for tools."""

from collections.abc import Callable

from msgspec import structs

from hookd_protocol.model.events import Decision, Event
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import ToolEvent
from hookd_protocol.text import matchers
from hookd_protocol.text.hookfiles import Handler
from hookd_protocol.text.jsontext import JsonObject
from hookd_protocol.vendors import formats
from hookd_protocol.vendors.calls import Toolbox
from hookd_protocol.vendors.claude import dialect as claude
from hookd_protocol.vendors.dialect import Dialect, Exit


def dialect(
    toolbox: Toolbox,
    respell: Callable[[Event, JsonObject, str], JsonObject],
    read: Callable[[Event, Exit], Decision] = claude.decision,
    mcp_name: str = "mcp__{}__{}",
) -> Dialect:
    """Build such a dialect. `respell` turns Claude Code's payload into the agent's."""

    def name_of(event: ToolEvent) -> str:
        return mcp_name.format(*event.mcp) if event.mcp else toolbox.names_for(event)[0]

    def payload(event: Event, hook: Hook, workspace: str) -> JsonObject:
        fields = claude.payload(event, hook, workspace)
        if isinstance(event, ToolEvent):
            name = name_of(event)
            fields |= {"tool_name": name, "tool_input": toolbox.arguments_for(event, name)}
        return respell(event, fields, workspace)

    def decision(event: Event, exit: Exit) -> Decision:
        said = read(event, exit)
        if isinstance(event, ToolEvent) and said.input is not None:
            return structs.replace(said, input=toolbox.rewritten(event, said.input))
        return said

    def matches(hook: Hook, event: Event) -> bool:
        """Search for the matcher in the agent's own name for a tool, and in Claude Code's."""
        if isinstance(event, ToolEvent):
            return any(matchers.finds(hook.native_matcher, name) for name in (name_of(event), event.tool))
        return claude.matches(hook, event)

    row, unread = claude.DIALECT.transcript_row, claude.DIALECT.unread
    return Dialect(payload, decision, transcript_row=row, matches=matches, unread=unread)


def matcher(handler: Handler) -> str | None:
    """Return a handler's `native_matcher`. Those for a prompt and for a stop ignore theirs."""
    return None if handler.event in ("UserPromptSubmit", "Stop") else formats.matcher(handler) or None


def result_keys(event_name: str) -> JsonObject:
    """Return the [[hook]] key that tells a hook for failed calls from one for the others."""
    return {"failed": event_name == "PostToolUseFailure"} if event_name.startswith("PostToolUse") else {}
