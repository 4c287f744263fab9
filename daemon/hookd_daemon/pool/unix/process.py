"""One hook process under its keeper, and its three pipes."""

import marshal
import math
import os
import selectors
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

import trio

from hookd_daemon import diagnosis
from hookd_daemon.keeper import messages
from hookd_daemon.launch import Launch
from hookd_daemon.pool import process
from hookd_daemon.pool.process import ProcessError, Waits
from hookd_daemon.pool.unix.keepers import Keeper
from hookd_protocol import jsontext
from hookd_protocol.dialects.base import Exit

_LEAVING = 1  # seconds for a process that has nothing more to do


class Home(Protocol):
    def take_back(self, keeper: Keeper) -> None: ...

    def linger(self, pipes: list[int]) -> None:
        """Read these until nobody writes any more: a closed pipe would kill them with SIGPIPE."""


class KeptProcess:
    def __init__(self, keeper: Keeper, home: Home, launch: Launch, waits: Waits | None) -> None:
        self.pid: int | None = None
        self.code: int | None = None
        self.finished = False
        self.mark: bytes | None = None
        self.report: object = None
        self._keeper = keeper
        self._home = home
        self._launch = launch
        self._waits = waits
        self._stdin: int | None = None
        self._unsent = memoryview(b"")
        self._is_sending = False
        self._stdout, self._stderr = bytearray(), bytearray()
        self._open: dict[int, bytearray] = {}
        self._is_reaped = self._left_children = self._was_called = False
        self._exited_at = self._quiet_at = math.inf
        self._error: ProcessError | None = None

    @property
    def stderr(self) -> str:
        return jsontext.text_of(self._stderr)

    async def start(self) -> None:
        """Does not wait to hear that it worked."""
        launch, theirs = self._launch, []
        try:
            read_end, self._stdin = os.pipe()
            theirs.append(read_end)
            os.set_blocking(self._stdin, False)
            for output in (self._stdout, self._stderr):
                read_end, write_end = os.pipe()
                theirs.append(write_end)
                self._open[read_end] = output
                self._keeper.selector.register(read_end, selectors.EVENT_READ)
            held = [self._stdin] if self._waits == "on stdin" else []
            await self._keeper.send(messages.START, *launch.details(), descriptors=theirs + held)
        finally:
            for descriptor in theirs:
                os.close(descriptor)

    def is_alive(self) -> bool:
        self._take_what_is_ready()
        return self.code is None and not self._error and bool(self._open)  # its pipes tell before its keeper

    def is_silent(self) -> bool:
        return not self._stdout.strip()

    async def communicate(self, payload: bytes) -> Exit:
        self._send(process.GATE + payload if self._waits == "at the gate" else payload)
        if self._waits == "on stdin":
            await self._keeper.send(messages.LET_GO)
        await self._listen(self._has_ended)
        return self._exit()

    async def converse(self, line: bytes) -> Exit:
        del self._stdout[:], self._stderr[:]
        self._send(line)
        await self._listen(lambda: b"\n" in self._stdout or self._has_ended())
        reply, newline, self._stdout[:] = self._stdout.partition(b"\n")
        if newline:
            return Exit(0, jsontext.text_of(reply), self.stderr)
        self._stdout[:] = reply
        return self._exit()

    def _has_ended(self) -> bool:
        return self.code is not None and not self._open

    def _exit(self) -> Exit:
        assert self.code is not None
        self.finished = self._waits != "for lines"
        self._take_report()
        return Exit(self.code, jsontext.text_of(self._stdout), self.stderr)

    def _send(self, data: bytes) -> None:
        self._was_called = True
        self._unsent = memoryview(data)
        self._write()

    def _write(self) -> None:
        assert self._stdin is not None
        try:
            self._unsent = self._unsent[os.write(self._stdin, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:  # a hook need not read its input
            self._unsent = memoryview(b"")
        self._set_sending(bool(self._unsent))
        if not self._unsent and self._waits != "for lines":
            self._close_stdin()

    def _set_sending(self, is_sending: bool) -> None:
        if self._stdin is not None and is_sending != self._is_sending:
            self._is_sending = is_sending
            if is_sending:
                self._keeper.selector.register(self._stdin, selectors.EVENT_WRITE)
            else:
                self._keeper.selector.unregister(self._stdin)

    def _close_stdin(self) -> None:
        if self._stdin is not None:
            os.close(self._stdin)
            self._stdin = None

    async def _listen(self, is_done: Callable[[], bool]) -> None:
        descriptor = self._keeper.selector.fileno()
        while not self._error and not is_done():
            if self._quiet_at == math.inf:
                await trio.lowlevel.wait_readable(descriptor)
            else:
                with trio.move_on_at(self._quiet_at) as quiet:
                    await trio.lowlevel.wait_readable(descriptor)
                if quiet.cancelled_caught:
                    return
            self._take_what_is_ready()
        if self._error:
            raise self._error

    def _take_what_is_ready(self) -> None:
        try:
            for key, _ in self._keeper.selector.select(0):
                if key.fd in self._open:
                    self._read(key.fd)
                elif key.fd == self._stdin:
                    self._write()
                else:
                    for kind, *details in self._keeper.heard():
                        self._hear(kind, *details)
        except ProcessError as error:
            self._error = error

    def _read(self, pipe: int) -> None:
        if data := os.read(pipe, 1 << 16):
            self._open[pipe] += data
            if len(self._open[pipe]) > process.MAX_OUTPUT:
                raise ProcessError(process.TOO_MUCH_OUTPUT)
            self._wait_for_silence()
            return
        del self._open[pipe]
        self._keeper.selector.unregister(pipe)
        os.close(pipe)
        if not self._open:
            self._take_report()

    def _take_report(self) -> None:
        if self.mark and (report := process.split_report(self._stderr, self.mark)):
            code, self.report = marshal.loads(report)
            self.code = code if self.code is None else self.code

    def _hear(self, kind: str, number: int, left_children: bool = False) -> None:
        if kind == messages.STARTED:
            self.pid = self._keeper.hook_pid = number
            return
        self._is_reaped, self._left_children, self._keeper.hook_pid = True, left_children, None
        if kind == messages.FAILED:
            self.finished, program = True, self._launch.argv[0]
            cause = diagnosis.why_it_cannot_start(program, self._launch)
            raise ProcessError(cause or f"{program} cannot be started: {os.strerror(number)}")
        self.code, self._exited_at = number, trio.current_time()
        self._wait_for_silence()

    def _wait_for_silence(self) -> None:
        if self._left_children:
            self._take_report()
            quiet = (
                process.QUIET_AFTER_OUTPUT if self._stdout or self._stderr else process.QUIET_WITH_NO_OUTPUT
            )
            self._quiet_at = min(trio.current_time() + quiet, self._exited_at + process.MAX_LINGER)

    async def close(self) -> None:
        self._set_sending(False)
        if self._waits == "at the gate" and not self._was_called:
            self.finished = True
        if self.finished:
            self._close_stdin()
            with trio.move_on_after(_LEAVING), suppress(ProcessError):
                await self._listen(lambda: self._is_reaped)
        for pipe in self._open:
            self._keeper.selector.unregister(pipe)
        if self.finished and self._is_reaped and not self._left_children:
            self._home.take_back(self._keeper)
        else:
            if self.finished and self._is_reaped:
                await self._keeper.send(messages.RELEASE)
                self._home.linger([self._open.popitem()[0] for _ in list(self._open)])
            await self._keeper.dismiss()
        self._close_stdin()
        while self._open:
            os.close(self._open.popitem()[0])
