"""Claude Code."""

from functools import partial

from hookd_protocol import tools
from hookd_protocol.agents import claude_family
from hookd_protocol.agents.base import Abilities, Agent, context_text, notice_text, variable
from hookd_protocol.agents.calls import Toolbox
from hookd_protocol.events import AnyEvent, Decision, ToolCall, ToolResult
from hookd_protocol.jsontext import JsonObject, without_none

_TOOLBOX = Toolbox("claude")
_PERMISSIONS = {"block": "deny", "ask": "ask", "allow": "allow"}


def _reply(name: str, event: AnyEvent, decision: Decision) -> JsonObject | None:
    top: JsonObject = {"systemMessage": notice_text(decision)}
    specific: JsonObject = {"additionalContext": context_text(decision)}
    if decision.halt:
        top |= {"continue": False, "stopReason": top.pop("systemMessage") or "A hook ended the turn."}
    if isinstance(event, ToolCall):
        specific |= {
            "permissionDecision": _PERMISSIONS.get(decision.verdict),
            "permissionDecisionReason": decision.reason or None,
            "updatedInput": decision.input,
        }
    elif decision.verdict == "block":
        top |= {"decision": "block", "reason": decision.reason}
    if isinstance(event, ToolResult) and decision.output is not None and not event.failed:
        specific["updatedToolOutput"] = tools.result_of(event.tool, event.input, decision.output)
    return without_none(**top, hookSpecificOutput=claude_family.specific(name, **specific)) or None


AGENT = Agent(
    name="claude",
    abilities=Abilities(
        context_at=claude_family.CONTEXT_AT,
        notices_at=claude_family.NOTICES_AT,
        # `claude -p` prints no systemMessage, and calls itself "sdk-cli".
        shows_notices=lambda env: not env.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk"),
    ),
    events=partial(claude_family.events, _TOOLBOX),
    native_input=_TOOLBOX.native_input,
    reply=_reply,
    entries=claude_family.ENTRIES | {"PostToolUseFailure": "tool_result"},
    folders=variable("CLAUDE_PROJECT_DIR"),  # a hook's own folder follows the agent's `cd`
)
