import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path

from hookd_client import edits
from hookd_client.installers.base import BYTE_ORDER_MARK, COMMENTS, Installer, folder
from hookd_client.installers.entries import Entries
from hookd_protocol import config, hookfiles, jsonedit
from hookd_protocol.agents.calls import object_in
from hookd_protocol.jsontext import FormatError, JsonObject


def home() -> Path:
    return folder("CODEX_HOME", "~/.codex")


def _hash(event: str, entry: JsonObject) -> str:
    """What Codex records on approving an entry as hookd writes it: with a timeout, and no matcher."""
    identity = {"event_name": event, "hooks": [{"async": False} | entry]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _unapproved(text: str) -> list[str]:
    approvals: JsonObject = {}
    with suppress(FormatError, OSError):
        settings = config.toml_value(edits.read(home() / "config.toml") or "")
        approvals = object_in(object_in(settings.get("hooks")).get("state"))
    events = []
    for handler in hookfiles.handlers(jsonedit.value_of(text), "hooks"):
        event = re.sub("(?<=.)(?=[A-Z])", "_", handler.event).lower()
        place = f"hooks.json:{event}:{handler.location[2]}:{handler.location[-1]}"
        approval = object_in(
            approvals.get(os.path.join(home(), place)) or approvals.get(os.path.join(home().resolve(), place))
        )
        is_current = approval.get("trusted_hash") == _hash(event, handler.fields)
        if handler.is_hookds and not (is_current and approval.get("enabled", True)):
            events.append(handler.event)
    return events


INSTALLER = Installer(
    path=lambda: home() / "hooks.json",
    content=Entries("codex"),
    programs=("codex",),
    traces=lambda: [home()],
    afterwards="Restart Codex and approve hookd's entries in /hooks. Until then it skips them silently.",
    intolerant_of=(COMMENTS, BYTE_ORDER_MARK),
    unapproved=_unapproved,
    after_removal=(
        "Warning: Codex approves a hook by its place in the file, and silently skips one that has moved up. "
        "Restart it and look in /hooks."
    ),
)
