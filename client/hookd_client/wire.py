"""Frames over a blocking socket."""

import socket
from collections.abc import Callable

from hookd_protocol import frames
from hookd_protocol.jsontext import FormatError

Watch = Callable[[socket.socket], None]  # waits for data, and may give up early by raising


class Wire:
    def __init__(self, connection: socket.socket, watch: Watch | None = None) -> None:
        self._watch = watch
        self._socket = connection
        self._decoder = frames.daemon_frames()

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def receive(self) -> frames.DaemonFrame:
        """Raises TimeoutError if the daemon is frozen, and ConnectionError if it has gone."""
        try:
            while (frame := next(iter(self._decoder), None)) is None:
                if self._watch:
                    self._watch(self._socket)
                if not (data := self._socket.recv(1 << 16)):
                    raise ConnectionError("the connection was closed")
                self._decoder.feed(data)
        except FormatError as error:
            raise ConnectionError(str(error)) from None
        if isinstance(frame, frames.Welcome):
            self._socket.settimeout(frames.PATIENCE)  # a private daemon had longer, to start
        return frame

    def answer(self) -> frames.DaemonFrame:
        while isinstance(frame := self.receive(), frames.Welcome | frames.Working):
            pass
        return frame

    def close(self) -> None:
        self._socket.close()
