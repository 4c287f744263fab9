"""The process tree under this process, on Unix."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]
import os
import sys
import time

_GRACE = 0.25  # seconds between TERM and KILL, for a hook to clean up
_GIVE_UP = 5.0  # on a process that cannot be killed: another user's, or one stuck in the kernel
_POLL = 0.005
_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Parent links alone lose a double-forked child, and the process group loses a setsid one."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def reap() -> tuple[dict[int, int], bool]:
    """The exit codes of the children that have died, and whether any is still alive."""
    codes: dict[int, int] = {}
    try:
        while (died := os.waitpid(-1, os.WNOHANG))[0]:
            codes[died[0]] = os.waitstatus_to_exitcode(died[1])
    except ChildProcessError:
        return codes, False
    return codes, True


def end(group: int | None) -> None:
    if group is None:
        return
    started = time.monotonic()
    _send_all(group, signal.SIGTERM)
    while reap()[1] and (waited := time.monotonic() - started) < _GIVE_UP:
        if waited > _GRACE:
            _send_all(group, signal.SIGKILL)
        time.sleep(_POLL)


def _send_all(group: int, number: int) -> None:
    _send(-group, number)
    # Only now: the import takes as long as most trees take to die.
    import psutil

    for process in psutil.Process().children(recursive=True):
        # A second TERM would cut short the clean-up that the first one began.
        if number == signal.SIGKILL or _group_of(process.pid) != group:
            _send(process.pid, number)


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
