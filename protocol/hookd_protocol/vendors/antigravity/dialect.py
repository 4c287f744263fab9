"""The hook format of Google Antigravity's `agy`."""

import os.path
from functools import partial
from typing import Literal

from msgspec import Struct

from hookd_protocol.model import tools
from hookd_protocol.model.conversation import Step
from hookd_protocol.model.events import Decision, Event, Verdict
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import BeforeAgentStart, Input, Stop, ToolCall, ToolEvent, ToolResult
from hookd_protocol.model.vocabulary import Tool
from hookd_protocol.text import jsontext, matchers
from hookd_protocol.text.jsontext import JsonObject
from hookd_protocol.vendors.calls import Toolbox
from hookd_protocol.vendors.dialect import Dialect, Exit, name_for, read_reply, require_success, texts

# For each canonical tool, the name that agy 1.5 uses comes first, and then those in its documentation.
TOOLS = {
    "run_command": Tool("Bash", {"CommandLine": "command"}),
    "read_file": Tool("Read", {"Path": "file_path"}),
    "view_file": Tool("Read", {"AbsolutePath": "file_path"}),
    "write_file": Tool("Write", {"Path": "file_path", "Content": "content"}),
    "write_to_file": Tool("Write", {"TargetFile": "file_path", "CodeContent": "content"}),
    "edit_file": Tool("Edit", {"Path": "file_path", "Target": "old_string", "Replacement": "new_string"}),
    "replace_file_content": Tool(
        "Edit", {"TargetFile": "file_path", "TargetContent": "old_string", "ReplacementContent": "new_string"}
    ),
    "multi_replace_file_content": Tool("Edit", {"TargetFile": "file_path"}),
    "grep_search": Tool("Grep", {"Query": "pattern", "SearchPath": "path"}),
    "find_by_name": Tool("Glob", {"Pattern": "pattern", "SearchDirectory": "path"}),
    "list_dir": Tool("Glob", {"DirectoryPath": "path"}, lists=True),
}
TOOLBOX = Toolbox("antigravity", TOOLS)
MCP_TOOL = "call_mcp_tool"
TERMINATION_REASONS = {
    "completed": "NO_TOOL_CALL",
    "max_tokens": "MAX_TOKEN_BUDGET_EXCEEDED",
    "max_requests": "MAX_INVOCATIONS",
    "cancelled": "USER_CANCELED",
    "error": "ERROR",
}
EVENTS = {
    "SessionStart": "session_start",
    "PreInvocation": "input",
    "PreToolUse": "tool_call",
    "PostToolUse": "tool_result",
    "Stop": "stop",
}
# Sources disagree on whether "allow" approves a call or only defers, so it never widens permissions here.
_VERDICTS: dict[str, Verdict] = {
    "allow": "pass",
    "auto_approve": "allow",
    "ask": "ask",
    "force_ask": "ask",
    "deny": "block",
    "deny_unless_prior_grant": "block",
}


class _ToolReply(Struct):
    decision: Literal["", "allow", "auto_approve", "ask", "force_ask", "deny", "deny_unless_prior_grant"] = ""
    reason: str = ""
    overwrite: JsonObject = {}


class _Injected(Struct, rename="camel"):
    system_message: dict[str, str] = {}
    user_message: str = ""
    ephemeral_message: str = ""
    error_message: dict[str, str] = {}


class _Reply(Struct, rename="camel"):
    decision: str = ""
    reason: str = ""
    inject_steps: list[_Injected] = []
    termination_behavior: str = ""


def payload(event: Event, hook: Hook, workspace: str) -> JsonObject:
    common = {
        "conversationId": event.session,
        "workspacePaths": [workspace],
        "transcriptPath": event.transcript or "",
        "artifactDirectoryPath": os.path.dirname(event.transcript or ""),
        "modelName": "",
        "hookEventName": name_for(event, EVENTS),
        "cwd": event.cwd or workspace,
    }
    match event:
        case Input() | BeforeAgentStart():
            return common | {"lastUserInput": event.prompt, "invocationNum": 0, "initialNumSteps": 1}
        case ToolEvent():
            fields = {"stepIdx": 0, "toolCall": {"id": event.call or "", **_call(event, hook.native_matcher)}}
            if isinstance(event, ToolResult):
                return common | fields | {"error": tools.text_of(event.output) if event.failed else ""}
            return common | fields
        case Stop():
            return common | {
                "executionNum": event.round,
                "terminationReason": TERMINATION_REASONS[event.cause],
                "error": "",
                "fullyIdle": True,
                "continuationActive": event.round > 0,
                "finalModelOutput": event.reply,
            }
    return common


