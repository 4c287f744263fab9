from pathlib import Path

from hookd_client.installers import lines
from hookd_client.installers.base import Installer, folder
from hookd_client.installers.entries import Entries, in_group
from hookd_protocol.jsontext import JsonObject


def _settings() -> Path:
    return folder("GEMINI_CLI_HOME", "~") / ".gemini" / "settings.json"


def _entry(event: str, command: str, seconds: int) -> JsonObject:
    entry = in_group(event, command, seconds * 1000)
    entry["hooks"][0]["name"] = "hookd"  # or its UI shows the whole command
    # Otherwise it fires before every model request.
    return {"matcher": "manual", **entry} if event == "PreCompress" else entry


INSTALLER = Installer(
    path=_settings,
    content=Entries("gemini", _entry, on_windows=lines.for_powershell),
    programs=("gemini",),
    traces=lambda: [_settings()],  # Antigravity uses the folder too
    afterwards="Restart Gemini CLI.",
    off_switches=((("hooksConfig", "enabled"), False),),
    project_files=(".gemini/settings.json",),
)
