"""Whole lines, in order, over a stream."""

from collections.abc import AsyncGenerator
from contextlib import suppress

import trio


async def lines(stream: trio.abc.ReceiveStream) -> AsyncGenerator[bytes, None]:
    """Each with its line end, except perhaps the last."""
    pending = bytearray()
    with suppress(trio.BrokenResourceError):
        async for data in stream:
            *whole, rest = data.split(b"\n")
            for piece in whole:
                line = bytes(pending) + piece + b"\n"
                pending.clear()
                yield line
            pending += rest
    if pending:
        yield bytes(pending)


class Outlet:
    """Any task may put a line in, without waiting. One task writes them out, so none is ever cut or mixed."""

    def __init__(self, stream: trio.abc.SendStream) -> None:
        self._stream = stream
        self._lines, self._queued = trio.open_memory_channel[bytes](float("inf"))
        self._backlog = 0
        self._written = trio.Event()
        self.closed = trio.Event()

    def put(self, line: bytes) -> None:
        with suppress(trio.ClosedResourceError, trio.BrokenResourceError):
            self._lines.send_nowait(line)
            self._backlog += len(line)

    async def wait_for_room(self) -> None:
        """A side that stops reading slows the other down, as it would with no proxy between them."""
        while self._backlog > 1 << 20 and not self.closed.is_set():
            await self._written.wait()

    def close(self) -> None:
        """After what is already queued."""
        self._lines.close()

    async def write(self) -> None:
        with self._queued, suppress(trio.BrokenResourceError):
            async with self._stream:
                async for line in self._queued:
                    await self._stream.send_all(line)
                    self._backlog -= len(line)
                    self._written.set()
                    self._written = trio.Event()
        self.closed.set()
        self._written.set()
