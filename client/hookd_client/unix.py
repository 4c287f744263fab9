"""The transport on Unix: reaching a daemon's socket, and starting a daemon."""

import os
import select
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


def umask() -> int:
    mask = os.umask(0o077)  # the only way to read it; meanwhile other threads err on the private side
    os.umask(mask)
    return mask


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


def peer_pid(connection: socket.socket) -> int:
    if sys.platform == "linux":
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return int.from_bytes(credentials[:4], sys.byteorder)
    else:
        return connection.getsockopt(0, 2)  # SOL_LOCAL, LOCAL_PEERPID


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
    return started.stderr.decode(errors="replace").strip("+-| \n").rpartition("\n")[2].lstrip("| ")


def start_private(workspace: Path) -> socket.socket:
    """A daemon for this connection alone. It needs no file, and leaves when the connection closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        command = daemon_command(workspace, "--stdio", "--detach")
        subprocess.run(command, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=subprocess.DEVNULL)
    ours.settimeout(_START_LIMIT)
    return ours


class AgentWatch:
    """Notices that the agent which ran this process has died or given up, though it sent no signal."""

    def __init__(self) -> None:
        self._parent = os.getppid()

    def __call__(self, connection: socket.socket) -> None:
        """Returns when the connection has data. Exits, which closes it, if nobody wants the answer."""
        poll = select.poll()
        poll.register(connection, select.POLLIN)
        poll.register(1, 0)  # errors are always reported, and the reader's death is one
        ready = dict(poll.poll((connection.gettimeout() or 0) * 1000))
        if 1 in ready or os.getppid() != self._parent:
            raise SystemExit(0)
        if not ready:
            raise TimeoutError
