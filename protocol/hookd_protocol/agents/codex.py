"""Codex. It drops a whole reply, and runs the tool, over one key or pairing that it does not expect."""

from functools import partial

from hookd_protocol.agents import claude_family
from hookd_protocol.agents.base import Abilities, Agent, context_text, notice_text
from hookd_protocol.agents.calls import Toolbox
from hookd_protocol.dialects.codex import SPAWN_AGENT
from hookd_protocol.events import AnyEvent, Decision, ToolCall, ToolResult
from hookd_protocol.jsontext import JsonObject, without_none
from hookd_protocol.tools import text_of

TOOLBOX = Toolbox("codex", {"spawn_agent": SPAWN_AGENT}, patch_key="command")


def _reply(name: str, event: AnyEvent, decision: Decision) -> JsonObject | None:
    top: JsonObject = {"systemMessage": notice_text(decision)}
    specific: JsonObject = {"additionalContext": context_text(decision)}
    reason = decision.reason.strip() or "(no reason given)"  # it drops a refusal whose reason is blank
    match event:
        case ToolCall() if decision.verdict == "block":
            specific |= {"permissionDecision": "deny", "permissionDecisionReason": reason}
        case ToolCall() if decision.input is not None:
            specific |= {"permissionDecision": "allow", "updatedInput": decision.input}
        case ToolResult() if decision.output is not None:
            top |= {"decision": "block", "reason": text_of(decision.output).strip() or "(no output)"}
        case _ if decision.verdict == "block":
            top |= {"decision": "block", "reason": reason}
    return without_none(**top, hookSpecificOutput=claude_family.specific(name, **specific)) or None


AGENT = Agent(
    name="codex",
    abilities=Abilities(
        ask=False,
        allow=False,
        halt=False,
        feedback=False,  # its own block replaces the result
        context_at=claude_family.CONTEXT_AT,
        notices_at=claude_family.NOTICES_AT,
        shows_notices=lambda env: False,  # `codex exec` does not, and nothing tells it from the terminal UI
    ),
    events=partial(claude_family.events, TOOLBOX),
    native_input=TOOLBOX.native_input,
    reply=_reply,
    entries=claude_family.ENTRIES,
)
