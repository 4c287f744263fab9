"""Telling when two hooks are one script that is listed twice."""

import os.path
import re
from collections.abc import Sequence
from functools import lru_cache

from hookd_protocol.model import samples, scripts
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import TOOL_KINDS
from hookd_protocol.model.tools import CANONICAL
from hookd_protocol.text import matchers
from hookd_protocol.vendors import AGENTS

_HOME = re.compile(r"\$HOME\b|\$\{HOME\}|(?<![^\s\"'])~(?=/)")
# No command holds a NUL, so these can stand for folders until a command has been split into words.
_MARKS = (
    (scripts.PROJECT_VARIABLE, "\0p"),
    (scripts.GIT_ROOT, "\0g"),
    (scripts.CURRENT_FOLDER, "\0c"),
    (_HOME, "\0h"),
)


def identity(hook: Hook, workspace: str, project: str | None = None, folder: str | None = None) -> object:
    """Return what is equal for two hooks that run the same thing, however each spells the way to its script.

    `project` is what its agent's variable for the project holds, and `folder` is where it runs.
    """
    if not hook.run:
        return hook.action, hook.reason, hook.headers, hook.package
    top = hook.package or workspace
    relative = scripts.relative_scripts(hook, project="/")
    words = _words(hook.run, hook.cwd or "", relative, workspace, project or top, folder or top)
    return words, hook.package, hook.cwd, hook.env


@lru_cache(maxsize=2048)
def _words(
    run: str | tuple[str, ...], cwd: str, relative: tuple[str, ...], workspace: str, project: str, folder: str
) -> tuple[str, ...]:
    line = run if isinstance(run, str) else " ".join(run)
    for pattern, mark in _MARKS:
        line = pattern.sub(mark, line)
    meanings = {"p": project, "g": workspace, "c": folder, "h": os.path.expanduser("~")}
    words = []
    for word in re.sub("[\"']", "", line).split():
        script = os.path.normpath(os.path.join(cwd, word))
        path = os.path.join(folder, script) if script in relative else word
        words += re.sub("\0(.)", lambda mark: meanings.get(mark[1], ""), path).replace("\\", "/").split()
    return tuple(words)


def is_same_call(first: Hook, second: Hook) -> bool:
    """Return False where one agent runs a script twice on purpose, with two payloads for one call."""
    events = first.native_event, second.native_event
    return first.dialect != second.dialect or not all(events) or events[0].lower() == events[1].lower()


def overlap(first: Hook, second: Hook, workspace: str = "") -> bool:
    """Return whether some event would run one command twice."""
    if identity(first, workspace) != identity(second, workspace) or not is_same_call(first, second):
        return False
    triggers = set(first.on) & set(second.on)
    tools = {*CANONICAL, *filter(None, map(samples.tool_for, (first, second)))}
    if not any(all(matchers.matches(hook.tools, tool) for hook in (first, second)) for tool in tools):
        triggers -= set(TOOL_KINDS)
    if {first.failed, second.failed} == {True, False}:
        triggers -= {"tool_result"}
    differ_in_matcher = first.dialect == second.dialect and first.native_matcher != second.native_matcher
    if first.if_ != second.if_ or differ_in_matcher:
        return False
    return bool(triggers) and _meet(first.sources, second.sources)


def share_an_agent(first: Hook, second: Hook) -> bool:
    return any(first.serves(agent) and second.serves(agent) for agent in AGENTS)


def _meet(first: Sequence[str] | None, second: Sequence[str] | None) -> bool:
    return first is None or second is None or not set(first).isdisjoint(second)
