"""The agent's process, and the proxy's own life: when either side leaves, so does the other."""

import os
import signal
import subprocess
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing, closing, suppress

import psutil
import trio
from trio.lowlevel import FdStream

from hookd_client.acp import pipes
from hookd_client.acp.claim import Claim
from hookd_client.acp.pipes import Outlet
from hookd_client.acp.proxy import Proxy

_GRACE = 2  # seconds for each polite step: to leave on end of input, to leave on TERM, to say goodbye

# If the proxy is killed outright, this sees its input end, and does what the proxy no longer can.
_UNDERTAKER = 'read -r _; kill -TERM -"$1"; sleep 1; kill -KILL -"$1"; rm -f "$2"'


async def run(command: Sequence[str]) -> int:
    """Returns the agent's exit code. Raises OSError if it cannot be started."""
    with closing(Claim()) as claim:
        agent = await trio.lowlevel.open_process(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | claim.variables(),
            start_new_session=True,
        )
        undertaker = await trio.lowlevel.open_process(
            ["/bin/sh", "-c", _UNDERTAKER, "hookd-acp", str(agent.pid), *claim.variables().values()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        await _relay(agent, claim)
        undertaker.kill()
        await undertaker.wait()
    code = await agent.wait()
    return code if code >= 0 else 128 - code


async def _relay(agent: trio.Process, claim: Claim) -> None:
    assert agent.stdin and agent.stdout
    to_editor, to_agent = Outlet(FdStream(os.dup(1))), Outlet(agent.stdin)
    editor_done, agent_done = trio.Event(), trio.Event()
    async with trio.open_nursery() as nursery:
        proxy = Proxy(to_editor, to_agent, claim, nursery)
        nursery.start_soon(to_editor.write)
        nursery.start_soon(to_agent.write)
        nursery.start_soon(_pump, FdStream(os.dup(0)), proxy.from_editor, to_agent, editor_done)
        nursery.start_soon(_pump, agent.stdout, proxy.from_agent, to_editor, agent_done)

        await _first(agent.wait, editor_done.wait, agent_done.wait, to_editor.closed.wait, _signalled)
        descendants = _descendants(agent)
        with trio.move_on_after(_GRACE):
            await proxy.finish_submitting()
        to_agent.close()
        await _end(agent, descendants)
        with trio.move_on_after(_GRACE):
            await agent_done.wait()
            await proxy.end_sessions()
        to_editor.close()
        with trio.move_on_after(_GRACE):
            await to_editor.closed.wait()
        nursery.cancel_scope.cancel()


async def _pump(
    stream: trio.abc.ReceiveStream, take: Callable[[bytes], None], outlet: Outlet, done: trio.Event
) -> None:
    async with aclosing(pipes.lines(stream)) as lines:
        async for line in lines:
            take(line)
            await outlet.wait_for_room()
    done.set()


async def _first(*waits: Callable[[], Awaitable[object]]) -> None:
    async def wait_for(wait: Callable[[], Awaitable[object]]) -> None:
        await wait()
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        for wait in waits:
            nursery.start_soon(wait_for, wait)


async def _signalled() -> None:
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        await anext(signals)


def _descendants(agent: trio.Process) -> list[psutil.Process]:
    """While the agent lives, parent links also find those that have left its process group."""
    with suppress(psutil.Error):
        return psutil.Process(agent.pid).children(recursive=True) if agent.returncode is None else []
    return []


async def _end(agent: trio.Process, descendants: list[psutil.Process]) -> None:
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with trio.move_on_after(_GRACE):
            await agent.wait()
        with suppress(OSError):
            os.killpg(agent.pid, ending)
        for process in descendants:
            with suppress(psutil.Error):
                process.send_signal(ending)
