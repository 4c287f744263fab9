"""Building an agent's JavaScript plugin as one file, with the path of this hookd in it."""

import json
import re
import sys
from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple

from hookd_protocol.text.jsontext import FormatError

_MARK = "// Written by `hookd install`, which replaces this file. `hookd uninstall` removes it."
_IMPORT = re.compile(r'^import .* from "\./\w+\.js";\n', re.MULTILINE)
_COMMAND = 'const HOOKD = ["hookd"];'


class Plugin(NamedTuple):
    source: str

    def installed(self, text: str | None, more: Iterable[str] = ()) -> str:
        if text is not None and self.uninstalled(text):
            raise FormatError("hookd did not write this file; move it away first")
        sources = files("hookd_client") / "plugins"
        command = json.dumps([sys.executable, "-P", "-m", "hookd_client"])
        shared = "\n".join((sources / name).read_text("utf-8") for name in ("connection.js", "link.js"))
        # OpenCode would load each of their exports as a plugin, so they are made private.
        shared = shared.replace("\nexport ", "\n").replace(_COMMAND, f"const HOOKD = {command};")
        return _IMPORT.sub("", "\n".join([_MARK, shared, (sources / self.source).read_text("utf-8")]))

    def uninstalled(self, text: str) -> str | None:
        return None if _MARK in text else text
