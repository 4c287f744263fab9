"""Kimi Code's one list of hooks, in the user's config.toml. A project has none."""

from pathlib import Path

from hookd_protocol.text import hookfiles
from hookd_protocol.text.hookfiles import Handler
from hookd_protocol.text.jsontext import JsonObject, without_none
from hookd_protocol.vendors import formats
from hookd_protocol.vendors.claude import family, variant
from hookd_protocol.vendors.files import Entries, Files
from hookd_protocol.vendors.formats import Format
from hookd_protocol.vendors.machine import Layer, Machine

_KEYS = {"event", "matcher", "command", "timeout"}


def _config(machine: Machine) -> Path:
    return machine.path("KIMI_CODE_HOME", "~/.kimi-code") / "config.toml"


def _keys(handler: Handler, layer: Layer) -> JsonObject:
    return variant.result_keys(handler.event) | without_none(
        run=formats.command(handler),
        native_matcher=formats.matcher(handler) or None,
        timeout=formats.seconds(handler.fields.get("timeout"), 30),
        folder="start",
    )


def _why_refused(layer: Layer) -> str:
    """Return why Kimi Code ignores the list. One hook that it cannot read turns off all the others."""
    for handler in hookfiles.handlers(layer.settings, "hooks"):
        timeout = handler.fields.get("timeout", 1)
        if type(timeout) is not int or not 1 <= timeout <= 600:
            return f"{layer.path} has a hook whose timeout is not a whole number from 1 to 600"
        if unknown := handler.fields.keys() - _KEYS:
            return f"{layer.path} has a hook with the unknown key {min(unknown)!r}"
    return ""


FILES = Files(
    programs=("kimi",),
    traces=lambda machine: [_config(machine).parent],
    path=_config,
    entries=Entries(
        tuple(name for name in family.EVENTS if name not in family.RARE),
        lambda event, command, seconds: {"event": event, "command": command, "timeout": seconds},
        rare=family.RARE,
        free=family.RARE,  # it does not wait for them
        is_flat=True,
    ),
    after_install="Restart Kimi Code.",
    layers=lambda machine: [
        one._replace(off=_why_refused(one)) for one in machine.layers("user", _config(machine))
    ],
    format=Format(
        project=(),
        user=lambda machine: [_config(machine)],
        events=family.EVENTS,
        keys=_keys,
        entry_files='"${KIMI_CODE_HOME:-$HOME/.kimi-code}"/config.toml',
        is_its=lambda handler: "event" in handler.fields,
    ),
)
