"""The configuration in force: the user's file, then the trusted version of the workspace's."""

import math
import os
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import structs

from hookd_protocol import addresses, config, matchers, trust
from hookd_protocol.config import Config, ConfigFile
from hookd_protocol.disk import files
from hookd_protocol.disk.workspace import Workspace, hidden_by, read_config
from hookd_protocol.hook import Hook
from hookd_protocol.jsontext import FormatError
from hookd_protocol.status import HookStatus

_Remember = Callable[[Path, str], None]


class Settings:
    def __init__(
        self, listed: Config, trusted: bool, warnings: list[str], disabled: dict[str, float | None]
    ) -> None:
        self.listed = listed.hooks
        self.disabled = {hook.name: disabled[hook.name] for hook in listed.hooks if hook.name in disabled}
        enabled = tuple(hook for hook in listed.hooks if hook.name not in disabled)
        self.config = structs.replace(listed, hooks=enabled)
        self.trusted = trusted
        # Hooks are off, or are not the ones in the file.
        self.warnings = (*warnings, *(is_disabled(*switch) for switch in self.disabled.items()))
        self.expiry = min(filter(None, self.disabled.values()), default=math.inf)
        self.required_tools = [hook.requires_tool for hook in enabled if hook.requires_tool]
        self.triggers = sorted({trigger for hook in enabled for trigger in hook.on})
        self.hooks_on = lru_cache(maxsize=256)(self._hooks_on)  # so that other hooks cost an event nothing

    def _hooks_on(self, trigger: str, tool: str | None) -> list[Hook]:
        due = (hook for hook in self.config.hooks if trigger in hook.on)
        return [hook for hook in due if tool is None or matchers.matches(hook.tools, tool)]

    def status_of(self, hook: Hook) -> HookStatus:
        """What can be said of it before it has run."""
        return HookStatus(
            name=hook.name,
            on=list(hook.on),
            start=hook.start,
            disabled=hook.name in self.disabled,
            disabled_until=self.disabled.get(hook.name),
        )


def is_disabled(name: str, until: float | None) -> str:
    end = time.strftime(" until %Y-%m-%d %H:%M", time.localtime(until)) if until else ""
    return f"the hook {name!r} is disabled{end}. `hookd enable {shlex.quote(name)}` turns it on again."


class SettingsWatcher:
    """Looks at its files for each event. That takes microseconds, and no change is ever seen late."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._watched: tuple[str, ...] = ()
        self._stamps: list[object] = []
        self._settings = self._load()

    def current(self) -> Settings:
        if self._stamps != [stamp(path) for path in self._watched] or time.time() >= self._settings.expiry:
            self._settings = self._load()
        return self._settings

    def _load(self) -> Settings:
        workspace = Workspace(self._folder)
        own = workspace.config_path, workspace.record_path, workspace.disabled_path
        self._watched = tuple(map(str, (addresses.user_config(), *own)))
        self._stamps = [stamp(path) for path in self._watched]
        return read(workspace, _remember)


def read(workspace: Workspace, remember: _Remember = lambda path, text: None) -> Settings:
    """Only the daemon remembers what is in force, or a command could use up a notice that an agent is due."""
    warnings: list[str] = []
    record = workspace.record()
    found = [_user_file(warnings, remember)]
    # Someone working in the config folder itself must not get each hook twice.
    if workspace.config_path != addresses.user_config().resolve():
        found.append(_workspace_file(workspace, record, warnings, remember))
    return Settings(config.combine(*found), record is not None, warnings, workspace.disabled())


def _user_file(warnings: list[str], remember: _Remember) -> ConfigFile:
    path, last_good = addresses.user_config(), addresses.state_folder() / "in-force" / "user.toml"
    try:
        if (text := read_config(path)) is None and not files.is_absent(path):
            raise FormatError("it leads to no file")
        parsed = config.parse(text or "")
    except FormatError as error:
        parsed = ConfigFile()
        with suppress(FormatError):
            parsed = config.parse(_recall(last_good) or "")
        outcome = "Its last good version stays in force." if parsed.hooks else "Its hooks are off."
        warnings.append(f"{path}: {error}. {outcome}")
    else:
        remember(last_good, text or "")
    return parsed


def text_in_force(workspace: Workspace) -> str | None:
    if (record := workspace.record()) is None:
        return None
    return trust.in_force(record, _recall(workspace.config_path), _recall(workspace.in_force_path))


def _workspace_file(
    workspace: Workspace, record: trust.Record | None, warnings: list[str], remember: _Remember
) -> ConfigFile:
    path = workspace.config_path
    if record is None:
        if workspace.has_config():
            warnings.append(untrusted(path))
        return ConfigFile()
    current, change = None, "was deleted"
    try:
        if (current := read_config(path)) is not None:
            config.parse(current)
            change = "has changed since it was trusted"
    except FormatError as error:
        change = f"has changed and is broken: {error}"
    previous = _recall(workspace.in_force_path)
    text = trust.in_force(record, current, previous)
    if text != current:
        warnings.append(
            f"{path} {change}. The last trusted version stays in force until you run `hookd trust`."
        )
    elif previous not in (None, text):
        warnings.append(f"{path} switched to another version that you trusted, which is now in force.")
    remember(workspace.in_force_path, text)
    try:
        return config.parse(text)
    except FormatError as error:
        warnings.append(f"{path}: {error}. Its hooks are off.")
        return ConfigFile()


def what_it_hides(workspace: Workspace) -> str | None:
    """A sentence, if trusting this workspace has switched off hooks from further up."""
    if not workspace.record() or not (outer := hidden_by(workspace)):
        return None
    kept = {hook.run for hook in read(workspace).listed}
    names = ", ".join(hook.name for hook in read(outer).config.hooks if hook.run not in kept)
    return f"These hooks of {outer.config_path} are off in {workspace.folder}: {names}." if names else None


def untrusted(path: Path) -> str:
    return f"{path} is not trusted, so its hooks are off. Read it, then run `hookd trust` in its folder."


def stamp(path: str) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _recall(path: Path) -> str | None:
    with suppress(FormatError):
        return read_config(path)
    return None


def _remember(path: Path, text: str) -> None:
    if text != (_recall(path) or ""):
        with suppress(OSError):  # hooks run on a full disk too
            files.write_atomically(path, text.encode())
