"""The agent's process tree on Unix."""

import sys

assert sys.platform != "win32"

import os
import signal
import subprocess
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress

import psutil
import trio

STOP_SIGNALS = signal.SIGTERM, signal.SIGINT, signal.SIGHUP

# If the proxy is killed outright, this sees its input end, and does what the proxy no longer can.
_UNDERTAKER = 'read -r _; kill -TERM -"$1"; sleep 1; kill -KILL -"$1"; rm -f "$2"'


class Tree:
    def __init__(self, agent: trio.Process) -> None:
        self.agent = agent
        self._descendants: list[psutil.Process] = []

    def take_stock(self) -> None:
        """While the agent lives, parent links also find those that have left its process group."""
        if self.agent.returncode is None:
            with suppress(psutil.Error):
                self._descendants = psutil.Process(self.agent.pid).children(recursive=True)

    async def end(self, grace: float) -> None:
        for ending in (signal.SIGTERM, signal.SIGKILL):
            with trio.move_on_after(grace):
                await self.agent.wait()
            with suppress(OSError):
                os.killpg(self.agent.pid, ending)
            for process in self._descendants:
                with suppress(psutil.Error):
                    process.send_signal(ending)


@asynccontextmanager
async def open_tree(
    command: Sequence[str], env: dict[str, str], litter: Iterable[str]
) -> AsyncIterator[Tree]:
    """`litter` is to be removed if the proxy is killed."""
    agent = await trio.lowlevel.open_process(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, start_new_session=True
    )
    undertaker = await trio.lowlevel.open_process(
        ["/bin/sh", "-c", _UNDERTAKER, "hookd-acp", str(agent.pid), *litter],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    yield Tree(agent)
    undertaker.kill()
    await undertaker.wait()
