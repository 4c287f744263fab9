"""What an installer is. It computes a file's new text, and the commands do the writing."""

from pathlib import Path
from typing import Protocol


class Installer(Protocol):
    AFTERWARDS: str  # what the user must still do

    def path(self) -> Path:
        """The user-level file that connects the agent."""

    def installed(self, text: str | None) -> str:
        """That file's text with hookd in it. None stands for no file. Raises FormatError."""

    def uninstalled(self, text: str) -> str | None:
        """That file's text without hookd."""