def _names(event: ToolEvent, matcher: str) -> list[str]:
    """Return those of Antigravity's names for a call that a matcher fits as a whole."""
    names = TOOLBOX.names_for(event)
    if event.mcp and event.agent != "antigravity":
        names = [MCP_TOOL, "mcp_{}_{}".format(*event.mcp)]
    return [name for name in names if matchers.finds(matcher, name, whole=True)]


def matches(hook: Hook, event: Event) -> bool:
    return not isinstance(event, ToolEvent) or bool(_names(event, hook.native_matcher))


def _call(event: ToolEvent, matcher: str) -> JsonObject:
    name, given = next(iter(_names(event, matcher)), event.tool), event.input
    if event.mcp and name == MCP_TOOL:
        server, tool = event.mcp
        return {"name": name, "args": {"ServerName": server, "ToolName": tool, "Arguments": given}}
    # The keys of every spelling, since there is no telling which version a hook was written for.
    renamed = {theirs: given[ours] for theirs, ours in _keys(event.tool).items() if ours in given}
    return {"name": name, "args": renamed or given}


def _keys(tool: str) -> dict[str, str]:
    spellings = (known.keys for known in TOOLS.values() if known.name == tool)
    return {theirs: ours for keys in spellings for theirs, ours in keys.items()}


def decision(event: Event, exit: Exit) -> Decision:
    require_success(exit)
    if isinstance(event, ToolCall):
        return read_reply(exit.stdout, partial(_judge_call, event))
    return read_reply(exit.stdout, partial(_interpret, event))


def _judge_call(event: ToolCall, fields: JsonObject) -> Decision:
    reply = jsontext.convert(fields, _ToolReply)
    if not reply.decision:
        reason = "A hook gave no decision, which Antigravity takes for a deny."
        return Decision(verdict="block", reason=reason)
    rewrite = None
    if event.tool.startswith("mcp__") and isinstance(reply.overwrite.get("Arguments"), dict):
        rewrite = reply.overwrite["Arguments"]
    elif reply.overwrite:
        keys = _keys(event.tool)
        changed = {keys.get(key, key): value for key, value in reply.overwrite.items()}
        rewrite = event.input | changed
    return Decision(verdict=_VERDICTS[reply.decision], reason=reply.reason, input=rewrite)


def _interpret(event: Event, fields: JsonObject) -> Decision:
    reply = jsontext.convert(fields, _Reply)
    if isinstance(event, Stop):
        return Decision(verdict="block", reason=reply.reason) if reply.decision == "continue" else Decision()
    steps = reply.inject_steps
    errors = texts(*(step.error_message.get("userMessage") for step in steps))
    if reply.termination_behavior == "terminate":
        return Decision(verdict="block", reason="\n\n".join(errors))
    said = [
        (step.system_message.get("systemMessage"), step.user_message, step.ephemeral_message)
        for step in steps
    ]
    return Decision(context=[text for candidates in said for text in texts(*candidates)], notices=errors)


def _transcript_row(step: Step) -> JsonObject:
    feedback = f"<SYSTEM_MESSAGE>\nStop hook blocked termination: {step.text}\n</SYSTEM_MESSAGE>"
    source, kind, content = {
        "prompt": ("USER_EXPLICIT", "USER_INPUT", f"<USER_REQUEST>\n{step.text}\n</USER_REQUEST>"),
        "call": ("MODEL", "PLANNER_RESPONSE", ""),
        "result": ("MODEL", "GENERIC", step.text),
        "reply": ("MODEL", "PLANNER_RESPONSE", step.text),
        "feedback": ("SYSTEM", "SYSTEM_MESSAGE", feedback),
    }[step.kind]
    row = {
        "step_index": step.number,
        "source": source,
        "type": kind,
        "status": "DONE",
        "created_at": step.time,
    }
    if step.kind == "call":
        return row | {"tool_calls": [_call(ToolCall(session="", tool=step.tool, input=step.input), "")]}
    return row | {"content": content}


DIALECT = Dialect(
    payload, decision, hears_unfinished_turns=True, transcript_row=_transcript_row, matches=matches
)
