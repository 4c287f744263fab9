"""Following a hookd.toml's [[include]] tables to every hook that it stands for."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from hookd_protocol.disk import addresses
from hookd_protocol.model import scripts
from hookd_protocol.model.hook import Hook, Origin
from hookd_protocol.sources import agent_files, config, naming
from hookd_protocol.sources.agent_files import CONFIG_KEY, MAX_HOOKS, Place, Source
from hookd_protocol.sources.config import ConfigFile, Include
from hookd_protocol.sources.versions import Versions
from hookd_protocol.text import hookfiles
from hookd_protocol.text.hookfiles import Handler
from hookd_protocol.text.jsontext import FormatError
from hookd_protocol.vendors import FORMATS
from hookd_protocol.vendors.claude import plugins
from hookd_protocol.vendors.formats import Unsupported
from hookd_protocol.vendors.machine import Layer, Machine, Scope

_IN_A_REPOSITORY = (addresses.CONFIG_NAME, "hooks/hooks.json")  # what is included if no `file` is given


class Found(NamedTuple):
    """One hook in some file, whether or not hookd can run it."""

    hook: Hook
    written_name: str  # before it was given a name of its own among all the hooks
    path: Path
    is_user_wide: bool
    why_not: str = ""  # why hookd never runs it
    source: Source | None = None
    handler: Handler | None = None
    through: tuple[Include, ...] = ()  # the tables that include it, from the outermost

    @property
    def label(self) -> str:
        """Its file or, since an update moves that, its plugin."""
        plugin = self.source.layer.plugin if self.source else None
        return f"the plugin {plugin.name}" if plugin else str(self.path)


class _Parent(NamedTuple):
    """The hookd.toml whose tables are being followed."""

    path: Path
    is_user_wide: bool
    through: tuple[Include, ...] = ()  # the tables that led to it
    package: str = ""
    is_machine_wide: bool = False
    is_pinned: bool = False  # it is in a repository, whose commit id the trusted text holds


class Unfetched(NamedTuple):
    """An included repository that is not on this machine yet."""

    include: Include
    parent: Path
    is_user_wide: bool


class Loader:
    """The hooks of the machine's, the user's and the workspace's file, in the order written."""

    def __init__(self, versions: Versions, machine: ConfigFile, user: ConfigFile, own: ConfigFile) -> None:
        self.versions = versions
        self.warnings: list[str] = []
        self.notes: list[str] = []  # about tables that do nothing, which may be as the user meant it
        self.files: set[Path] = set()  # that are included
        self.unfetched: list[Unfetched] = []
        self._workspace = versions.workspace.folder
        self._seen = {(True, addresses.user_config()), (False, versions.workspace.config_path)}
        self._skips: list[str] = []
        everyones = _Parent(addresses.machine_config(), is_user_wide=True, is_machine_wide=True)
        found = [
            *map(_as_machine_wide, self._tables(machine, everyones)),
            *self._tables(user, _Parent(addresses.user_config(), is_user_wide=True)),
            *self._tables(own, _Parent(versions.workspace.config_path, is_user_wide=False)),
        ]
        self.found = [one._replace(why_not=one.why_not or _why_skipped(one)) for one in named(found)]
        names = {name for one in self.found for name in (one.written_name, one.hook.name)}
        unknown = (name for name in self._skips if name not in names)
        self.notes += [f"`skip` has {name!r}, which names no hook." for name in unknown]

    def _tables(self, file: ConfigFile, parent: _Parent) -> Iterator[Found]:
        for table in file.tables:
            if isinstance(table, Hook):
                yield Found(self._of_config(table, parent), table.name, parent.path, parent.is_user_wide)
                continue
            inner = parent._replace(through=(*parent.through, table))
            self._skips += table.skip
            yield from (_with_options(one, table) for one in self._of_include(table, inner))

    def _of_include(self, include: Include, parent: _Parent) -> Iterator[Found]:
        if include.plugin:
            return self._of_plugins(include.plugin, parent)
        if not include.repo:
            return self._of_glob(parent.path.parent, include.file, parent)
        self.versions.reader.watch(top := addresses.checkout(include.rev))
        default = next((name for name in _IN_A_REPOSITORY if os.path.isfile(top / name)), "")
        if not os.path.isdir(top):
            self.unfetched.append(Unfetched(include, parent.path, parent.is_user_wide))
            self.warnings.append(f"the hooks of {include.repo} are off. `hookd trust` fetches them.")
        elif not (include.file or default):
            missing = " and no ".join(_IN_A_REPOSITORY)
            self.warnings.append(f"{include.repo} has no {missing} at {include.rev}.")
        else:
            return self._of_glob(top, include.file or default, parent._replace(package="", is_pinned=True))
        return iter(())

    def _of_config(self, hook: Hook, parent: _Parent) -> Hook:
        """Give a [[hook]] its origin, and its file's folder if it is included or its script is there."""
        folder = parent.path.parent
        if parent.is_machine_wide:
            is_beside = any(os.path.isfile(folder / one) for one in scripts.relative_scripts(hook))
            cwd = str(folder / (hook.cwd or "")) if is_beside else hook.cwd
            return structs.replace(hook, cwd=cwd, origin=Origin(str(parent.path)))
        if hook.settings_env and hook.dialect in FORMATS and (settings := self._settings(hook.dialect, None)):
            variables = FORMATS[hook.dialect].variables(settings, settings[0])
            hook = structs.replace(hook, inherited_env=dict(variables))
        if not parent.through:
            return hook
        is_at_home = parent.package or folder == self._workspace or hook.folder != "workspace"
        cwd = hook.cwd if is_at_home else str(folder / (hook.cwd or ""))
        return structs.replace(hook, cwd=cwd, origin=Origin(str(parent.path), parent.package))

    def _of_glob(self, folder: Path, pattern: str, parent: _Parent) -> Iterator[Found]:
        folder, rest = _split(folder, os.path.expanduser(pattern))
        is_pinned = parent.is_pinned and folder.is_relative_to(addresses.checkout(""))
        scope: Scope = "user" if parent.is_user_wide or is_pinned else "project"
        is_literal = not glob.has_magic(rest) or os.path.isfile(folder / rest)
        paths = [folder / rest] if is_literal else self.versions.glob(folder, rest, scope)
        if not paths and parent.through[-1] not in config.AGENTS_FILES:
            self.notes.append(f"{parent.path} includes {pattern}, which matches no file.")
        for path in paths:
            if (parent.is_user_wide, path) not in self._seen:
                self._seen.add((parent.is_user_wide, path))
                place = agent_files.place_of(path, self.versions.machine)
                yield from self._of_file(path, place, "user" if place.is_users else scope, parent)

    def _of_file(self, path: Path, place: Place, scope: Scope, parent: _Parent) -> Iterator[Found]:
        self.files.add(path)
        if (layer := self.versions.load(path, scope)) is None:
            # Not everybody has an agent's own file. Any other that is missing is likely a slip.
            if not (place.vendor or os.path.isfile(path) or path in self.versions.broken):
                what = "is a folder; include the files in it" if os.path.isdir(path) else "does not exist"
                self.warnings.append(f"{parent.path} includes {path}, which {what}.")
        elif CONFIG_KEY in layer.settings:
            is_package = not parent.is_user_wide and self._workspace in path.parent.parents
            inner = parent._replace(path=path, package=str(path.parent) if is_package else "")
            yield from self._tables(config.parse(layer.settings[CONFIG_KEY]), inner)
        else:
            vendor = place.vendor or agent_files.vendor_of(layer)
            top = place.top or (None if place.is_users or not parent.package else Path(parent.package))
            layer = layer._replace(scope="project") if place.top else _as_plugin(layer)
            yield from self._of_source(Source(layer, vendor, top), parent)

    def _of_plugins(self, name: str, parent: _Parent) -> Iterator[Found]:
        machine, settings = self.versions.machine, self._settings("claude", None)
        switches = plugins.switches(settings)
        own = [layer for layer in settings if parent.is_user_wide or layer.scope == "project"]
        for one in plugins.switches(own) if name == "*" else [name]:
            layers: list[Layer] = []
            if root := plugins.root_of(machine, one):
                layers = plugins.hook_files(machine, one, root, plugins.data_folder(machine, one), settings)
                self.files |= {root / "hooks/hooks.json"}
            problem = "is not installed" if not root else "is disabled" if not switches.get(one) else ""
            if name != "*" and (problem or not layers):
                lack = "has no hooks" if root and os.path.isdir(root) else f"is missing from {root}"
                cause = problem or lack
                self.warnings.append(f"the plugin {one} {cause} in Claude Code, so none of its hooks run.")
            for layer in layers:
                for found in self._of_source(Source(layer, "claude"), parent):
                    yield found._replace(why_not=f"its plugin {problem}") if problem else found

    def _settings(self, vendor: str, top: Path | None) -> list[Layer]:
        top = top if top and top.is_relative_to(self._workspace) else self._workspace
        return FORMATS[vendor].settings(self.versions.machine._replace(start=top, root=top, main_root=top))

    def _of_source(self, source: Source, parent: _Parent) -> Iterator[Found]:
        handlers, path = source.handlers(), source.layer.path
        if len(handlers) > MAX_HOOKS:
            self.warnings.append(f"{path} is over the limit of {MAX_HOOKS:,} hooks, so none of them run.")
            return
        # No setting of a user's or a project's may switch a machine-wide hook off.
        has_settings = handlers and not parent.is_machine_wide
        settings = self._settings(source.vendor, source.top) if has_settings else []
        for handler in handlers:
            why_not = FORMATS[source.vendor].why_off(settings, source.layer, handler)
            try:
                hook = source.hook(handler, self._workspace, settings)
            except FormatError as error:
                if not (why_not or isinstance(error, Unsupported)):
                    place = f"{path}{self._line(source, handler)}"
                    self.warnings.append(f"{place}: a {handler.event} hook is off, because {error}.")
                hook, why_not = source.stand_in(handler), why_not or str(error)
            yield Found(hook, hook.name, path, parent.is_user_wide, why_not, source, handler)

    def _line(self, source: Source, handler: Handler) -> str:
        path = source.layer.path
        with suppress(FormatError, LookupError, StopIteration):  # the file may not be as it was trusted
            text = self.versions.reader.read(path) or ""
            return f", line {hookfiles.line_of(text, handler.location, path.suffix == '.toml')}"
        return ""


