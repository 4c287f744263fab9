"""The programs that raise events. A new one is a module here and a line in the table."""

from collections.abc import Mapping

from hookd_protocol.agents import acp, antigravity, claude, codex, copilot, cursor, gemini, opencode, pi
from hookd_protocol.agents.base import Agent, Raw
from hookd_protocol.config import MAX_TIMEOUT
from hookd_protocol.jsontext import FormatError, JsonObject

AGENTS: Mapping[str, Agent] = {
    "pi": pi.AGENT,
    "claude": claude.AGENT,
    "codex": codex.AGENT,
    "gemini": gemini.AGENT,
    "copilot": copilot.AGENT,
    "opencode": opencode.AGENT,
    "cursor": cursor.AGENT,
    "antigravity": antigravity.AGENT,
    "acp": acp.AGENT,
}


def event_name(payload: JsonObject, given: str | None) -> str:
    return str(payload.get("hook_event_name") or given or payload.get("hookEventName") or "")


def require_name(raw: Raw) -> None:
    if not raw.name:
        raise FormatError("it does not name its event; add that after the agent's name")


def sender(installed_for: str, raw: Raw) -> Agent:
    """Who really sent an event. Cursor and Copilot also run what is in Claude Code's settings."""
    if installed_for not in AGENTS:
        raise FormatError(f"unknown agent {installed_for!r}; use one of {', '.join(AGENTS)}")
    if installed_for == "claude" and cursor.is_its_payload(raw):
        return cursor.AGENT
    if installed_for == "claude" and copilot.is_its_payload(raw):
        return copilot.AGENT
    return AGENTS[installed_for]


def timeout(agent: Agent, name: str) -> int:
    """The seconds that an installed entry allows. Hooks have their own limits, so this is only a backstop."""
    return 3 if agent.entries.get(name) == "session_end" else MAX_TIMEOUT + 100


def patience(agent: Agent, name: str) -> float:
    """The seconds within which the daemon must answer, so that the agent's own timeout never decides."""
    return 0.7 if agent.entries.get(name) == "session_end" else timeout(agent, name) - 50
