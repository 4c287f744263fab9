"""The format of Cline's hook files."""

from functools import partial
from typing import Any

from msgspec import Struct

from hookd_protocol.model.events import Decision, Event
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import (
    BeforeAgentStart,
    Input,
    SessionStart,
    Stop,
    ToolCall,
    ToolEvent,
    ToolResult,
)
from hookd_protocol.model.tools import text_of
from hookd_protocol.text import jsontext
from hookd_protocol.text.jsontext import FormatError, JsonObject
from hookd_protocol.vendors.cline.agent import TOOLBOX
from hookd_protocol.vendors.dialect import Dialect, Exit, now, read_exit, read_if_json, read_reply, texts


class _Reply(Struct, rename="camel"):
    cancel: bool | None = None
    error_message: str | None = None
    context: str | None = None
    context_modification: str | None = None
    override_input: Any = None


def _call(event: ToolEvent) -> tuple[str, Any]:
    """Return a call's tool and input, as Cline has them."""
    if event.mcp:
        return "__".join(event.mcp), event.input
    part = next((name for name, tool in TOOLBOX.tools.items() if tool.fits(event)), event.tool)
    name = "editor" if part == "create" else part
    arguments = TOOLBOX.tools[part].native(event.input) if part in TOOLBOX.tools else event.input
    return name, TOOLBOX.batches[name].join({}, [arguments]) if name in TOOLBOX.batches else arguments


def payload(event: Event, hook: Hook, workspace: str) -> JsonObject:
    return {
        "clineVersion": "",
        "timestamp": now(),
        "taskId": event.session,
        "sessionContext": {"rootSessionId": event.session},
        "workspaceRoots": [workspace],
        "workspaceInfo": {"rootPath": workspace},
        "userId": "unknown",
        "agent_id": event.subagent or event.session,
        "parent_agent_id": event.session if event.subagent else None,
    } | _fields(event)


def _fields(event: Event) -> JsonObject:
    match event:
        case SessionStart():
            return {"hookName": "agent_start", "taskStart": {"taskMetadata": {}}}
        case Input() | BeforeAgentStart():
            prompt = {"prompt": event.prompt, "attachments": []}
            return {"hookName": "prompt_submit", "userPromptSubmit": prompt}
        case Stop():
            turn = {"outputText": event.reply, "status": "completed"}
            return {"hookName": "agent_end", "turn": turn, "taskComplete": {"taskMetadata": {}}}
    assert isinstance(event, ToolEvent)
    name, arguments = _call(event)
    call = {"id": event.call or "", "name": name, "input": arguments}
    parameters = {
        key: value if isinstance(value, str) else jsontext.dump(value) for key, value in arguments.items()
    }
    summary = {"toolName": name, "parameters": parameters}
    if not isinstance(event, ToolResult):
        return {"hookName": "tool_call", "tool_call": call, "preToolUse": summary}
    result = {"result": text_of(event.output), "success": not event.failed}
    output = [result] if name in TOOLBOX.batches and name != "editor" else result
    return {
        "hookName": "tool_result",
        "tool_result": call | {"output": output},
        "postToolUse": summary | result,
    }


def decision(event: Event, exit: Exit) -> Decision:
    """Read a reply. No exit code blocks. A `cancel` ends Cline's whole run, but here only one event."""
    interpret = partial(_interpret, event)
    if exit.code:
        return read_exit(exit, interpret, ())
    lines = exit.stdout.splitlines()
    marked = [line.partition("\t")[2] for line in lines if line.startswith("HOOK_CONTROL\t")]
    return read_reply(marked[-1], interpret) if marked else read_if_json(exit.stdout, interpret, Decision())


def _interpret(event: Event, fields: JsonObject) -> Decision:
    reply = jsontext.convert(fields, _Reply)
    context = [] if isinstance(event, Stop) else texts(reply.context or reply.context_modification)
    if reply.cancel and not isinstance(event, Stop | SessionStart):
        return Decision(verdict="block", reason=reply.error_message or "", context=context)
    if not isinstance(event, ToolCall) or reply.override_input is None:
        return Decision(context=context)
    name, given = _call(event)[0], reply.override_input
    parts = TOOLBOX.batches[name].split(given) if name in TOOLBOX.batches else [(name, given)]
    if len(parts) != 1 or not isinstance(parts[0][1], dict):
        raise FormatError("its `overrideInput` is no longer one call")
    part, arguments = parts[0]
    rewrite = TOOLBOX.tools[part].canonical(arguments, event.cwd) if part in TOOLBOX.tools else arguments
    return Decision(context=context, input=rewrite)


# What the plugin sends is not what a hook file would get.
DIALECT = Dialect(
    payload, decision, takes_native=lambda hook, event: False, sees_parts=True, windows_shell="powershell"
)
