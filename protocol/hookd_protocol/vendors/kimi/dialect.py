"""Kimi Code's hook format."""

from hookd_protocol.model.events import Decision, Event
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import BeforeAgentStart, Input, Stop, ToolCall, ToolResult
from hookd_protocol.model.tools import text_of
from hookd_protocol.text import matchers
from hookd_protocol.text.jsontext import JsonObject
from hookd_protocol.vendors.calls import object_in
from hookd_protocol.vendors.claude import variant
from hookd_protocol.vendors.dialect import Exit, read_exit, read_if_json, texts
from hookd_protocol.vendors.kimi.agent import TOOLBOX

_RENAMED = {"tool_use_id": "tool_call_id", "agent_type": "agent_name", "last_assistant_message": "response"}


def _respell(event: Event, fields: JsonObject, workspace: str) -> JsonObject:
    fields = {_RENAMED.get(key, key): value for key, value in fields.items() if key != "tool_response"}
    if isinstance(event, Input | BeforeAgentStart):
        fields["prompt"] = [{"type": "text", "text": event.prompt}]
        fields["is_steer"] = isinstance(event, Input) and event.mid_run
    if isinstance(event, ToolResult):
        error = {"code": "internal", "message": text_of(event.output), "retryable": False}
        fields |= {"error": error} if event.failed else {"tool_output": text_of(event.output)}
    return fields | {"client_type": "kimi_code_cli"}


def _interpret(reply: JsonObject) -> Decision:
    specific = object_in(reply.get("hookSpecificOutput"))
    if specific.get("permissionDecision") == "deny":
        return Decision(verdict="block", reason=text_of(specific.get("permissionDecisionReason")))
    return Decision(context=texts(text_of(reply.get("message", specific.get("message")))))


def _read(event: Event, exit: Exit) -> Decision:
    """Read a reply. Only a call, a prompt and a stop can be blocked, and only a prompt takes context."""
    plain = Decision(context=texts(exit.stdout.strip()))
    said = read_exit(exit, _interpret) if exit.code else read_if_json(exit.stdout, _interpret, plain)
    if isinstance(event, ToolCall | Stop):
        return Decision(verdict=said.verdict, reason=said.reason)
    return said if isinstance(event, Input | BeforeAgentStart) else Decision()


def _matches(hook: Hook, event: Event) -> bool:
    if isinstance(event, Input | BeforeAgentStart):
        return matchers.finds(hook.native_matcher, event.prompt)
    return _VARIANT.matches(hook, event)


_VARIANT = variant.dialect(TOOLBOX, _respell, _read)
DIALECT = _VARIANT._replace(matches=_matches, transcript_row=None, unread=lambda reply: {})
