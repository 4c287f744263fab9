"""Finding a workspace, and keeping its trust record."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from hookd_protocol import addresses, config, jsontext, trust
from hookd_protocol.disk import files, git
from hookd_protocol.jsontext import FormatError


def read_config(path: Path) -> str | None:
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return config.text_of(file.read(config.MAX_SIZE + 1))
    except OSError as error:
        raise FormatError(f"it cannot be read: {error.strerror}") from None


class _Disabled(Struct, kw_only=True):
    format: int = 1
    hooks: dict[str, Annotated[float, Meta(lt=1e10)] | None]


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config_path = folder / addresses.CONFIG_NAME
        self._place = git.place_of(folder)
        state = addresses.state_folder()
        self.record_path = state / "trust" / f"{addresses.key(self._place.path)}.json"
        self.in_force_path = state / "in-force" / f"{addresses.key(folder)}.toml"
        self.disabled_path = state / "disabled" / f"{addresses.key(folder)}.json"

    def has_config(self) -> bool:
        return os.path.isfile(self.config_path)

    def record(self) -> trust.Record | None:
        try:
            record = jsontext.load(jsontext.text_of(self.record_path.read_bytes()), trust.Record)
            current = None if record.repository == self._place.repository() else read_config(self.config_path)
        except (OSError, FormatError):
            return None
        return record if record.versions and trust.holds(record, self._place.repository(), current) else None

    def trust(self, text: str) -> None:
        earlier = self.record()
        self._place.mark()
        record = trust.Record(
            workspace=str(self._place.path),
            repository=self._place.repository(),
            versions=trust.with_version(earlier.versions if earlier else (), text),
        )
        files.write_atomically(self.in_force_path, text.encode())
        files.write_atomically(self.record_path, jsontext.dump_exactly(record))

    def untrust(self) -> None:
        self.record_path.unlink(missing_ok=True)
        self.in_force_path.unlink(missing_ok=True)

    def disabled(self) -> dict[str, float | None]:
        """The hooks that this user has switched off here, each until some Unix time or for good."""
        try:
            names = jsontext.load(jsontext.text_of(self.disabled_path.read_bytes()), _Disabled).hooks
        except (OSError, FormatError):
            return {}
        return {name: until for name, until in names.items() if until is None or until > time.time()}

    def set_disabled(self, names: dict[str, float | None]) -> None:
        files.write_atomically(self.disabled_path, jsontext.dump_exactly(_Disabled(hooks=names)))


def at_and_above(start: Path) -> list[Workspace]:
    start = start.resolve()
    return [Workspace(folder) for folder in (start, *start.parents)]


def find(start: Path) -> Workspace:
    """The nearest trusted folder, else the nearest with a config, else the git root, else `start`."""
    candidates = at_and_above(start)
    for workspace in candidates:
        if workspace.record():
            return workspace
    for workspace in candidates:
        if workspace.has_config():
            return workspace
    existing = next(above.folder for above in candidates if os.path.isdir(above.folder))  # hooks run in it
    return Workspace(git.root_of(existing) or existing)


def starting_folder(named: Iterable[object], cwd: str) -> str:
    """Where an agent started, from the folders that its event names."""
    folders = [addresses.local(folder) for folder in named if isinstance(folder, str) and folder]
    if len(folders) == 1 and os.path.isdir(folders[0]):
        return folders[0]
    # An editor may have several folders open, and the first that has hooks of its own wins.
    with_hooks = (folder for folder in folders if nearest_own(Path(folder)))
    return next(with_hooks, None) or next(filter(os.path.isdir, folders), cwd)


def is_configured(workspace: Workspace) -> bool:
    """Whether there is anything to run, or to warn about."""
    return workspace.has_config() or not files.is_absent(addresses.user_config()) or bool(workspace.record())


def hidden_by(workspace: Workspace) -> Workspace | None:
    """The trusted workspace further up, whose hooks do not run in this one."""
    return next((above for above in at_and_above(workspace.folder)[1:] if above.record()), None)


def nearest_own(start: Path) -> Workspace | None:
    """The nearest folder that has a config, or had one that is still in force."""
    return next((above for above in at_and_above(start) if above.has_config() or above.record()), None)
