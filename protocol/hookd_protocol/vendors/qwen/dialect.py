"""Qwen Code's hook format."""

from msgspec import structs

from hookd_protocol.model.events import Decision, Event, paragraphs
from hookd_protocol.model.kinds import ToolCall, ToolEvent, ToolResult
from hookd_protocol.model.tools import text_of
from hookd_protocol.text.jsontext import JsonObject
from hookd_protocol.vendors.claude import dialect as claude
from hookd_protocol.vendors.claude import variant
from hookd_protocol.vendors.dialect import Exit, now
from hookd_protocol.vendors.qwen.agent import TOOLBOX


def _respell(event: Event, fields: JsonObject, workspace: str) -> JsonObject:
    if isinstance(event, ToolResult) and not event.failed:
        fields["tool_response"] = dict.fromkeys(("llmContent", "returnDisplay"), text_of(event.output))
    if "prompt" in fields:
        fields["submitted_prompt"] = fields["prompt"]
    return fields | {"timestamp": now()}


def _read(event: Event, exit: Exit) -> Decision:
    said = claude.decision(event, exit)
    if isinstance(event, ToolEvent) and said.halt:  # there it ends only the call, or hides its result
        reason = paragraphs(*said.notices) or "A hook stopped this call."
        hides_result = isinstance(event, ToolResult)
        return Decision(output=reason) if hides_result else Decision(verdict="block", reason=reason)
    if isinstance(event, ToolCall) and said.verdict == "allow":  # there it is the same as silence
        return structs.replace(said, verdict="pass", reason="")
    return said


DIALECT = variant.dialect(TOOLBOX, _respell, _read)._replace(
    folder_variables=("QWEN_PROJECT_DIR", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"),
    session_variable="QWEN_CODE_SESSION_ID",
)
