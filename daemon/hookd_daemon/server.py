"""The daemon's life: listen, serve, and leave when idle or told to."""

import gc
import math
import os
import time
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from pathlib import Path

import trio

from hookd_daemon import transport
from hookd_daemon.bridge import Bridge
from hookd_daemon.connection import Connection
from hookd_daemon.interpreter import Interpreter
from hookd_daemon.neighbourhood import Neighbourhood
from hookd_daemon.peer import AlreadyServed, Peer
from hookd_daemon.pool import open_pool
from hookd_daemon.runner import Runner
from hookd_daemon.scratch import Folder
from hookd_protocol import addresses, build
from hookd_protocol.disk.settings import SettingsWatcher
from hookd_protocol.status import Status

_FAREWELL = 0.5  # seconds that clients get to take their last answers


class CannotServe(Exception):
    pass


class Server:
    def __init__(self, workspace: Path, runner: Runner, nursery: trio.Nursery, transcripts: Folder) -> None:
        self.workspace = workspace
        self.build = build.current()
        self.settings = SettingsWatcher(workspace)
        self.neighbourhood = Neighbourhood(workspace)
        self.bridge = Bridge(self.settings, runner, nursery, transcripts)
        self.interpreter = Interpreter(self.bridge, self.neighbourhood)
        self._runner = runner
        self._nursery = nursery
        self._connections: set[Connection] = set()
        self._started = time.monotonic()
        self._listening = trio.CancelScope()

    async def listen(self, listener: transport.Listener) -> None:
        with closing(listener), self._listening:
            self._restart_idle_clock()
            while True:
                self._nursery.start_soon(self._serve, self._admit(await listener.accept()))

    async def serve_only(self, peer: Peer) -> None:
        await self._serve(self._admit(peer))

    def _admit(self, peer: Peer) -> Connection:
        connection = Connection(self, peer)
        self._connections.add(connection)
        self._restart_idle_clock()
        return connection

    async def _serve(self, connection: Connection) -> None:
        try:
            await connection.serve()
        except Exception:
            traceback.print_exc()  # a bug that one client meets must not take the others' guards down
        finally:
            self._connections.remove(connection)
            self._restart_idle_clock()

    def _restart_idle_clock(self) -> None:
        idle_exit = math.inf if self._connections else self.settings.current().config.limits.idle_exit
        self._listening.deadline = trio.current_time() + idle_exit

    def stop(self) -> None:
        """End every hook now. Those who wait for one are answered as for any hook that failed."""
        self._listening.cancel()
        self._runner.stop()
        for connection in self._connections:
            connection.close_when_answered(_FAREWELL)

    async def stop_on_signal(self) -> None:
        with trio.open_signal_receiver(*transport.STOP_SIGNALS) as signals:
            async for _ in signals:
                self.stop()

    def status(self) -> Status:
        settings, activity, pool = self.settings.current(), self._runner.activity, self._runner.pool
        pool.configure(settings.config)
        return Status(
            running=True,
            pid=os.getpid(),
            build=self.build,
            uptime=round(time.monotonic() - self._started, 1),
            socket=addresses.address(self.workspace),
            workspace=str(self.workspace),
            trusted=settings.trusted,
            notices=list(settings.warnings),
            agents=[agent for connection in self._connections if (agent := connection.describe())],
            active=activity.active(),
            hooks=[activity.summary(hook, *pool.describe(hook)) for hook in settings.config.hooks],
        )


@asynccontextmanager
async def _open_server(workspace: Path, is_private: bool) -> AsyncIterator[Server]:
    async with trio.open_nursery() as watchers:
        # The inner nursery waits for session_end and background hooks, and the pool for their processes.
        with closing(Folder()) as scratch:
            async with (
                open_pool(workspace, scratch.new_file, is_private) as pool,
                trio.open_nursery() as work,
            ):
                server = Server(workspace, Runner(workspace, pool), work, scratch)
                watchers.start_soon(server.stop_on_signal)
                yield server
        watchers.cancel_scope.cancel()


async def serve_socket(workspace: Path, on_ready: Callable[[str], None]) -> None:
    address = addresses.address(workspace)
    try:
        listener = transport.Listener(workspace)
    except AlreadyServed:
        raise CannotServe(f"a daemon already serves {workspace}") from None
    except OSError as error:
        raise CannotServe(f"cannot listen on {address}: {error.strerror or error}") from None
    async with _open_server(workspace, is_private=False) as server:
        gc.freeze()  # or each full collection would walk every module, in the middle of some call
        on_ready(address)
        await server.listen(listener)


async def serve_stdio(workspace: Path) -> None:
    async with _open_server(workspace, is_private=True) as server:
        await server.serve_only(transport.stdio_peer())
