"""Reading and writing command lines for cmd.exe."""

import os
import re
from collections.abc import Mapping, Sequence

from hookd_protocol.text.jsontext import FormatError

_WORD = re.compile(r'(?:"[^"%\n]*(?<!\\)"|[^\s"%^&|<>()!])+')
_PLAIN = re.compile(r"[\w./\\:@+-]+")


def words(line: str, env: Mapping[str, str]) -> list[str] | None:
    """Return a simple command's words, or None if only cmd.exe could tell. `env` has upper-case names."""
    line = re.sub(r"%(\w+)%", lambda found: env.get(found[1].upper(), found[0]), line.strip())
    if _WORD.sub("", line).strip(" \t"):
        return None
    return [word.replace('"', "") for word in _WORD.findall(line)]


def join(argv: Sequence[str]) -> str:
    """Quote a command. Raises FormatError for an argument that cmd.exe would not leave as it is."""
    for word in argv:
        if re.search(r"[\r\n%]", word):
            raise FormatError(f"cmd.exe cannot pass on {word!r}, which holds a line break or a % sign")
    return " ".join(word if _PLAIN.fullmatch(word) else _quoted(word) for word in argv)


def _quoted(word: str) -> str:
    # A doubled quote means a quote to the program, and keeps cmd.exe inside the quotes.
    escaped = re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word)
    return f'"{escaped}"'


def is_batch_file(path: str) -> bool:
    return path.lower().endswith((".cmd", ".bat"))


def program(env: Mapping[str, str]) -> str:
    """Return the path of cmd.exe. Its name alone may find a local file, and COMSPEC another shell."""
    root = env.get("SYSTEMROOT") or os.environ.get("SYSTEMROOT")
    return os.path.join(root, "System32", "cmd.exe") if root else "cmd.exe"


def running(shell: str, line: str) -> str:
    """Return a command that runs `line`. /s strips only the outer quotes, and /d skips AutoRun."""
    return f'"{shell}" /d /s /c "{line}"'
