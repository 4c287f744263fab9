"""The record that `hookd verify` keeps of one job.

The job's environment names a file. Whichever daemon serves one of the job's clients adds to that file
before it answers, so the record outlives a restart, and holds nothing of any other job.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from hookd_protocol.text import jsontext

VARIABLE = "HOOKD_VERIFY"  # one path a line, since one `hookd verify` may run another
SUFFIX = ".hookd-verify"


class Received(Struct, tag="received", frozen=True):
    """An event has reached hookd."""

    disabled: tuple[str, ...]
    untrusted: bool  # the workspace lists hooks that are off for lack of trust
    warnings: tuple[str, ...]  # about any other hooks that are off


class Started(Struct, tag="started"):
    run: str
    hook: str
    daemon: int  # its pid


class Ended(Struct, tag="ended"):
    run: str
    hook: str
    is_aborted: bool
    cause: str | None  # of a failure


class Unjudged(Struct, tag="unjudged"):
    cause: str


Note = Received | Started | Ended | Unjudged


def add(env: Mapping[str, str], note: Note) -> None:
    """Add a note to the job's records.

    No file is ever made here, so a variable cannot have the daemon write where it likes.
    """
    for path in env.get(VARIABLE, "").splitlines():
        if path.endswith(SUFFIX):
            with (
                suppress(OSError, ValueError),
                open(os.open(path, os.O_WRONLY | os.O_APPEND), "ab", 0) as file,
            ):
                file.write(jsontext.dump(note).encode() + b"\n")


def read(path: Path) -> list[Note]:
    return [jsontext.convert(row, Note) for row in jsontext.rows_in(jsontext.text_of(path.read_bytes()))]  # type: ignore[arg-type]
