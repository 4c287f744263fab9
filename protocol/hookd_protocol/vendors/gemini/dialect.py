"""Gemini CLI's hook format."""

from contextlib import suppress
from functools import partial
from typing import Literal

from msgspec import Struct, field, structs

from hookd_protocol.model import tools
from hookd_protocol.model.conversation import Step
from hookd_protocol.model.events import Decision, Event
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import (
    BeforeAgentStart,
    Compact,
    Input,
    Notification,
    SessionEnd,
    SessionStart,
    Stop,
    ToolCall,
    ToolEvent,
    ToolResult,
)
from hookd_protocol.text import jsontext, matchers
from hookd_protocol.text.jsontext import FormatError, JsonObject
from hookd_protocol.vendors.dialect import (
    Dialect,
    Exit,
    name_for,
    now,
    read_exit,
    read_if_json,
    read_reply,
    texts,
    unread,
)
from hookd_protocol.vendors.gemini.tables import EVENTS, NOTIFICATIONS, TOOLBOX

_END_REASONS = ("exit", "clear", "logout", "prompt_input_exit")


class _Specific(Struct, rename="camel", frozen=True):
    additional_context: str | None = None
    tool_input: JsonObject | None = field(default=None, name="tool_input")
    # Gemini CLI ignores Claude Code's form of a deny. It is obeyed here, since a guard plainly meant it.
    permission_decision: str | None = None
    permission_decision_reason: str | None = None


class _Reply(Struct, rename="camel"):
    decision: Literal["allow", "approve", "ask", "deny", "block"] | None = None
    reason: str | None = None
    continue_: bool | None = None
    stop_reason: str | None = None
    system_message: str | None = None
    hook_specific_output: _Specific | None = None


def _tool_name(event: ToolEvent) -> str:
    return "mcp_{}_{}".format(*event.mcp) if event.mcp else TOOLBOX.names_for(event)[0]


def _trigger(event: Event) -> JsonObject:
    """Return the one field that says why a session starts, ends or is compressed."""
    match event:
        case SessionStart():
            return {"source": event.source if event.source in ("resume", "clear") else "startup"}
        case SessionEnd():
            return {"reason": event.reason if event.reason in _END_REASONS else "exit"}
        case Compact():
            return {"trigger": event.trigger}
        case Notification():
            own = (theirs for theirs, ours in NOTIFICATIONS.items() if ours == event.type)
            return {"notification_type": next(own, event.type)}
    return {}


def matches(hook: Hook, event: Event) -> bool:
    """Search for the matcher in a tool's name. For any other event, it must equal the trigger."""
    if isinstance(event, ToolEvent):
        return matchers.finds(hook.native_matcher, _tool_name(event))
    return all(hook.native_matcher in ("", "*", trigger) for trigger in _trigger(event).values())


def payload(event: Event, hook: Hook, workspace: str) -> JsonObject:
    common = {
        "session_id": event.session,
        "transcript_path": event.transcript or "",
        "cwd": event.cwd or workspace,
        "hook_event_name": name_for(event, EVENTS),
        "timestamp": now(),
    }
    match event:
        case Input() | BeforeAgentStart():
            return common | {"prompt": event.prompt}
        case ToolResult():
            text = tools.text_of(event.output)
            error = {"error": {"message": text}} if event.failed and event.tool != "Bash" else {}
            response = {"llmContent": text, "returnDisplay": text}
            return common | _call(event) | {"tool_response": response | error}
        case ToolCall():
            return common | _call(event)
        case Notification():
            return common | _trigger(event) | {"message": event.message, "details": {}}
        case Stop():
            turn = {"prompt": "", "prompt_response": event.reply, "stop_hook_active": event.round > 0}
            return common | turn
    return common | _trigger(event)


def _call(event: ToolEvent) -> JsonObject:
    name = _tool_name(event)
    call = {"tool_name": name, "tool_input": TOOLBOX.arguments_for(event, name)}
    if event.mcp:
        call["mcp_context"] = dict(zip(("server_name", "tool_name"), event.mcp, strict=True))
    return call


def decision(event: Event, exit: Exit) -> Decision:
    """Return what a hook meant. With nothing on stdout, stderr is the reply."""
    said = _read(event, exit if exit.stdout.strip() else exit._replace(stdout=exit.stderr))
    if isinstance(event, ToolResult) and said.verdict == "block":  # it hides the result behind the reason
        return structs.replace(said, verdict="pass", reason="", output=said.reason or "(blocked by a hook)")
    return said


def _read(event: Event, exit: Exit) -> Decision:
    """Read a reply. Any exit code but 0 and 1 blocks, if there is a reason."""
    interpret, text = partial(_interpret, event), exit.stdout.strip()
    if exit.code:
        # A shell's 126 and 127 mean that the hook never ran, which is a failure rather than a verdict.
        return read_exit(exit._replace(stderr=text), interpret, range(2, 126) if text else ())
    if text != exit.stderr.strip():
        return read_if_json(text, interpret, Decision(notices=[text]))
    with suppress(FormatError):  # stderr is also where hooks log
        return read_reply(text, interpret)
    return Decision()


def _interpret(event: Event, fields: JsonObject) -> Decision:
    reply = jsontext.convert(fields, _Reply)
    specific, halt = reply.hook_specific_output or _Specific(), reply.continue_ is False
    said = Decision(
        context=texts(specific.additional_context),
        halt=halt,
        notices=texts(reply.system_message, reply.stop_reason if halt else None),
    )
    if reply.decision in ("deny", "block") or specific.permission_decision == "deny":
        reason = reply.reason or specific.permission_decision_reason
        return structs.replace(said, verdict="block", reason=reason or "")
    if not isinstance(event, ToolCall):
        return said
    # Its "allow" only lets the call go on to the usual permission check.
    if reply.decision == "ask":
        said = structs.replace(said, verdict="ask", reason=reply.reason or "")
    if specific.tool_input is None:
        return said
    return structs.replace(said, input=event.input | TOOLBOX.rewritten(event, specific.tool_input))


def _transcript_row(step: Step) -> JsonObject:
    row = {"id": f"step-{step.number}", "timestamp": step.time}
    if step.kind in ("prompt", "feedback"):
        return row | {"type": "user", "content": [{"text": step.text}]}
    if step.kind == "reply":
        return row | {"type": "gemini", "content": step.text}
    if step.kind == "result":
        response = {"id": step.call, "response": {"error" if step.failed else "output": step.text}}
        return row | {"type": "user", "content": [{"functionResponse": response}]}
    call = _call(ToolCall(session=step.session, tool=step.tool, input=step.input))
    made = {"id": step.call, "name": call["tool_name"], "args": call["tool_input"]}
    return row | {"type": "gemini", "content": "", "toolCalls": [made]}


DIALECT = Dialect(
    payload,
    decision,
    folder_variables=("GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR"),
    session_variable="GEMINI_SESSION_ID",
    transcript_row=_transcript_row,
    matches=matches,
    unread=lambda reply: unread(reply, _Reply),
)
