"""The transport on Unix: reaching a daemon's socket, and starting a daemon."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from hookd_protocol import addresses, frames
from hookd_protocol.disk.files import claim_private_folder

_START_LIMIT = 15  # seconds


def daemon_command(workspace: Path, *options: str) -> list[str]:
    # -P, or a repository's own trio.py would be imported before anyone had trusted it.
    return [sys.executable, "-P", "-m", "hookd_daemon", *options, str(workspace)]


def connect(workspace: Path) -> socket.socket | None:
    """A connection to the workspace's daemon, or None if none is running."""
    path = addresses.socket_path(workspace)
    claim_private_folder(path.parent)  # we are about to send it our environment
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(frames.PATIENCE)
    try:
        connection.connect(os.fsencode(path))
    except OSError as error:
        connection.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            return None
        raise
    return connection


def connect_or_start(workspace: Path) -> socket.socket:
    if connection := connect(workspace):
        return connection
    import filelock  # slow to import, and rarely needed

    # Twenty first calls at once should cost one start, not twenty.
    with filelock.FileLock(addresses.socket_path(workspace).with_suffix(".lock"), timeout=_START_LIMIT):
        if connection := connect(workspace):
            return connection
        complaint = _start(workspace)
        if connection := connect(workspace):
            return connection
    raise ConnectionError(complaint or "the daemon did not start")


def _start(workspace: Path) -> str:
    """The daemon closes its stderr once it listens. Returns its last words, if it had any."""
    try:
        started = subprocess.run(
            daemon_command(workspace, "--detach"),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=_START_LIMIT,
        )
    except subprocess.TimeoutExpired:
        return f"the daemon did not start within {_START_LIMIT} s"
    return started.stderr.decode(errors="replace").strip().rpartition("\n")[2]


def start_private(workspace: Path) -> socket.socket:
    """A daemon for this connection alone. It needs no file, and leaves when the connection closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        command = daemon_command(workspace, "--stdio", "--detach")
        subprocess.run(command, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=subprocess.DEVNULL)
    ours.settimeout(_START_LIMIT)
    return ours
