"""One hook process and its three pipes."""

import os
from contextlib import closing, suppress

import trio
from trio.lowlevel import FdStream

from hookd_daemon import diagnosis
from hookd_daemon.keeper import messages
from hookd_daemon.launch import Launch
from hookd_daemon.pool.keepers import Keeper, ProcessError
from hookd_protocol import jsontext
from hookd_protocol.dialects.base import Exit

MAX_OUTPUT = 16 * 1024 * 1024

# A child may hold the pipes after the hook has exited. It may be `sleep 30 &`, which must not hold up
# the reply, or a `tee` that has yet to pass the reply on. These are the seconds of silence that end it.
_QUIET_AFTER_OUTPUT = 0.05
_QUIET_WITH_NO_OUTPUT = 0.4
_MAX_LINGER = 0.5


class HookProcess:
    def __init__(self, keeper: Keeper, launch: Launch) -> None:
        self.finished = False
        self.left_children = False
        self._pipes: list[FdStream] = []
        self._keeper = keeper
        self._launch = launch
        self._stdout, self._stderr = bytearray(), bytearray()
        self._exited_at = 0.0

    @property
    def stderr(self) -> str:
        return jsontext.text_of(bytes(self._stderr))

    async def start(self) -> int:
        launch, program = self._launch, self._launch.argv[0]
        theirs = []
        try:
            for we_write in (True, False, False):
                read_end, write_end = os.pipe()
                theirs.append(read_end if we_write else write_end)
                self._pipes.append(FdStream(write_end if we_write else read_end))
            path = launch.find(program) or ""
            await self._keeper.send(
                messages.START, path, launch.argv, launch.env, launch.cwd, launch.umask, descriptors=theirs
            )
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        kind, number = await self._keeper.receive()
        if kind == messages.FAILED:
            self.finished = True
            cause = diagnosis.why_it_cannot_start(program, launch)
            raise ProcessError(cause or f"{program} cannot be started: {os.strerror(number)}")
        self._keeper.hook_pid = number
        return int(number)

    async def communicate(self, payload: bytes) -> Exit:
        stdin, stdout, stderr = self._pipes
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_write, stdin, payload)
                async with trio.open_nursery() as readers:
                    readers.start_soon(self._read, stdout, self._stdout, readers.cancel_scope)
                    readers.start_soon(self._read, stderr, self._stderr, readers.cancel_scope)
                    _, code, self.left_children = await self._keeper.receive()
                    self._exited_at = trio.current_time()
                    self._keeper.hook_pid = None
                    self._wait_for_silence(readers.cancel_scope)
                nursery.cancel_scope.cancel()
        except* ProcessError as errors:
            error: BaseException = errors
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            raise error from None
        self.finished = True
        return Exit(code, jsontext.text_of(bytes(self._stdout)), self.stderr)

    async def _read(self, pipe: FdStream, output: bytearray, reading: trio.CancelScope) -> None:
        async for data in pipe:
            output += data
            if len(output) > MAX_OUTPUT:
                raise ProcessError(f"it printed more than the limit of {MAX_OUTPUT >> 20} MiB")
            self._wait_for_silence(reading)

    def _wait_for_silence(self, reading: trio.CancelScope) -> None:
        if self.left_children:
            quiet = _QUIET_AFTER_OUTPUT if self._stdout or self._stderr else _QUIET_WITH_NO_OUTPUT
            reading.deadline = min(trio.current_time() + quiet, self._exited_at + _MAX_LINGER)

    async def discard_output(self) -> None:
        """Read on until nobody writes any more: a closed pipe would kill them with SIGPIPE."""
        async with trio.open_nursery() as nursery:
            for pipe in self._pipes[1:]:
                nursery.start_soon(_discard, pipe)

    def close_pipes(self) -> None:
        for pipe in self._pipes:
            pipe.close()


async def _write(stdin: FdStream, payload: bytes) -> None:
    with closing(stdin), suppress(trio.BrokenResourceError):  # a hook need not read its input
        await stdin.send_all(payload)


async def _discard(pipe: FdStream) -> None:
    async for _ in pipe:
        pass
