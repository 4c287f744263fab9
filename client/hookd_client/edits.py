"""Changing a file that belongs to the user."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hookd_client.terminal import Problem, say
from hookd_protocol.disk.files import write_atomically
from hookd_protocol.jsontext import FormatError


def read(path: Path) -> str | None:
    """Its text, with any byte-order mark and line ends as they are. None if there is no such file."""
    try:
        return path.read_bytes().decode() if path.exists() else None
    except UnicodeDecodeError:
        raise FormatError("it is not UTF-8 text") from None


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise Problem(f"{path} was left as it is: {error}") from None


class Edit(NamedTuple):
    path: Path
    before: str | None
    after: str | None

    def apply(self) -> None:
        if self.after == self.before:
            return
        if self.after is None:
            self.path.resolve().unlink()  # through a symlink, as it was written
        else:
            write_atomically(self.path, self.after.encode())

    def show(self) -> None:
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        if self.path.suffix != ".js":
            for line in difflib.unified_diff(before, after, str(self.path), str(self.path), lineterm=""):
                say(line.expandtabs())
