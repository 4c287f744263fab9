from pathlib import Path

from hookd_client.installers.base import Installer, folder
from hookd_client.installers.entries import Entries


def home() -> Path:
    return folder("CODEX_HOME", "~/.codex")


INSTALLER = Installer(
    path=lambda: home() / "hooks.json",
    content=Entries("codex"),
    programs=("codex",),
    traces=lambda: [home()],
    afterwards="Restart Codex and approve hookd's entries in /hooks. Until then it skips them silently.",
    reads_comments=False,
)
