"""The configuration in force: the user's file, then the trusted version of the workspace's."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hookd_protocol import addresses, config, trust
from hookd_protocol.config import Config, ConfigFile
from hookd_protocol.disk import files
from hookd_protocol.disk.workspace import Workspace, read_config
from hookd_protocol.jsontext import FormatError


class Settings(NamedTuple):
    config: Config
    trusted: bool
    warnings: tuple[str, ...]  # hooks are off, or are not the ones in the file


class SettingsWatcher:
    """Looks at its files for each event. That takes microseconds, and no change is ever seen late."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._user_path = addresses.user_config()
        self._last_good_user_path = addresses.state_folder() / "in-force" / "user.toml"
        self._watched: tuple[str, ...] = ()
        self._stamps: list[object] = []
        self._settings = self._load()

    def current(self) -> Settings:
        if self._stamps != [stamp(path) for path in self._watched]:
            self._settings = self._load()
        return self._settings

    def _load(self) -> Settings:
        workspace = Workspace(self._folder)
        self._watched = tuple(map(str, (self._user_path, workspace.config_path, workspace.record_path)))
        self._stamps = [stamp(path) for path in self._watched]
        warnings: list[str] = []
        record = workspace.record()
        user_file = self._user_file(warnings)
        # Someone working in the config folder itself must not get each hook twice.
        is_user_file = workspace.config_path == self._user_path.resolve()
        workspace_file = ConfigFile() if is_user_file else _workspace_file(workspace, record, warnings)
        return Settings(config.combine(user_file, workspace_file), record is not None, tuple(warnings))

    def _user_file(self, warnings: list[str]) -> ConfigFile:
        try:
            text = read_config(self._user_path) or ""
            parsed = config.parse(text)
        except FormatError as error:
            parsed = ConfigFile()
            with suppress(FormatError):
                parsed = config.parse(_recall(self._last_good_user_path) or "")
            outcome = "Its last good version stays in force." if parsed.hooks else "Its hooks are off."
            warnings.append(f"{self._user_path}: {error}. {outcome}")
        else:
            _remember(self._last_good_user_path, text)
        return parsed


def _workspace_file(workspace: Workspace, record: trust.Record | None, warnings: list[str]) -> ConfigFile:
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
    _remember(workspace.in_force_path, text)
    try:
        return config.parse(text)
    except FormatError as error:
        warnings.append(f"{path}: {error}. Its hooks are off.")
        return ConfigFile()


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
