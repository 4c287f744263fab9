from pathlib import Path

from hookd_client.installers.base import COMMENTS, Installer, folder
from hookd_client.installers.entries import Entries


def home() -> Path:
    return folder("CLAUDE_CONFIG_DIR", "~/.claude")


INSTALLER = Installer(
    path=lambda: home() / "settings.json",
    content=Entries("claude"),
    programs=("claude",),
    traces=lambda: [home()],
    afterwards="",
    intolerant_of=(COMMENTS,),
    off_switches=((("disableAllHooks",), True),),
    project_files=(".claude/settings.json", ".claude/settings.local.json"),
)
