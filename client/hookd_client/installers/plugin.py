"""A JavaScript plugin as one file with no dependencies, which knows where this hookd is."""

import json
import sys
from importlib.resources import files

from hookd_protocol.jsontext import FormatError

_MARK = "// Written by `hookd install`, which replaces this file. `hookd uninstall` removes it.\n"
_IMPORT = 'import { Link, printable } from "./link.js";\n'
_COMMAND = 'const HOOKD = ["hookd"];'


def installed(name: str, text: str | None) -> str:
    if text is not None and uninstalled(text):
        raise FormatError("hookd did not write this file; move it away first")
    sources = files("hookd_client") / "plugins"
    link = (sources / "link.js").read_text("utf-8").replace("\nexport ", "\n")
    link = link.replace(
        _COMMAND, f"const HOOKD = {json.dumps([sys.executable, '-P', '-m', 'hookd_client'])};"
    )
    return _MARK + link + "\n" + (sources / name).read_text("utf-8").replace(_IMPORT, "")


def uninstalled(text: str) -> str | None:
    return None if _MARK.strip() in text else text
