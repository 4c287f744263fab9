"""What an installer is. It computes a file's new text, and the commands do the writing."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from hookd_protocol import jsonedit
from hookd_protocol.jsonedit import Location

COMMENTS, BYTE_ORDER_MARK = "comments", "a byte-order mark"


class Content(Protocol):
    def installed(self, text: str | None) -> str:
        """The file's text with hookd in it. None stands for no file. Raises FormatError."""

    def uninstalled(self, text: str) -> str | None:
        """The file's text without hookd."""


class Installer(NamedTuple):
    path: Callable[[], Path]  # the user-level file that connects the agent
    content: Content
    programs: tuple[str, ...]
    traces: Callable[[], list[Path]]  # what the agent makes once it has been used
    afterwards: str  # what the user must still do
    intolerant_of: tuple[str, ...] = ()  # what makes the agent ignore the whole file
    off_switches: tuple[tuple[Location, bool], ...] = ()  # settings that turn the file's hooks off
    after_removal: str = ""  # what the user must do once entries have been taken out from among others
    project_files: tuple[str, ...] = ()  # where a project can use those switches too
    unapproved: Callable[[str], list[str]] = lambda text: []  # the events whose entries still need approval

    def why_ignored(self, text: str) -> list[str]:
        found = {COMMENTS: jsonedit.has_comments(text), BYTE_ORDER_MARK: text.startswith("\ufeff")}
        return [flaw for flaw in self.intolerant_of if found[flaw]] + self.switched_off(text)

    def switched_off(self, text: str) -> list[str]:
        flaws = []
        for location, off in self.off_switches:
            with suppress(KeyError, TypeError):
                if jsonedit.get(jsonedit.value_of(text), location) is off:
                    flaws.append(f"{'.'.join(map(str, location))} set to {str(off).lower()}")
        return flaws

    def is_present(self) -> bool:
        return any(map(shutil.which, self.programs)) or any(path.exists() for path in self.traces())


def folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
