"""Codex's hook format. It is Claude Code's, except that every write and edit is a patch."""

from msgspec import structs

from hookd_protocol.model import patches, tools
from hookd_protocol.model.conversation import Step
from hookd_protocol.model.events import Decision, Event
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import Compact, PermissionRequest, ToolCall, ToolEvent, ToolResult, kind_of
from hookd_protocol.model.vocabulary import Tool
from hookd_protocol.text import jsontext
from hookd_protocol.text.jsontext import FormatError, JsonObject
from hookd_protocol.vendors.claude import dialect as claude
from hookd_protocol.vendors.dialect import Dialect, Exit, read_exit

SPAWN_AGENT = Tool("Agent", {"message": "prompt"})


def payload(event: Event, hook: Hook, workspace: str) -> JsonObject:
    fields = claude.payload(event, hook, workspace) | {"permission_mode": "default"}
    fields["model"] = event.sent["model"] if isinstance(event.sent.get("model"), str) else "unknown"
    if kind_of(event) not in ("session_start", "session_end"):
        fields["turn_id"] = str(event.sent.get("prompt_id") or event.turn or "")
    if isinstance(event, ToolResult):
        # Codex has no event for a failed call.
        fields |= {"hook_event_name": "PostToolUse", "tool_response": tools.text_of(event.output)}
    if isinstance(event, ToolEvent) and event.tool in ("Write", "Edit"):
        patch = patches.of(patches.Change(event.tool, event.input))
        fields |= {"tool_name": "apply_patch", "tool_input": event.input | {"command": patch}}
    if isinstance(event, ToolEvent) and event.tool == SPAWN_AGENT.name:
        fields |= {"tool_name": "spawn_agent", "tool_input": SPAWN_AGENT.native(event.input)}
    return fields


def decision(event: Event, exit: Exit) -> Decision:
    if isinstance(event, PermissionRequest) and exit.code == 2:
        return Decision(verdict="block", reason=exit.stderr.strip())
    if exit.code not in (0, 2):  # only a refusal holds then
        return read_exit(exit, lambda reply: claude.decision(event, Exit(0, jsontext.dump(reply), "")))
    said = claude.decision(event, exit)
    if isinstance(event, Compact) and said.halt:
        return Decision(verdict="block", reason="\n".join(said.notices))
    if isinstance(event, ToolResult) and said.verdict == "block":  # it hides the result behind the reason
        return structs.replace(said, verdict="pass", reason="", output=said.reason or "(blocked by a hook)")
    if said.verdict == "allow" and isinstance(event, ToolCall):  # there it only means "take my rewrite"
        said = structs.replace(said, verdict="pass")
    if isinstance(event, ToolCall) and event.tool == SPAWN_AGENT.name and said.input is not None:
        return structs.replace(said, input=SPAWN_AGENT.canonical(said.input, event.cwd))
    is_patch = isinstance(event, ToolCall) and event.tool in ("Write", "Edit")
    if not is_patch or said.input is None or event.agent == "codex":
        return said
    assert isinstance(event, ToolCall)
    changes = patches.changes(str(said.input.get("command")), event.cwd)
    if [change.tool for change in changes] != [event.tool]:
        raise FormatError(f"its rewritten patch is no longer one {event.tool}")
    return structs.replace(said, input=changes[0].input)


def _transcript_row(step: Step) -> JsonObject:
    item: JsonObject
    match step.kind:
        case "call":
            arguments = {"cmd": step.input.get("command")} if step.tool == "Bash" else step.input
            name = "exec_command" if step.tool == "Bash" else step.tool
            item = {"type": "function_call", "name": name, "arguments": jsontext.dump(arguments)}
            item["call_id"] = step.call
        case "result":
            item = {"type": "function_call_output", "call_id": step.call, "output": step.text}
        case _:
            role, part = ("assistant", "output_text") if step.kind == "reply" else ("user", "input_text")
            item = {"type": "message", "role": role, "content": [{"type": part, "text": step.text}]}
    return {"timestamp": step.time, "ordinal": step.number, "type": "response_item", "payload": item}


DIALECT = Dialect(
    payload,
    decision,
    transcript_row=_transcript_row,
    matches=claude.matches,
    blocks_compaction=True,
    unread=claude.DIALECT.unread,
)
