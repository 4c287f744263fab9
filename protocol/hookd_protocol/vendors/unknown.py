"""The best reading of a payload that fits no known agent. More and more agents read others' settings."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import structs

from hookd_protocol.model.events import Decision, joined
from hookd_protocol.model.kinds import AnyEvent, ToolEvent
from hookd_protocol.model.tools import CANONICAL
from hookd_protocol.model.vocabulary import Tool
from hookd_protocol.text import jsontext
from hookd_protocol.text.jsontext import FormatError, JsonObject
from hookd_protocol.vendors.agent import Agent, Raw, Rewrites
from hookd_protocol.vendors.calls import Toolbox, object_in, objects_in

WARNING = "the agent that is calling is not a known one, so guards may not match its tools here."
_NAME_KEYS = ("tool_name", "toolName", "toolCall", "tool", "name")
_INPUT_KEYS = ("tool_input", "toolInput", "toolArgs", "tool_args", "input", "args", "arguments", "parameters")
_MAIN_ARGUMENTS = {
    "Bash": {"command"},
    "Edit": {"file_path", "new_string"},
    "Write": {"file_path", "content"},
}
_SPELLINGS = {
    "command": r"cmd|command(line)?|script",
    "file_path": r"(target|absolute)?(file|path|filepath|filename)",
    "content": r"contents?|(file)?text",
    "old_string": r"old(str|string|text)",
    "new_string": r"new(str|string|text)",
}


def is_readable(agent: Agent, raw: Raw) -> bool:
    """Return False for a list of calls, or for a call whose tool is not where this agent puts it."""
    if not re.fullmatch("(?i)pretooluse|beforetool", raw.name) or not raw.payload:
        return True
    keys = ("tool_name", "toolName", "toolCall") if agent.needs_payload else ("tool_name",)
    return any(key in raw.payload for key in keys) or not _calls(raw.payload)


def agent(installed_for: Agent, nearest: Agent, known: Iterable[Agent]) -> Agent:
    """Return an agent that reads events as the nearest one does, but guesses at their tools.

    It answers in the formats of both, and takes the safe side wherever the agent might ignore a reply.
    """
    tools = {name: tool for one in known for name, tool in one.tools.items()}

    def reply(name: str, event: AnyEvent, decision: Decision) -> JsonObject | None:
        agents = [installed_for] if nearest is installed_for else [installed_for, nearest]
        return object_in(joined(one.reply(name, event, decision) or {} for one in agents)) or None

    return installed_for._replace(
        abilities=structs.replace(
            installed_for.abilities, ask=False, needs_env_file=False, shows_notices=lambda env: False
        ),
        events=partial(_events, nearest, tools),
        native_input=partial(_native_input, tools),
        reply=reply,
        folders=nearest.folders,
        also_runs=nearest.also_runs,
        warning=WARNING,
    )


def _first(fields: JsonObject, keys: Iterable[str]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def _calls(payload: JsonObject) -> list[tuple[str, Any]]:
    """Return the tool and the arguments of each call in a payload."""
    listed = _first(payload, ("toolCalls", "tool_calls", "tool_call", "toolCall"))
    calls = []
    for call in objects_in(listed if isinstance(listed, list) else [listed]) or [payload]:
        name, arguments = _first(call, _NAME_KEYS), _first(call, _INPUT_KEYS)
        with suppress(FormatError):
            arguments = jsontext.load(arguments, JsonObject) if isinstance(arguments, str) else arguments
        calls += [(name, arguments)] if isinstance(name, str) else []
    return calls


def _guess(tools: dict[str, Tool], name: str, arguments: Any) -> Tool:
    """Go by some other agent's tool of that name or, failing that, by the arguments."""
    if name.startswith("mcp__"):
        return Tool(name)
    keys = {
        key: ours
        for key in object_in(arguments)
        for ours, pattern in _SPELLINGS.items()
        if ours not in arguments and re.fullmatch(pattern, key.replace("_", "").lower())
    }
    has = {*object_in(arguments), *keys.values()}
    by_name = next((one for one in CANONICAL if one.lower() == name.lower()), None)
    known = tools[name].name if name in tools else by_name
    tool = known or next((one for one, needed in _MAIN_ARGUMENTS.items() if needed <= has), name)
    return Tool(tool, keys if tool in ("Bash", "Read", "Write", "Edit") else {})


def _toolbox(tools: dict[str, Tool], name: str, arguments: Any) -> Toolbox:
    return Toolbox("", {name: _guess(tools, name, arguments)}, "input")


def _events(nearest: Agent, tools: dict[str, Tool], raw: Raw) -> list[AnyEvent]:
    """Return events that name no agent, so that every hook runs and gets its own format."""
    events = nearest.events(raw)
    if events and isinstance(first := events[0], ToolEvent) and (calls := _calls(raw.payload)):
        kept = ("session", "cwd", "call", "output", "failed")
        fields = {key: getattr(first, key) for key in kept if hasattr(first, key)}
        events = []
        for name, arguments in calls:
            events += _toolbox(tools, name, arguments).events(
                raw, name, arguments, event=first.name, **fields
            )
    return [structs.replace(event, agent=None) for event in events]


def _native_input(tools: dict[str, Tool], parts: Rewrites) -> Any:
    native = parts[0][0].native
    assert native
    return _toolbox(tools, native.tool, native.input).native_input(parts)
