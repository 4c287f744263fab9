"""Whether a hook is for an event, and in which folder it then runs."""

import os.path
from pathlib import PurePath

from hookd_protocol.model import rules, scripts
from hookd_protocol.model.events import Event, Native
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import Input, SessionStart, Stop, ToolEvent, ToolResult, kind_of
from hookd_protocol.text import matchers, paths
from hookd_protocol.vendors import DIALECTS, VENDORS

_PATH_KEYS = ("file_path", "notebook_path", "path")


def why_not(hook: Hook, event: Event, workspace: str) -> str:
    """Return what keeps a hook from an event, or "" if it is due."""
    if why := why_never(hook, event):
        return why
    return "" if rules.is_due(hook, event, hook.package or workspace) else f"it is only for {hook.if_}"


def why_never(hook: Hook, event: Event) -> str:
    """Do as `why_not` does, but ignore the hook's `if`, which a rewrite of the call may yet satisfy."""
    kind, dialect = kind_of(event), DIALECTS[hook.dialect]
    if kind not in hook.on:
        return f"it is for {', '.join(hook.on)}, not {kind}"
    if kind in VENDORS[hook.dialect].lacks:
        return f"the {hook.dialect} dialect has no {kind} event"
    if isinstance(event, ToolEvent) and not is_for_tool(hook, event.tool, event.alias):
        return f"it is for the tools {hook.tools!r}, not {event.tool}"
    if not dialect.matches(hook, event):
        chosen = " ".join(filter(None, [hook.native_event, hook.native_matcher]))
        return f"it is for {chosen or 'other results'}"
    if not hook.serves(event.agent):
        key = "except_agents" if event.agent in hook.except_agents else "agents"
        return f"its `{key}` keeps it from {event.agent}"
    if hook.package and not _is_about(event, hook.package):
        return f"it is for what happens in {hook.package}"
    match event:
        case ToolResult() if hook.failed not in (None, event.failed):
            return f"it is only for calls that {'failed' if hook.failed else 'succeeded'}"
        # A formatter would fail on the missing file. The agent's own payload is about the whole call.
        case ToolResult(failed=False, native=Native(removes=True)) if hook.dialect != event.agent:
            return "the call has removed its file"
        case Stop() if not (event.can_continue or dialect.hears_unfinished_turns):
            return "the turn did not finish"
        case Stop() if hook.max_rounds is not None and event.round >= max(hook.max_rounds, 1):
            return "its `max_rounds` is reached"
        case SessionStart() if hook.sources and event.source not in hook.sources:
            return f"it is for the sources {', '.join(hook.sources)}, not {event.source}"
        case Input(mid_run=True) if not dialect.refuses_prompts:
            return "it cannot refuse a prompt"
    return ""


def is_for_tool(hook: Hook, *names: str | None) -> bool:
    return any(matchers.match(hook.tools, name) is not False for name in names if name is not None)


def _is_about(event: Event, package: str) -> bool:
    """Return whether a call's file lies in a package or, if it has no file, whether its folder does."""
    named = map(event.input.get, _PATH_KEYS) if isinstance(event, ToolEvent) else ()
    path = paths.absolute(next((one for one in named if isinstance(one, str) and one), ""), event.cwd)
    if PurePath(path).is_relative_to(package):
        return True
    # A link must not lead a call past the package's guards.
    can_resolve = os.path.isabs(path) and "\0" not in path
    return can_resolve and PurePath(os.path.realpath(path)).is_relative_to(package)


def agents_folder(hook: Hook, top: str, start: str | None, current: str | None) -> str:
    """Return the folder that a hook's `folder` names."""
    return {"start": start, "current": current}.get(hook.folder) or top


def working_folder(hook: Hook, workspace: str, start: str | None, current: str | None) -> str:
    """Return the folder that a hook's `cwd` starts from.

    That is the one that its `folder` names, unless the hook would not find its script from there. Many are
    written as if their agent never left the top of the project.
    """
    top = hook.package or workspace
    if (folder := agents_folder(hook, top, start, current)) == top:
        return top
    is_in_package = PurePath(folder).is_relative_to(hook.package or folder)
    if not (is_in_package and os.path.isabs(folder) and os.path.isdir(folder)):
        return top
    is_stranded = any(
        os.path.isfile(os.path.join(top, script)) and not os.path.isfile(os.path.join(folder, script))
        for script in scripts.relative_scripts(hook, project="/")
    )
    return top if is_stranded else folder
