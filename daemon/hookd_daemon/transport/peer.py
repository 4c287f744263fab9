"""What a connection needs of its transport. Each platform has its own kind."""

from typing import Protocol


class AlreadyServed(Exception):
    pass


class Peer(Protocol):
    pid: int | None

    async def receive(self) -> bytes:
        """Empty once the client has gone."""

    async def send(self, data: bytes) -> None:
        """Send data whole, in the order of the calls. Only `receive` notices that a client has gone."""

    def close(self) -> None: ...
