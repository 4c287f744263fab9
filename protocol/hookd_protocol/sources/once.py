"""Running each hook exactly once. hookd leaves out what the agent runs itself, and what is listed twice."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from hookd_protocol.model.events import Event
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import Input, ToolCall
from hookd_protocol.sources import agent_files, duplicates, selection
from hookd_protocol.sources.agent_files import MAX_HOOKS, Source
from hookd_protocol.text.hookfiles import Handler
from hookd_protocol.text.jsontext import FormatError
from hookd_protocol.vendors import FILES, FORMATS
from hookd_protocol.vendors.machine import Layer, Machine


class AgentsHook(NamedTuple):
    """A hook that an agent runs itself."""

    hook: Hook
    agent: str
    project: str  # what the agent tells it of the project's folder
    start: str  # where the agent started
    is_foreign: bool  # it is in another vendor's file
    doubt: str = ""  # why hookd cannot be sure that the agent runs it

    def is_enough(self, event: Event) -> bool:
        """Return whether hookd can leave this event to it. In doubt, a guard had better run twice."""
        if self.is_foreign and FILES[self.agent].garbles(event):
            return False
        return not (self.doubt and isinstance(event, ToolCall | Input) and not self.hook.background)


def agents_handlers(agent: str, machine: Machine) -> Iterator[tuple[Layer, Handler]]:
    """Yield the handlers that an agent runs itself, by its files as they are, its records and its flags."""
    for layer in FILES[agent].read(machine) if agent in FORMATS else ():
        for handler in () if layer.off else Source(layer, agent).handlers()[:MAX_HOOKS]:
            if FILES[agent].runs(machine, layer, handler):
                yield layer, handler


def agents_hooks(agent: str, machine: Machine, workspace: Path) -> Iterator[AgentsHook]:
    """Yield those of them that hookd could run too."""
    for layer, handler in agents_handlers(agent, machine):
        place = agent_files.place_of(layer.path, machine)
        top = place.top
        if top and top.is_relative_to(machine.main_root) and not top.is_relative_to(machine.root):
            top = machine.root / top.relative_to(machine.main_root)  # the main worktree's file runs here
        vendor = agent if handler.event in FORMATS[agent].events else place.vendor or agent
        with suppress(FormatError):
            hook = Source(layer, vendor, top).hook(handler, workspace, [])
            folders = str(FILES[agent].project_folder(machine)), str(machine.start)
            yield AgentsHook(hook, agent, *folders, place.vendor not in (None, agent), layer.doubt)


def same_command(
    hook: Hook, theirs: Sequence[AgentsHook], workspace: str, cwd: str | None
) -> Iterator[AgentsHook]:
    """Yield those of the agent's own hooks that run the same command, while the agent is in `cwd`."""
    ours = None
    for one in (one for one in theirs if one.hook.on[0] in hook.on):
        ours = ours or duplicates.identity(
            hook, workspace, folder=selection.working_folder(hook, workspace, one.start, cwd)
        )
        folder = selection.agents_folder(one.hook, one.project, one.start, cwd)
        its = duplicates.identity(one.hook, workspace, one.project, folder)
        if ours == its and duplicates.is_same_call(hook, one.hook):
            yield one


def run_by_agent(hook: Hook, event: Event, theirs: Sequence[AgentsHook], workspace: str) -> list[AgentsHook]:
    """Return those of them that the agent runs for this event. It knows nothing of packages."""
    same = same_command(hook, theirs, workspace, event.cwd)
    return [
        one for one in same if not selection.why_not(structs.replace(one.hook, origin=None), event, workspace)
    ]


def is_left_to_agent(hook: Hook, event: Event, theirs: Sequence[AgentsHook], workspace: str) -> bool:
    # A copy that the agent does not wait for cannot stand in for a guard.
    same = run_by_agent(hook, event, theirs, workspace)
    return any(one.is_enough(event) and hook.background >= one.hook.background for one in same)


def without_repeats(hooks: list[Hook], workspace: str) -> list[Hook]:
    """Return one event's hooks with each included command once. Of its listings, the strictest stays."""
    kept: list[tuple[object, Hook]] = []
    for hook in sorted(hooks, key=lambda hook: (hook.background, hook.on_error != "block", not hook.origin)):
        identity = duplicates.identity(hook, workspace)
        if not any(
            identity == its and (hook.origin or other.origin) and duplicates.is_same_call(hook, other)
            for its, other in kept
        ):
            kept.append((identity, hook))
    return [hook for hook in hooks if any(hook is other for _, other in kept)]
