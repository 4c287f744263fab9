import itertools
import shutil
from pathlib import Path

import click

from hookd_client import edits
from hookd_client.adopting import sources
from hookd_client.adopting.document import Document
from hookd_client.adopting.sources import Source
from hookd_client.edits import Edit
from hookd_client.installers import INSTALLERS, changes
from hookd_client.terminal import say
from hookd_protocol import addresses, adoption
from hookd_protocol.agents.calls import object_in
from hookd_protocol.disk import git
from hookd_protocol.disk.workspace import Workspace, nearest_own
from hookd_protocol.hookfiles import Handler
from hookd_protocol.jsontext import FormatError


@click.command("init")
@click.option("--move", is_flag=True, help="Take adopted hooks out of the agents' files, keeping a backup.")
@click.option("--user", is_flag=True, help="Adopt user-level hooks into the user-wide hookd.toml.")
@click.option(
    "--plugin",
    "plugins",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Adopt this Claude Code plugin's hooks too.",
)
def command(move: bool, user: bool, plugins: tuple[Path, ...]) -> None:
    """Write a hookd.toml, adopting the hooks that Claude Code, Codex and Antigravity already list."""
    root = _project_root()
    path = addresses.user_config() if user else root / addresses.CONFIG_NAME
    found = sources.of_user() if user else sources.of_project(root)
    found += [source for plugin in plugins for source in sources.of_plugin(plugin, root)]
    with edits.blaming(path):
        before = edits.read(path)
        document = Document(before)
    # Every file is read before any is written, so a broken one leaves all as they were.
    listed = [(source, text) for source in found if (text := _checked_text(source))]

    adopted: list[Source] = []
    moves: list[Edit] = []
    for source, text in listed:
        moving = move and source.movable
        if taken := _adopt(source, text, document, moving, root):
            adopted.append(source)
            if moving:
                with edits.blaming(source.path):
                    moves.append(Edit(source.path, text, source.without(text, taken)))

    Edit(path, before, document.text()).apply()
    if before is None and not user:
        path.chmod(0o644)
    say(f"{path} needed no change." if document.text() == before else f"Wrote {path}.")
    for folder in filter(None, (source.data for source in adopted)):
        folder.mkdir(parents=True, exist_ok=True)
    for edit in moves:
        backup = _back_up(edit.path)
        edit.apply()
        say(f"Took the adopted hooks out of {edit.path}. It was saved as {backup}.")
    for advice in _advice(adopted, move, user, root):
        say(advice)


def _project_root() -> Path:
    """The nearest folder with hooks of any kind, but never above the repository, nor the home folder."""
    here = Path.cwd()
    top = git.root_of(here)
    if top is None or top == Path.home().resolve():  # a repository of dotfiles is no project
        return here
    for folder in (here, *here.parents):
        if (
            folder == top
            or Workspace(folder).has_config()
            or any(map(_has_hooks, sources.of_project(folder)))
        ):
            return folder
    return top


def _has_hooks(source: Source) -> bool:
    """Claude Code saves permissions in whichever folder it was started in, so a file alone proves nothing."""
    return bool(source.handlers(source.parse(_checked_text(source) or "")))


def _checked_text(source: Source) -> str | None:
    with edits.blaming(source.path):
        text = edits.read(source.path)
        source.parse(text or "")
        return text


def _adopt(source: Source, text: str, document: Document, moving: bool, root: Path) -> list[Handler]:
    origin = str(source.path.relative_to(root) if source.path.is_relative_to(root) else source.path)
    settings, taken = source.parse(text), []
    for handler in source.handlers(settings):
        try:
            keys = adoption.adopt(handler, source.format, settings) | source.keys
            name = document.adopt(keys, origin, source.run_by, moving)
        except FormatError as error:
            say(f"Left alone: {handler.event} in {origin} ({handler.command[:60] or 'no command'}): {error}.")
        else:
            say(f"Adopted {name}: {handler.event} in {origin}.")
            taken.append(handler)
    if taken and (variables := object_in(settings.get("env"))):  # not copied, since they may be secrets
        say(
            f"Warning: only Claude Code sets the variables in {origin} ({', '.join(variables)}). "
            "If a hook needs one, add it to that hook's `env`."
        )
    return taken


def _back_up(path: Path) -> Path:
    folder = path.parent
    if path.name == "settings.local.json":  # it may hold secrets, and git would not ignore a copy beside it
        folder = addresses.state_folder() / "backups" / addresses.key(folder)
        folder.mkdir(0o700, parents=True, exist_ok=True)
    names = (folder / f"{path.name}.bak{number or ''}" for number in itertools.count())
    return Path(shutil.copy2(path, next(name for name in names if not name.exists())))


def _advice(adopted: list[Source], move: bool, user: bool, root: Path) -> list[str]:
    advice = []
    paths = [source.path for source in adopted]
    if root / ".claude/settings.json" in paths and not (move or user):
        advice.append(
            "Warning: Claude Code skips its own project hooks when it is started in a subfolder. "
            "`hookd init --move` hands them to hookd, which does not."
        )
    if not user and (root / ".claude/settings.local.json" in paths or not all(s.movable for s in adopted)):
        advice.append(
            "Warning: hooks from settings.local.json or a plugin are yours alone. Look before you commit."
        )
    if move and any(source.run_by and not source.movable for source in adopted):
        advice.append("A plugin's own files are never changed, so Claude Code still runs its hooks itself.")
    moved = [source.run_by for source in adopted if move and source.movable]
    movers = dict.fromkeys(
        agent for run_by in moved for agent in run_by if agent == run_by[0] or INSTALLERS[agent].is_present()
    )
    advice += filter(None, (INSTALLERS[agent].after_removal for agent in movers))
    if missing := [agent for agent in movers if not changes.is_installed(agent)]:
        advice.append(
            f"Warning: under {', '.join(missing)}, the moved hooks are off until you run "
            f"`hookd install {' '.join(missing)}`."
        )
    if not user and (outer := nearest_own(root.parent)) and outer.folder != root:
        advice.append(
            f"Warning: once this file is trusted, the hooks in {outer.config_path} are off in {root}."
        )
    if not user:
        advice.append(
            "Read the file, then run `hookd trust`. Until then hookd runs none of what is new in it."
        )
    return advice
