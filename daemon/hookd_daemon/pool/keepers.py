"""The daemon's end of the line to a keeper."""

import array
import marshal
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import trio

from hookd_daemon.keeper import messages


class ProcessError(Exception):
    """A hook's process could not be run to its end. The message says why."""


class Keeper:
    def __init__(self, process: trio.Process, line: trio.socket.SocketType) -> None:
        self.process = process
        self.hook_pid: int | None = None
        self._line = line
        self._received = bytearray()

    @classmethod
    async def spawn(cls) -> Self:
        ours, theirs = trio.socket.socketpair()
        with theirs:
            try:
                process = await trio.lowlevel.open_process(
                    [sys.executable, "-SP", "-m", "hookd_daemon.keeper"],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    start_new_session=True,  # a signal to the daemon's group must leave it to clean up
                )
            except BaseException:
                ours.close()
                raise
        return cls(process, ours)

    async def send(self, *message: object, descriptors: Sequence[int] = ()) -> None:
        data = messages.encode(*message)
        rights = (
            [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", descriptors))] if descriptors else []
        )
        with suppress(ConnectionError):  # `receive` will tell
            sent = await self._line.sendmsg([data], rights)
            while sent < len(data):
                sent += await self._line.send(data[sent:])

    async def receive(self) -> tuple[Any, ...]:
        while True:
            end = messages.HEADER + int.from_bytes(self._received[: messages.HEADER])
            if len(self._received) >= end:
                message: tuple[Any, ...] = marshal.loads(self._received[messages.HEADER : end])
                del self._received[:end]
                return message
            data = b""
            with suppress(ConnectionError):
                data = await self._line.recv(4096)
            if not data:
                raise ProcessError("the process that watched over it was killed")
            self._received += data

    def hang_up(self) -> None:
        """Unless it has been released, the keeper now ends the hook's whole tree."""
        self._line.close()

    async def wait(self) -> None:
        if await self.process.wait() != 0 and self.hook_pid:
            # Someone killed the keeper. The group is all that can still be found.
            with suppress(OSError):
                os.killpg(self.hook_pid, signal.SIGKILL)
