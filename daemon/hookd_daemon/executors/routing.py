"""The executor that the runner uses. It gives each hook to the one for its sort: a command or an address."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path

from hookd_daemon.executors import Executor, Lease, command
from hookd_daemon.executors.http import HttpExecutor
from hookd_daemon.launch.spec import ClientEnv
from hookd_protocol.model.events import Event
from hookd_protocol.model.hook import Config, Hook
from hookd_protocol.wire.status import Finding


class RoutingExecutor:
    def __init__(self, commands: Executor, http: HttpExecutor) -> None:
        self._commands, self._http = commands, http

    def configure(self, config: Config) -> None:
        self._commands.configure(config)

    def lease(self, hook: Hook, event: Event, client_env: ClientEnv) -> AbstractAsyncContextManager[Lease]:
        if hook.url:
            return self._http.lease(hook, client_env)
        return self._commands.lease(hook, event, client_env)

    def prewarm(self, hook: Hook, client_env: ClientEnv) -> None:
        self._commands.prewarm(hook, client_env)

    def is_ready(self, hook: Hook, client_env: ClientEnv) -> bool:
        return self._commands.is_ready(hook, client_env)

    def rest(self, hook: Hook, client_env: ClientEnv) -> None:
        self._commands.rest(hook, client_env)

    def describe(self, hook: Hook) -> tuple[str, str, int]:
        return self._commands.describe(hook) if hook.run else ("http" if hook.url else "rule", "", 0)

    async def check(self, hook: Hook, client_env: ClientEnv) -> Finding | None:
        return await self._commands.check(hook, client_env) if hook.run else None

    async def self_test(self, client_env: ClientEnv) -> Finding | None:
        return await self._commands.self_test(client_env)


@asynccontextmanager
async def open_executor(
    workspace: Path, new_file: Callable[[], Path], is_private: bool
) -> AsyncIterator[Executor]:
    async with (
        command.open_executor(workspace, new_file, is_private) as commands,
        AsyncExitStack() as cleanup,
    ):
        yield RoutingExecutor(commands, HttpExecutor(str(workspace), cleanup))
