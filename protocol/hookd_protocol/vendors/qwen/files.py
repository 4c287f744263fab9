"""Qwen Code's settings, and what switches the hooks in them off."""

from pathlib import Path

from hookd_protocol.text.hookfiles import Handler
from hookd_protocol.text.jsontext import JsonObject, without_none
from hookd_protocol.vendors import formats
from hookd_protocol.vendors.claude import family, variant
from hookd_protocol.vendors.files import Entries, Files, in_group, is_grouped
from hookd_protocol.vendors.formats import Format
from hookd_protocol.vendors.machine import Layer, Machine, set_to, switched_off, system_folder

_PROJECT_FILE = ".qwen/settings.json"
_NO_HOOKS_VARIABLES = ("QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE")


def _user_file(machine: Machine) -> Path:
    return machine.path("QWEN_HOME", "~/.qwen") / "settings.json"


def _keys(handler: Handler, layer: Layer) -> JsonObject:
    fields, keys = handler.fields, formats.http(handler) or {"run": formats.command(handler)}
    timeout = fields.get("timeout")
    unit = 1000 if isinstance(timeout, int | float) and timeout >= 1000 else 1  # it guesses from the size
    keys |= variant.result_keys(handler.event)
    return keys | without_none(
        native_matcher=variant.matcher(handler),
        timeout=formats.seconds(timeout, 60, unit),
        background=True if fields.get("async") else None,
        env=formats.strings(fields.get("env")) or None,
        folder=None if layer.scope == "project" else "start",
    )


def _settings(machine: Machine) -> list[Layer]:
    usual = system_folder(
        "/etc/qwen-code", "/Library/Application Support/QwenCode", "C:/ProgramData/qwen-code"
    )
    own = machine.start / _PROJECT_FILE
    return [
        *machine.layers("user", _user_file(machine)),
        *(machine.layers("project", own) if own != _user_file(machine) else ()),
        *machine.layers("managed", machine.path("QWEN_CODE_SYSTEM_SETTINGS_PATH", usual / "settings.json")),
    ]


def _layers(machine: Machine) -> list[Layer]:
    found = _settings(machine)
    if set_to(found, "security.folderTrust.enabled", True):
        doubt = "hookd cannot tell whether Qwen Code trusts this folder"
        found = [layer._replace(doubt=doubt) if layer.scope == "project" else layer for layer in found]
    variables = (name for name in _NO_HOOKS_VARIABLES if machine.env.get(name, "").lower() in ("1", "true"))
    why = next((f"the environment sets {name}" for name in variables), set_to(found, "disableAllHooks", True))
    return switched_off(found, why)


FILES = Files(
    programs=("qwen",),
    traces=lambda machine: [_user_file(machine).parent],
    path=_user_file,
    entries=Entries(
        tuple(name for name in family.EVENTS if name not in family.RARE),
        lambda event, command, seconds: in_group(event, command, seconds * 1000),
        rare=family.RARE,
        free=("PermissionRequest",),
    ),
    after_install="Restart Qwen Code.",
    layers=_layers,
    runs=is_grouped,
    saves_at_start=True,  # it adds "$version"
    format=Format(
        project=(_PROJECT_FILE,),
        user=lambda machine: [_user_file(machine)],
        events=family.EVENTS,
        keys=_keys,
        entry_files='"${QWEN_HOME:-$HOME/.qwen}"/settings.json .qwen/settings.json /etc/qwen-code',
        settings_keys=("disableAllHooks",),
        settings=_settings,
        why_off=lambda settings, layer, handler: set_to(settings, "disableAllHooks", True),
    ),
)
