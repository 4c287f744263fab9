from pathlib import Path

from hookd_client.installers.base import BYTE_ORDER_MARK, COMMENTS, Installer, folder
from hookd_client.installers.entries import Entries


def home() -> Path:
    return folder("CODEX_HOME", "~/.codex")


INSTALLER = Installer(
    path=lambda: home() / "hooks.json",
    content=Entries("codex"),
    programs=("codex",),
    traces=lambda: [home()],
    afterwards="Restart Codex and approve hookd's entries in /hooks. Until then it skips them silently.",
    intolerant_of=(COMMENTS, BYTE_ORDER_MARK),
    after_removal=(
        "Warning: Codex approves a hook by its place in the file, and silently skips one that has moved up. "
        "Restart it and look in /hooks."
    ),
)
