"""The keeper's loop. Its stdin is its line to the daemon."""

import errno
import marshal
import os
import select
import signal
import socket

from hookd_daemon.keeper import messages, tree

_LINE = 0


class Keeper:
    def __init__(self) -> None:
        self._line = socket.socket(fileno=_LINE)
        self._line.setblocking(True)
        self._hook: int | None = None
        self._group: int | None = None
        self._child_died, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(ending, lambda *_: self._line.shutdown(socket.SHUT_RD))

    def keep(self) -> None:
        tree.adopt_orphans()
        try:
            self._serve()
        except (EOFError, OSError):
            tree.end(self._group)

    def _serve(self) -> None:
        self._say(messages.READY)
        while True:
            readable, _, _ = select.select([_LINE, self._child_died], [], [])
            if _LINE in readable:
                header, descriptors, _, _ = socket.recv_fds(self._line, messages.HEADER, 3)
                message = marshal.loads(self._read(int.from_bytes(header)))
                if message[0] == messages.RELEASE:
                    return
                self._start(descriptors, *message[1:])
            if self._child_died in readable:
                os.read(self._child_died, 4096)
                self._reap()

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size and (more := self._line.recv(size - len(data))):
            data += more
        return data  # cut short, it makes marshal raise EOFError

    def _start(
        self, stdio: list[int], path: str, argv: list[str], env: dict[str, str], cwd: str, umask: int
    ) -> None:
        try:
            for descriptor in stdio:
                os.set_inheritable(descriptor, False)
            os.chdir(cwd)
            os.umask(umask)
            self._hook = self._group = os.posix_spawn(
                path,
                argv,
                env,
                file_actions=[(os.POSIX_SPAWN_DUP2, given, standard) for standard, given in enumerate(stdio)],
                setsid=True,
                setsigmask=(),
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT),
            )
        except (OSError, ValueError) as error:
            self._say(messages.FAILED, getattr(error, "errno", errno.EINVAL))
        else:
            self._say(messages.STARTED, self._hook)
        finally:
            os.chdir("/")
            for descriptor in stdio:
                os.close(descriptor)

    def _reap(self) -> None:
        codes, any_left = tree.reap()
        if not any_left:
            self._group = None  # its number is free for another process to take
        if self._hook in codes:
            self._say(messages.EXITED, codes[self._hook], any_left)
            self._hook = None

    def _say(self, *message: object) -> None:
        self._line.sendall(messages.encode(*message))


Keeper().keep()
