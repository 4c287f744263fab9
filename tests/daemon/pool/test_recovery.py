"""A bug, a shortage or a killed process in the pool costs no verdict and no slot, and is soon forgotten."""

import errno
import os
import signal
from pathlib import Path

import psutil
import pytest
import trio
import trio.testing

from hookd_daemon.pool.pools import Pools
from hookd_daemon.pool.process import ProcessError
from hookd_daemon.pool.starts import interpreter
from hookd_daemon.pool.starts.python import Python
from hookd_daemon.pool.unix.keepers import Keeper, KeeperPool
from hookd_daemon.pool.unix.process import KeptProcess
from hookd_daemon.pool.warm import WarmPool
from hookd_protocol.model.hook import Config, Limits
from tests.support.project import bash
from tests.support.waiting import is_running, until

GUARD = "input(); open('effects', 'a').write('x'); raise SystemExit(2)"
RESIDENT = """
import sys
for line in sys.stdin:
    with open('effects', 'a') as file: file.write('x')
    print('{"decision": "block"}', flush=True)
"""
NODE = "const fs = require('fs'); fs.readFileSync(0); fs.appendFileSync('effects', 'x'); process.exit(2)"
HOOKS = {
    "cold": ("python3 hook.py", "cold"),
    "python": ("python3 hook.py", "auto"),
    "node": ("node hook.js", "auto"),
    "ahead": ("python3 hook.py", "ahead"),
    "ahead, under a shell": ("python3 hook.py; exit $?", "ahead"),
    "resident": ("python3 resident.py", "resident"),
}


@pytest.fixture(autouse=True)
def scripts(project):
    for name, text in {"hook.py": GUARD, "resident.py": RESIDENT, "hook.js": NODE}.items():
        project.write(name, text)


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (KeptProcess, "close"),
        (Keeper, "close"),
        (KeeperPool, "_trim"),
        (Pools, "_expire"),
        (Python, "learn_from"),
        (WarmPool, "_refill"),
        (WarmPool, "prewarm"),
    ],
)
async def test_a_bug_in_the_pools_own_work_ends_nothing(open_rig, monkeypatch, owner, name):
    real = getattr(owner, name)

    async def close_and_fail(self):
        await real(self)
        raise ZeroDivisionError

    monkeypatch.setattr(owner, name, close_and_fail if name == "close" else lambda *_: 1 / 0)
    async with open_rig("python3 hook.py") as rig:
        rig.pool.configure(Config(Limits(max_running=1), (rig.hook,)))
        rig.pool.prewarm(rig.hook, rig._client_env())
        assert [(await rig.pooled())[0].code for _ in range(3)] == [2] * 3


@pytest.mark.parametrize("victims", ["keepers", "hooks", "both"])
@pytest.mark.parametrize("name", HOOKS)
async def test_a_process_that_dies_with_its_event_unread_is_started_again(project, open_rig, name, victims):
    """The victims are stopped first, so that they still look alive when the call is sent."""
    if name == "node":
        project.needs("node")
    run, start = HOOKS[name]
    earlier = set(psutil.Process().children(recursive=True))
    async with open_rig(run, start=start) as rig:
        expected = [await rig.pooled() for _ in range(3)][-1]
        keepers = set(psutil.Process().children()) - earlier
        hooks = lambda: {child for keeper in keepers for child in keeper.children(recursive=True)}  # noqa: E731
        until(lambda: start == "cold" or len(hooks()) >= 1 + ("shell" in name))
        await trio.to_thread.run_sync(until, lambda: all(p.status() == "sleeping" for p in keepers | hooks()))
        doomed = {"keepers": keepers, "hooks": hooks(), "both": keepers | hooks()}[victims]
        for process in doomed:
            process.suspend()
        until(lambda: all(process.status() == "stopped" for process in doomed))

        async def kill():
            await trio.testing.wait_all_tasks_blocked()
            for process in doomed:
                os.kill(process.pid, signal.SIGKILL)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(kill)
            assert await rig.pooled() == expected
        assert expected[1] == "x"
        await trio.to_thread.run_sync(until, lambda: not any(is_running(process.pid) for process in doomed))
        await rig.pooled()
        assert await rig.pooled() == expected
        assert rig.starts[-1] == start


@pytest.mark.parametrize("start", ["cold", "auto", "ahead", "resident"])
@pytest.mark.parametrize("victim", ["os.getpid()", "os.getppid(), os.getpid()"])
async def test_a_hook_that_had_its_event_is_never_run_again(project, open_rig, start, victim):
    hook = f"""
        import os, sys
        for line in sys.stdin:
            with open('runs', 'a') as file: file.write('x')
            for pid in [{victim}] if 'die' in line else (): os.kill(pid, 9)
            print('{{}}', flush=True)
    """
    project.write("hook.py", hook)
    async with open_rig(["python3", "hook.py"], start=start) as rig:
        await rig.pooled()
        try:
            assert (await rig.pooled(b"die\n"))[0].code == -9
        except ProcessError as error:
            assert "was killed" in str(error)
    assert (project.root / "runs").read_text() == "xx"


@pytest.mark.parametrize(
    ("owner", "name", "call"),
    [(os, "pipe", n) for n in (1, 4, 7, 8)] + [(Path, "open", n) for n in (1, 3, 4)] + [(os, "listdir", 1)],
)
async def test_a_shortage_of_descriptors_is_not_remembered(open_rig, monkeypatch, owner, name, call):
    real, calls = getattr(owner, name), []

    def short_once(*arguments, **options):
        calls.append(arguments)
        if len(calls) == call:
            raise OSError(errno.EMFILE, "Too many open files")
        return real(*arguments, **options)

    async with open_rig("python3 hook.py") as rig:
        with monkeypatch.context() as patch:
            patch.setattr(rig, "_effects", lambda: None)
            patch.setattr(owner, name, short_once)
            assert [(await rig.pooled())[0].code for _ in range(4)] == [2] * 4
        assert (len(calls) >= call, rig.starts[-1]) == (True, "auto"), rig.note


async def test_a_python_that_is_newer_than_those_tested_starts_cold(open_rig, monkeypatch):
    monkeypatch.setattr(interpreter, "_NEWEST", (3, 9))
    async with open_rig("python3 hook.py") as rig:
        await rig.compare(3)
        assert (set(rig.starts), "newer than 3.9" in rig.note) == ({"cold"}, True)


async def test_a_large_script_is_searched_to_its_end_a_piece_at_a_time(project, open_rig):
    project.write("hook.py", "# padding\n" * 300_000 + "import sys; print(sys._getframe().f_back)")
    async with open_rig("python3 hook.py") as rig:
        await rig.compare(2)
        assert "uses f_back" in rig.note


def test_a_fifo_in_place_of_a_script_holds_up_nobody(project):
    os.mkfifo(project.root / "fifo.py")
    os.mkfifo(project.root / "fifo.sh")
    stuck = [{"run": run, "timeout": 0.5} for run in ("python3 fifo.py", "bash fifo.sh")]
    project.configure(*stuck, stuck[0] | {"start": "ahead"}, "./fifo.py", "python3 hook.py")
    for _ in range(2):
        assert project.send(bash("ls")).verdict == "block"
    assert project.hookd("doctor", "--json", code=1).stdout.count("is not a regular file") == 4
