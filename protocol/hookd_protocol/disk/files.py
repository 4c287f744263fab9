"""Reading and writing files, and folders that only their owner may enter."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from hookd_protocol import jsontext


def read_end(path: str, limit: int = 4 * 1024 * 1024) -> str:
    """The last of a file's text, or "" if it cannot be read."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - limit))
                return jsontext.text_of(file.read(limit))
    return ""


def write_atomically(path: Path, data: bytes) -> None:
    """A reader sees the old content or the new. A symlink stays one, and the mode is kept."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.touch(0o600)
        draft.write_bytes(data)
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def claim_private_folder(path: Path) -> None:
    """Make the folder, or check that it is ours: anyone could have put one of that name in /tmp."""
    path.mkdir(0o700, parents=True, exist_ok=True)
    if sys.platform != "win32":  # there it is inside the user's profile
        found = path.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid():
            raise PermissionError(f"{path} is not a folder that belongs to you")
        if found.st_mode & 0o077:
            raise PermissionError(f"{path} is open to other users; run chmod 700 on it")


def is_absent(path: Path) -> bool:
    """For certain: not behind a link that leads nowhere, nor in a folder that cannot be entered."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return not any(os.path.islink(above) and not os.path.exists(above) for above in path.parents)
    except OSError:
        pass
    return False
