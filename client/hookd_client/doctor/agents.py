"""Checks of how each agent is connected."""

from collections.abc import Iterator
from contextlib import suppress

from hookd_client import edits
from hookd_client.installers import INSTALLERS, changes
from hookd_client.terminal import Problem
from hookd_protocol.disk.settings import Settings
from hookd_protocol.disk.workspace import Workspace
from hookd_protocol.jsontext import FormatError
from hookd_protocol.status import Finding


def connected() -> list[str]:
    return [name for name in INSTALLERS if changes.is_installed(name)]


def installation(workspace: Workspace, settings: Settings) -> Iterator[Finding]:
    names = [name for name, agent in INSTALLERS.items() if agent.is_present() or changes.is_installed(name)]
    hooks = settings.config.hooks
    for name in names:
        if not hooks or any(name in (hook.agents or [name]) for hook in hooks):
            yield from _problems(name, workspace)
    for hook in hooks:
        if hook.agents and "acp" not in hook.agents and set(hook.agents).isdisjoint(names):
            yield Finding(
                f"The hook {hook.name!r} is only for {', '.join(hook.agents)}, and none of them is here.",
                "Run `hookd install` with such an agent's name, or change the hook's `agents`.",
            )


def _problems(name: str, workspace: Workspace) -> Iterator[Finding]:
    installer, install = INSTALLERS[name], f"`hookd install {name}`"
    try:
        edit = changes.installation(name)
    except (Problem, OSError) as error:
        yield Finding(f"{name}: {error}.", f"Mend that file, then run {install}.")
        return
    if not changes.is_installed(name):
        yield Finding(f"{name} is on this machine, but runs none of hookd's hooks.", f"Run {install}.")
        return
    if edit.after != edit.before:
        yield Finding(f"{name}: what {edit.path} has is incomplete, or for another hookd.", f"Run {install}.")
    for flaw in installer.why_ignored(edit.before or ""):
        yield Finding(f"{name} runs no hooks, because {edit.path} has {flaw}.", "Take that out of the file.")
    for path in (workspace.folder / file for file in installer.project_files):
        with suppress(FormatError, OSError):
            for flaw in installer.switched_off(edits.read(path) or ""):
                yield Finding(
                    f"{name} runs no hooks here, because {path} has {flaw}.", "Take that out of the file."
                )
    if skipped := installer.unapproved(edit.before or ""):
        yield Finding(f"{name} skips hookd's entries for {', '.join(skipped)}.", installer.afterwards)
