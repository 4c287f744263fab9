"""Cursor's hook format, from its documentation and others' captures."""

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
    SessionEnd,
    SessionStart,
    Stop,
    ToolCall,
    ToolEvent,
    ToolResult,
)
from hookd_protocol.text import jsontext, matchers
from hookd_protocol.text.jsontext import JsonObject
from hookd_protocol.vendors.cursor.tables import EVENTS, SPECIFIC, TOOLBOX
from hookd_protocol.vendors.dialect import (
    Dialect,
    Exit,
    name_for,
    read_exit,
    read_if_json,
    read_reply,
    texts,
    unread,
)

_STATUS = {"cancelled": "aborted", "error": "error"}
_SUBAGENT_TYPE = "generalPurpose"


class _Reply(Struct):
    permission: Literal["allow", "deny", "ask"] | None = None
    decision: str | None = None  # an older form of `permission`, with `reason`
    reason: str | None = None
    continue_: bool | None = field(default=None, name="continue")
    user_message: str | None = None
    agent_message: str | None = None
    userMessage: str | None = None  # the first release spelt these two so
    agentMessage: str | None = None
    updated_input: JsonObject | None = None
    additional_context: str | None = None
    updated_mcp_tool_output: object = None
    followup_message: str | None = None


def _is_failure(event: Event) -> bool:
    """Return whether Cursor would call this a failure. A shell command's error is none."""
    return isinstance(event, ToolResult) and event.failed and event.tool != "Bash"


def _event_name(hook: Hook, event: Event) -> str:
    return hook.native_event or ("postToolUseFailure" if _is_failure(event) else name_for(event, EVENTS))


def _tool_name(event: ToolEvent) -> str:
    if event.mcp:
        return f"MCP:{event.mcp[1]}"
    return "Write" if event.tool == "Edit" else TOOLBOX.names_for(event)[0]


def matches(hook: Hook, event: Event) -> bool:
    """Search for the matcher in a shell event's command, and in any other tool event's tool."""
    name = _event_name(hook, event)
    if not isinstance(event, ToolEvent):
        return not event.subagent or matchers.finds(hook.native_matcher, _SUBAGENT_TYPE)
    if name in SPECIFIC and not matchers.matches(SPECIFIC[name][1], event.tool):
        return False
    if isinstance(event, ToolResult) and (name == "postToolUseFailure") != _is_failure(event):
        return False
    subject = str(event.input.get("command", "")) if "Shell" in name else _tool_name(event)
    return matchers.finds(hook.native_matcher, subject)


def payload(event: Event, hook: Hook, workspace: str) -> JsonObject:
    name = _event_name(hook, event)
    common = {
        "conversation_id": event.session,
        "generation_id": event.session,
        "session_id": event.session,
        "model": "",
        "cursor_version": "",
        "workspace_roots": [workspace],
        "user_email": None,
        "transcript_path": event.transcript,
    }
    if event.agent == "cursor":
        common |= {key: event.sent[key] for key in common if key in event.sent}
    common["hook_event_name"] = name
    if isinstance(event, ToolEvent):
        return common | _tool_fields(name, event, event.cwd or workspace)
    return common | _fields(name, event)


def _fields(name: str, event: Event) -> JsonObject:
    subagent = {"subagent_id": event.subagent, "subagent_type": _SUBAGENT_TYPE} if event.subagent else {}
    match event:
        case Input() | BeforeAgentStart():
            return {"prompt": event.prompt, "attachments": []}
        case Stop() if name == "afterAgentResponse":
            return {"text": event.reply}
        case Stop():
            return subagent | {"status": _STATUS.get(event.cause, "completed"), "loop_count": event.round}
        case SessionStart():
            return subagent or {"is_background_agent": False, "composer_mode": "agent"}
        case Compact():
            return {"trigger": event.trigger}
        case SessionEnd():
            return {"reason": "completed", "duration_ms": 0, "is_background_agent": False}
    return {}


