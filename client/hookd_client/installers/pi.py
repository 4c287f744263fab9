"""Pi loads every file in its user-level extensions folder, from any folder and with no trust step."""

import os
from pathlib import Path

from hookd_client.installers import plugin

AFTERWARDS = "Restart Pi, or type /reload in it."


def path() -> Path:
    return (
        Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser() / "extensions" / "hookd.js"
    )


def installed(text: str | None) -> str:
    return plugin.installed("pi.js", text)


def uninstalled(text: str) -> str | None:
    return plugin.uninstalled(text)
