"""The process tree under this process, on Unix."""

from __future__ import annotations

import sys

assert sys.platform != "win32"

import _signal as signal  # type: ignore[import-not-found]
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from psutil import Process

CAN_ADOPT = sys.platform == "linux"
_MARKER = "HOOKD_TREE"  # where orphans cannot be adopted, this variable is how they are found

_GRACE = 0.25  # seconds between TERM and KILL, for a hook to clean up
_GIVE_UP = 5.0  # on a process that cannot be killed: another user's, or one stuck in the kernel
_POLL = 0.005
_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Parent links alone lose a double-forked child, and the process group loses a setsid one."""
    if CAN_ADOPT:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def marker() -> dict[str, str]:
    """For the environment of one hook."""
    return {} if CAN_ADOPT else {_MARKER: os.urandom(8).hex()}


def reap() -> tuple[dict[int, int], bool]:
    """The exit codes of the children that have died, and whether any is still alive."""
    codes: dict[int, int] = {}
    try:
        while (died := os.waitpid(-1, os.WNOHANG))[0]:
            codes[died[0]] = os.waitstatus_to_exitcode(died[1])
    except ChildProcessError:
        return codes, False
    return codes, True


def end(group: int | None, marked: dict[str, str] | None = None) -> None:
    if group is None:
        return
    started = time.monotonic()
    found = _members(marked) if marked else []  # before their parents' deaths cut the links
    _send(-group, signal.SIGTERM)
    for process in set(found + _members(marked)):
        if _group_of(process.pid) != group:  # a second TERM would cut short the clean-up
            _send(process.pid, signal.SIGTERM)
    while (waited := time.monotonic() - started) < _GIVE_UP:
        found = [process for process in found if _is_alive(process)]
        if not (reap()[1] or found or (marked and (_members(marked) or _has_members(group)))):
            return
        if waited > _GRACE:
            for pid in (-group, *(process.pid for process in found + _members(marked))):
                _send(pid, signal.SIGKILL)
        time.sleep(_POLL)


def _members(marked: dict[str, str] | None) -> list[Process]:
    import psutil  # only now: the import takes as long as most trees take to die

    found = psutil.Process().children(recursive=True)
    for process in psutil.process_iter(["environ"]) if marked else ():
        if marked and marked.items() <= (process.info["environ"] or {}).items():
            found.append(process)
    return found


def _is_alive(process: Process) -> bool:
    try:
        return process.is_running() and process.status() != "zombie"
    except Exception:
        return False


def _has_members(group: int) -> bool:
    import psutil

    return any(_group_of(process.pid) == group and _is_alive(process) for process in psutil.process_iter())


def _group_of(pid: int) -> int | None:
    try:
        return os.getpgid(pid)
    except OSError:
        return None


def _send(target: int, number: int) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.kill(target, number)
    except OSError:
        pass