def _tool_fields(name: str, event: ToolEvent, cwd: str) -> JsonObject:
    given, result = event.input, event.output if isinstance(event, ToolResult) else None
    text = tools.text_of(result)
    if "Shell" in name:
        shell = {"command": given.get("command", ""), "cwd": cwd, "sandbox": False}
        return shell | ({"output": text, "duration": 0} if isinstance(event, ToolResult) else {})
    if "MCP" in name and event.mcp:
        call: JsonObject = {
            "tool_name": event.mcp[1],
            "tool_input": jsontext.dump(given),
            "command": event.mcp[0],
        }
        if isinstance(event, ToolResult):
            call |= {"result_json": jsontext.dump(result), "duration": 0}
        return call
    if name == "beforeReadFile":
        return {"file_path": given.get("file_path"), "content": given.get("content", ""), "attachments": []}
    new = given.get("new_string", given.get("content", ""))
    if name == "afterFileEdit":
        edits = given.get("edits") or [{"old_string": given.get("old_string", ""), "new_string": new}]
        return {"file_path": given.get("file_path"), "edits": edits}
    # An edit counts as a Write, whose guards look for the new text in `content`.
    arguments = given | {"content": new} if event.tool == "Edit" else given
    call = {
        "tool_name": _tool_name(event),
        "tool_input": arguments,
        "tool_use_id": event.call or "",
        "cwd": cwd,
    }
    if not isinstance(event, ToolResult):
        return call
    if _is_failure(event):
        return call | {"error_message": text, "failure_type": "error", "duration": 0, "is_interrupt": False}
    output = {"output": text, "exitCode": int(event.failed)} if event.tool == "Bash" else result
    return call | {"tool_output": jsontext.dump(output), "duration": 0}


def _asks_permission(event: Event) -> bool:
    return isinstance(event, ToolCall | Input)


def decision(event: Event, exit: Exit) -> Decision:
    interpret = partial(_interpret, event)
    if exit.code:
        return read_exit(exit, interpret, (2,) if _asks_permission(event) else ())
    if _asks_permission(event):
        return read_reply(exit.stdout, interpret)
    return read_if_json(exit.stdout, interpret, Decision())


def _interpret(event: Event, fields: JsonObject) -> Decision:
    reply = jsontext.convert(fields, _Reply)
    for_user = texts(reply.user_message or reply.userMessage)
    reason = reply.agent_message or reply.agentMessage or reply.reason or "".join(for_user)
    said = Decision(context=texts(reply.additional_context))
    match event:
        case ToolCall() if "deny" in (reply.permission, reply.decision) or reply.continue_ is False:
            notices = [text for text in for_user if text != reason]
            return Decision(verdict="block", reason=reason, notices=notices)
        case ToolCall():
            # Its guards print "allow" for every call that they have nothing against, so that is only a pass.
            rewrite = reply.updated_input and TOOLBOX.rewritten(event, reply.updated_input)
            said = structs.replace(said, input=_as_edit(event, rewrite))
            return structs.replace(said, verdict="ask", reason=reason) if reply.permission == "ask" else said
        case Input() if reply.continue_ is False:
            return Decision(verdict="block", reason=reason)
        case ToolResult() if event.mcp and reply.updated_mcp_tool_output is not None:
            return structs.replace(said, output=tools.text_of(reply.updated_mcp_tool_output))
        case Stop() if texts(reply.followup_message):
            return Decision(verdict="block", reason=reply.followup_message or "")
        case Compact():
            return Decision(notices=for_user)
    return said


def _as_edit(event: ToolCall, rewrite: JsonObject | None) -> JsonObject | None:
    """Turn the `content` of an edit that was shown as a Write back into its new text."""
    if not rewrite or event.tool != "Edit":
        return rewrite or None
    edit = event.input | {key: value for key, value in rewrite.items() if key != "content"}
    return edit | ({"new_string": rewrite["content"]} if "content" in rewrite else {})


def _transcript_row(step: Step) -> JsonObject:
    role = "assistant" if step.kind in ("call", "reply") else "user"
    call = {"type": "tool_use", "name": step.tool, "input": step.input}
    block = call if step.kind == "call" else {"type": "text", "text": step.text}
    return {"role": role, "message": {"content": [block]}}


DIALECT = Dialect(
    payload,
    decision,
    folder_variables=("CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"),
    hears_unfinished_turns=True,
    transcript_row=_transcript_row,
    matches=matches,
    unread=lambda reply: unread(reply, _Reply),
    takes_native=lambda hook, event: event.sent.get("hook_event_name") == _event_name(hook, event),
    # A reply that cannot be read refuses the call, and a crash or a timeout does not.
    fails_closed=lambda event, exit: isinstance(event, ToolCall) and exit.code == 0,
    content_events=("beforeReadFile",),
)
