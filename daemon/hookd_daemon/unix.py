"""The transport on Unix: a socket in an owner-only folder."""

import errno
import fcntl
import os
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import trio

from hookd_protocol.disk.files import claim_private_folder


class AlreadyServed(Exception):
    pass


class Peer(NamedTuple):
    stream: trio.abc.Stream
    pid: int | None


class Listener:
    def __init__(self, path: Path) -> None:
        claim_private_folder(path.parent)
        self._path = path
        with _exclusive(path.with_name("bind.lock")):
            if _answers(path):
                raise AlreadyServed
            path.unlink(missing_ok=True)  # left by a daemon that was killed
            bound = socket.socket(socket.AF_UNIX)
            bound.bind(os.fsencode(path))
            path.chmod(0o600)
            bound.listen(socket.SOMAXCONN)
            self._inode = path.stat().st_ino
        self._listener = trio.SocketListener(trio.socket.from_stdlib_socket(bound))

    async def accept(self) -> Peer:
        while True:
            try:
                stream = await self._listener.accept()
            except OSError as error:
                if error.errno not in (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS):
                    raise
                await trio.sleep(0.1)  # until another client has left
                continue
            pid, uid = _credentials(stream)
            if uid == os.getuid():
                return Peer(stream, pid)
            await stream.aclose()

    def close(self) -> None:
        # If a cleaner of /tmp took our socket, the one that is there now is another daemon's.
        with suppress(OSError):
            if self._path.stat().st_ino == self._inode:
                self._path.unlink()
        self._listener.socket.close()


def _exclusive(path: Path) -> BinaryIO:
    lock = path.open("wb")
    fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


def _answers(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(os.fsencode(path)) in (0, errno.EAGAIN)


def _credentials(stream: trio.SocketStream) -> tuple[int | None, int]:
    if sys.platform == "linux":
        layout = struct.Struct("iII")
        pid, uid, _ = layout.unpack(stream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size))
        return pid, uid
    else:
        return None, os.getuid()  # the folder's mode keeps other users out


def stdio_peer() -> Peer:
    stream = trio.StapledStream(trio.lowlevel.FdStream(os.dup(1)), trio.lowlevel.FdStream(os.dup(0)))
    return Peer(stream, None)
