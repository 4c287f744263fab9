"""The plain keeper. Its stdin is its line to the daemon. Given a process group, it only ends its tree."""

from __future__ import annotations

import sys

assert sys.platform != "win32"

import _signal as signal  # type: ignore[import-not-found]
import errno
import os

from hookd_daemon.keeper import messages, tree
from hookd_daemon.keeper.loop import Loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LINE = 0


class Keeper(Loop):
    def __init__(self) -> None:
        super().__init__(_LINE)
        # If the daemon died, a hook that was started ahead would take the end of its input for an event.
        self._held: list[int] = []
        self.marker: dict[str, str] = {}

    def obey(self, kind: str, details: list[Any], descriptors: list[int]) -> None:
        while self._held:
            os.close(self._held.pop())
        if kind == messages.LET_GO:
            return
        stdio, self._held = descriptors[:3], descriptors[3:]
        path, argv, env, cwd, umask = details
        try:
            os.chdir(cwd)
            os.umask(umask)
            if kind == messages.BECOME:
                _become(stdio, path, argv, env)
            self.marker = tree.marker()
            pid = _spawn(stdio, path, argv, env | self.marker)
        except (OSError, ValueError) as error:
            self.say(messages.FAILED, getattr(error, "errno", errno.EINVAL))
        else:
            self.started(pid)
        finally:
            for descriptor in stdio:
                os.close(descriptor)
            os.chdir("/")


def _spawn(stdio: list[int], path: str, argv: list[str], env: dict[str, str]) -> int:
    return os.posix_spawn(
        path,
        argv,
        env,
        file_actions=[(os.POSIX_SPAWN_DUP2, given, standard) for standard, given in enumerate(stdio)],
        setsid=True,
        setsigmask=(),
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT),
    )


def _become(stdio: list[int], path: str, argv: list[str], env: dict[str, str]) -> None:
    """The right to adopt orphans survives exec, so the hook's interpreter need not be able to ask for it."""
    os.dup2(_LINE, messages.TEMPLATE_LINE)
    for standard, given in enumerate(stdio):
        os.dup2(given, standard)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    os.execve(path, argv, env)


def main() -> None:
    if sys.argv[1:]:
        tree.end(int(sys.argv[1]))
        return
    tree.adopt_orphans()
    keeper = Keeper()
    try:
        keeper.serve()
    except (EOFError, OSError):
        tree.end(keeper.group, keeper.marker)


main()
