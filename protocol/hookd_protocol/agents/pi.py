"""Pi. Its extension sends Events, but with Pi's own tools, arguments and result blocks."""

import re
from typing import Any, cast
from urllib.parse import unquote

from msgspec import Struct, structs

from hookd_protocol import jsontext
from hookd_protocol.agents.base import SUBAGENT_EVENTS, Abilities, Agent, Raw, Rewrites, plugin_reply
from hookd_protocol.events import AnyEvent, Native, ToolCall, ToolResult
from hookd_protocol.jsontext import JsonObject
from hookd_protocol.vocabulary import Tool, joined_edits, split_edits

_FILE = {"path": "file_path"}
_TOOLS = {
    "bash": Tool("Bash"),
    "powershell": Tool("Bash"),
    "read": Tool("Read", _FILE),
    "write": Tool("Write", _FILE),
    "edit": Tool("Edit", _FILE),
    "grep": Tool("Grep", {"ignoreCase": "-i", "context": "-C", "limit": "head_limit"}),
    "find": Tool("Glob"),
    "ls": Tool("Glob"),
}


class _Edit(Struct, rename="camel"):
    old_text: str
    new_text: str


def _tool(name: str) -> Tool:
    return _TOOLS.get(name.lower(), Tool(name))


def _events(raw: Raw) -> list[AnyEvent]:
    event = jsontext.convert(raw.payload, cast(type[AnyEvent], AnyEvent))
    changes: dict[str, Any] = {"agent": "pi"}
    if event.tools is not None:
        changes["tools"] = [_tool(tool).name for tool in event.tools]
    if isinstance(event, ToolCall | ToolResult):
        changes |= {
            "tool": _tool(event.tool).name,
            "input": _canonical_input(event, raw.home),
            "native": Native(raw.payload, event.tool, event.input),
        }
    return [structs.replace(event, **changes)]


def _canonical_input(event: ToolCall | ToolResult, home: str) -> JsonObject:
    tool, arguments = _tool(event.tool), dict(event.input)
    if event.tool in _TOOLS and isinstance(arguments.get("path"), str):
        arguments["path"] = _path_as_pi_reads_it(arguments["path"], home)
    if event.tool == "edit" and isinstance(arguments.get("edits"), list):
        edits = jsontext.convert(arguments.pop("edits"), list[_Edit])
        arguments |= joined_edits([(edit.old_text, edit.new_text) for edit in edits])
    if event.tool == "ls":
        arguments["pattern"] = "*"
    return tool.canonical(arguments, event.cwd)


def _path_as_pi_reads_it(path: str, home: str) -> str:
    """Otherwise "@.env" or "~/.ssh/config" would reach a guard as some other file."""
    path = re.sub("[\u00a0\u2000-\u200a\u202f\u205f\u3000]", " ", path).removeprefix("@")
    if path == "~" or path.startswith("~/"):
        return home + path[1:]
    if found := re.match("file://[^/]*(/[^?#]*)", path):
        return unquote(found[1])
    return path


def _native_input(parts: Rewrites) -> JsonObject | None:
    ((event, rewritten),) = parts
    assert event.native and rewritten is not None
    name = event.native.tool
    arguments = _tool(name).native(rewritten)
    if name == "ls":
        arguments.pop("pattern", None)
    if name != "edit":
        return arguments
    edits = split_edits(event.input, rewritten)
    if edits is None:
        return None
    return {"path": arguments.get("path"), "edits": [{"oldText": old, "newText": new} for old, new in edits]}


AGENT = Agent(
    name="pi",
    abilities=Abilities(
        lacks=SUBAGENT_EVENTS, allow=False, context_at=("before_agent_start", "tool_result"), warns_model=True
    ),
    events=_events,
    native_input=_native_input,
    reply=plugin_reply,
)
