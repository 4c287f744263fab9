"""Pi loads every file in its user-level extensions folder, from any folder and with no trust step."""

from fnmatch import fnmatch
from pathlib import Path

from hookd_protocol.vendors.calls import list_in
from hookd_protocol.vendors.files import Files
from hookd_protocol.vendors.machine import Layer, Machine


def _home(machine: Machine) -> Path:
    return machine.path("PI_CODING_AGENT_DIR", "~/.pi/agent")


def _extension(machine: Machine) -> Path:
    return _home(machine) / "extensions" / "hookd.js"


def _layers(machine: Machine) -> list[Layer]:
    """Return the extension, off if `pi config` says so. There, -PATH beats +PATH, which beats !GLOB."""
    path, off = _extension(machine), ""
    exact = ("extensions/hookd.js", "./extensions/hookd.js", path.as_posix())
    for layer in machine.layers("user", _home(machine) / "settings.json"):
        patterns = [str(pattern) for pattern in list_in(layer.get("extensions"))]
        signs = {pattern[:1] for pattern in patterns if pattern[1:] in exact}
        globs = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
        is_excluded = any(fnmatch(name, glob) for glob in globs for name in (*exact, path.name))
        if "-" in signs or (is_excluded and "+" not in signs):
            off = f"{layer.path} leaves hookd.js out of extensions"
    return [Layer(path, "user", {}, off)]


FILES = Files(
    programs=("pi",),
    traces=lambda machine: [_home(machine)],
    path=_extension,
    plugin="pi.js",
    after_install="Restart Pi, or type /reload in it.",
    layers=_layers,
)
