"""Paths as agents and editors write them."""

import os.path
import re
import sys
from fnmatch import fnmatch
from pathlib import PurePath


def local(path: str) -> str:
    """Strip what editors and Rust programs put before a Windows drive, as in /c:/src."""
    if sys.platform == "win32":
        return re.sub(r"^(?:[/\\]|\\\\\?\\)(?=[A-Za-z]:)", "", path)
    else:
        return path


def absolute(path: str, cwd: str | None) -> str:
    return os.path.normpath(os.path.join(local(cwd or ""), local(path)))


def fits_glob(path: PurePath, pattern: str) -> bool:
    """Return whether a whole path fits a glob, in which ** stands for any number of folders."""
    return _fits(path.parts, PurePath(pattern).parts)


def _fits(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    if not pattern:
        return not parts
    if pattern[0] == "**":
        return any(_fits(parts[skipped:], pattern[1:]) for skipped in range(len(parts) + 1))
    return bool(parts) and fnmatch(parts[0], pattern[0]) and _fits(parts[1:], pattern[1:])
