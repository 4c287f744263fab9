"""Made-up events, for running hooks without an agent."""

import re
from functools import lru_cache
from itertools import product

from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import TOOL_KINDS, AnyEvent, event_name_of, load_event
from hookd_protocol.model.tools import CANONICAL
from hookd_protocol.text import matchers
from hookd_protocol.text.jsontext import JsonObject, dump


def tool_input(tool: str, text: str) -> JsonObject:
    """Return a call's arguments, with `text` as the main one."""
    return {
        "Bash": {"command": text},
        "Read": {"file_path": text},
        "Write": {"file_path": text, "content": ""},
        "Edit": {"file_path": text, "old_string": "a", "new_string": "b"},
        "Grep": {"pattern": text},
        "Glob": {"pattern": text},
        "WebFetch": {"url": text},
        "WebSearch": {"query": text},
        "Agent": {"prompt": text},
    }.get(tool, {})


def event(
    trigger: str, session: str, cwd: str, text: str = "", tool: str = "Bash", **fields: object
) -> AnyEvent:
    """Make an event of this kind. `text` is the prompt, the reply or the call's main argument."""
    made = {"event": event_name_of(trigger), "session": session, "cwd": cwd, "on": trigger}
    made |= {"subagent": "sample"} if "subagent_" in trigger else {}
    made |= {"message": text, "type": "idle_prompt"}
    made |= {"prompt": text, "reply": text, "tool": tool, "call": "sample"}
    return load_event(dump(made | {"input": tool_input(tool, text), "output": ""} | fields))


def tools_for(hook: Hook) -> list[str]:
    """Return some tools that the hook would be run for."""
    guesses = [name.replace(".*", "x").strip("^$() ") for name in re.split("[|,]", hook.tools)]
    tools = dict.fromkeys((*CANONICAL, "mcp__a__b", *guesses))
    return [tool for tool in tools if tool and matchers.matches(hook.tools, tool)]


def tool_for(hook: Hook) -> str | None:
    return next(iter(tools_for(hook)), None)


def variety(hook: Hook, kind: str, cwd: str) -> list[AnyEvent]:
    """Return events of one kind that differ in what a hook's keys choose by: the tool, and the source."""
    tools = tuple(tools_for(hook) or ["Other"]) if kind in TOOL_KINDS else ("",)
    return _variety(kind, cwd, tools, (hook.sources or ["startup"])[0])


@lru_cache(maxsize=256)
def _variety(kind: str, cwd: str, tools: tuple[str, ...], source: str) -> list[AnyEvent]:
    outcomes = (False, True) if kind == "tool_result" else (False,)
    pairs = product(tools, outcomes)
    return [event(kind, "sample", cwd, "x", tool, source=source, failed=failed) for tool, failed in pairs]
