"""Whether the folder that a client started in still belongs to this daemon's workspace."""

import os
from functools import lru_cache
from pathlib import Path

from hookd_protocol import addresses
from hookd_protocol.disk import workspace
from hookd_protocol.disk.settings import stamp, untrusted
from hookd_protocol.jsontext import FormatError


class Neighbourhood:
    def __init__(self, folder: Path) -> None:
        self._workspace = folder
        self._trust_folder = str(workspace.Workspace(folder).record_path.parent)
        self._look = lru_cache(maxsize=64)(self._look_afresh)

    def check(self, start: str) -> tuple[str, ...]:
        """Warnings about configs nearer to the client, which are not trusted.

        Raises FormatError once one of them is, or this workspace no longer is, so the client dials again.
        """
        start = addresses.local(start)
        present = [path for path in _configs_above(start) if os.access(path, os.F_OK)]
        return self._look(start, (stamp(self._trust_folder), *present, *map(stamp, present)))

    def _look_afresh(self, start: str, stamps: object) -> tuple[str, ...]:
        if (found := workspace.find(Path(start))).folder != self._workspace:
            raise FormatError(f"{start} belongs to the workspace {found.folder}, not to {self._workspace}")
        nearer = [
            Path(path) for path in _configs_above(start) if self._workspace in Path(path).parent.parents
        ]
        return tuple(untrusted(path) for path in nearer if os.path.isfile(path))


@lru_cache(maxsize=64)
def _configs_above(start: str) -> tuple[str, ...]:
    folder = Path(start).resolve()
    return tuple(str(above / addresses.CONFIG_NAME) for above in (folder, *folder.parents))
