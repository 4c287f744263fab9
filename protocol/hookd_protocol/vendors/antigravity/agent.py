"""Google Antigravity's `agy`, from its documentation and others' captures. It has not been run."""

from typing import Any

from msgspec import structs

from hookd_protocol.model.events import Decision
from hookd_protocol.model.kinds import AnyEvent, Input, Stop, ToolCall, ToolEvent
from hookd_protocol.model.tools import text_of
from hookd_protocol.model.vocabulary import joined_edits
from hookd_protocol.text.jsontext import JsonObject, without_none
from hookd_protocol.vendors.agent import (
    Abilities,
    Agent,
    Raw,
    Rewrites,
    make_event,
    prompt_events,
)
from hookd_protocol.vendors.antigravity.dialect import MCP_TOOL, TERMINATION_REASONS, TOOLBOX, TOOLS
from hookd_protocol.vendors.calls import list_in, object_in

_CAUSES = {reason: cause for cause, reason in TERMINATION_REASONS.items()}


def _events(raw: Raw) -> list[AnyEvent]:
    get = raw.payload.get
    common: dict[str, Any] = {
        "session": get("conversationId"),
        "cwd": get("cwd") or next(iter(_folders(raw)), None),
        "transcript": get("transcriptPath"),
    }

    def one(**fields: Any) -> list[AnyEvent]:
        return [make_event(raw, "antigravity", **common, **fields)]

    match raw.name:
        case "SessionStart":
            return one(event="session_start")
        case "PreInvocation" if not get("invocationNum"):
            prompt = get("lastUserInput") or ""
            return prompt_events(raw, "antigravity", briefed=True, prompt=prompt, **common)
        case "PreInvocation":  # the only way to the model for what tool hooks said
            return one(event="progress")
        case "PreToolUse":
            return _calls(raw, event="tool_call", **common)
        case "PostToolUse":
            return _calls(raw, event="tool_result", output=get("error"), failed=bool(get("error")), **common)
        # Its ACP server sends UNSPECIFIED once, at teardown, when no turn is left to continue.
        case "Stop" if get("terminationReason") != "UNSPECIFIED":
            cause = _CAUSES.get(str(get("terminationReason")))
            return one(event="stop", cause=cause, round=get("executionNum"), reply=get("finalModelOutput"))
    return []


def _calls(raw: Raw, **fields: Any) -> list[AnyEvent]:
    call = object_in(raw.payload.get("toolCall"))
    name, arguments, renamed = str(call.get("name")), object_in(call.get("args")), ""
    if name == MCP_TOOL:
        renamed = f"mcp__{arguments.get('ServerName')}__{arguments.get('ToolName')}"
        arguments = object_in(arguments.get("Arguments"))
    elif name.startswith("mcp_"):
        renamed = "mcp__" + name.removeprefix("mcp_").replace("_", "__", 1)
    elif name == "run_command":
        fields["cwd"] = arguments.get("Cwd") or fields["cwd"]
    (event,) = TOOLBOX.events(raw, name, arguments, renamed, call=call.get("id"), **fields)
    if isinstance(chunks := arguments.get("ReplacementChunks"), list) and isinstance(event, ToolEvent):
        edits = [
            (text_of(chunk.get("TargetContent")), text_of(chunk.get("ReplacementContent")))
            for chunk in map(object_in, chunks)
        ]
        event = structs.replace(event, input=event.input | joined_edits(edits))
    return [event]


def _native_input(parts: Rewrites) -> Any:
    native = parts[0][0].native
    assert native
    arguments = None if "ReplacementChunks" in native.input else TOOLBOX.native_input(parts)
    return {"Arguments": arguments} if native.tool == MCP_TOOL else arguments


def _last_reply(rows: list[JsonObject]) -> str:
    replies = [row["content"] for row in rows if row.get("type") == "PLANNER_RESPONSE" and row.get("content")]
    return text_of(replies[-1]) if replies else ""


def _reply(name: str, event: AnyEvent, decision: Decision) -> JsonObject | None:
    blocked = decision.verdict == "block"
    match event:
        case ToolCall() if decision.verdict == "pass" and decision.input is None:
            return None  # {} would deny
        case ToolCall():
            # A rewrite needs some decision, and "ask" is the one that cannot widen permissions.
            verdict = {"block": "deny", "allow": "allow"}.get(decision.verdict, "ask")
            return without_none(decision=verdict, reason=decision.reason or None, overwrite=decision.input)
        case Stop() if blocked:
            return {"decision": "continue", "reason": decision.reason}
        case Input() if blocked:
            refusal = {"errorMessage": {"userMessage": decision.reason}}
            return {"injectSteps": [refusal], "terminationBehavior": "terminate"}
    steps = [{"systemMessage": {"systemMessage": text}} for text in decision.context]
    return {"injectSteps": steps} if steps else {}


def _folders(raw: Raw) -> list[Any]:
    return list_in(raw.payload.get("workspacePaths"))


AGENT = Agent(
    name="antigravity",
    abilities=Abilities(
        halt=False,
        replace_output=False,
        feedback=False,
        context_at=("session_start", "before_agent_start", "progress"),
        notices_at=(),
        shows_notices=lambda env: False,
        last_reply=_last_reply,
    ),
    events=_events,
    native_input=_native_input,
    reply=_reply,
    tools=TOOLS,
    folders=_folders,  # a hook starts in the folder that holds hooks.json
    needs_payload=True,
)