def _split(folder: Path, pattern: str) -> tuple[Path, str]:
    """Return a pattern's leading folders, which are taken as written, and the rest."""
    parts = list(Path(pattern).parts) or ["."]
    while len(parts) > 1 and (not glob.has_magic(parts[0]) or os.path.isdir(folder / parts[0])):
        folder = Path(os.path.normpath(folder / parts.pop(0)))
    return folder, "/".join(parts)


def _as_plugin(layer: Layer) -> Layer:
    """Give a plugin's hooks.json the plugin's variables, although it is included by its path."""
    root = layer.path.parent.parent
    if layer.path.parts[-2:] != ("hooks", "hooks.json"):
        return layer
    return layer._replace(plugin=plugins.at(root, root.name, own_data_folder(root.name)))


def own_data_folder(plugin: str) -> Path:
    """Return the data folder of a plugin that Claude Code has not installed."""
    return addresses.state_folder() / "plugins" / re.sub("[^A-Za-z0-9_-]", "-", plugin)


def _as_machine_wide(found: Found) -> Found:
    origin = Origin(str(found.path), is_machine_wide=True)
    return found._replace(hook=structs.replace(found.hook, origin=origin))


def _with_options(found: Found, include: Include) -> Found:
    hook = found.hook
    hook = structs.replace(
        hook,
        except_agents=tuple(dict.fromkeys(hook.except_agents + include.except_agents)),
        on_error=hook.on_error if hook.background else include.on_error or hook.on_error,
        start=include.start or hook.start,
    )
    return found._replace(hook=hook, through=(include, *found.through))


