import sys
from pathlib import Path

from hookd_client.installers import lines
from hookd_client.installers.base import Installer, folder
from hookd_client.installers.entries import Entries
from hookd_protocol.jsontext import JsonObject


def _home() -> Path:
    return folder("COPILOT_HOME", "~/.copilot")


def _entry(event: str, command: str, seconds: int) -> JsonObject:
    return {
        "type": "command",
        "powershell" if sys.platform == "win32" else "bash": command,
        "timeoutSec": seconds,
    }


INSTALLER = Installer(
    path=lambda: _home() / "hooks" / "hookd.json",
    content=Entries("copilot", _entry, version=1, on_windows=lines.for_powershell),
    programs=("copilot",),
    traces=lambda: [_home()],
    afterwards="Restart Copilot.",
)