def _why_skipped(found: Found) -> str:
    names = {found.written_name, found.hook.name}
    return "its [[include]] skips it" if any(names & set(include.skip) for include in found.through) else ""


def named(found: list[Found]) -> list[Found]:
    """Give each hook a name of its own. The [[hook]] tables of the main files choose first."""
    is_included = [bool(one.hook.origin and (one.through or not one.hook.is_machine_wide)) for one in found]
    own = [one for one, its in zip(found, is_included, strict=True) if not its]
    included = [structs.replace(one.hook, name=one.written_name) for one in compress(found, is_included)]
    taken = naming.numbered(one.written_name for one in own)
    names = iter(taken), iter(naming.qualified(included, set(taken)))
    return [
        one._replace(hook=structs.replace(one.hook, name=next(names[its])))
        for one, its in zip(found, is_included, strict=True)
    ]


def users_files(machine: Machine) -> ConfigFile:
    """Return a user-wide config that includes every agent's personal files, and all of the user's plugins."""
    home = machine.home
    globs = [path for format in FORMATS.values() for path in format.user(machine)]
    short = (Path("~", path.relative_to(home)) if path.is_relative_to(home) else path for path in globs)
    return ConfigFile(tables=(*(Include(file=path.as_posix()) for path in short), Include(plugin="*")))
