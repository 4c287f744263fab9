"""The owner of every hook process. A hook's life is one `async with pool.process(...)`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from hookd_daemon.keeper import messages
from hookd_daemon.launch import Launch
from hookd_daemon.pool.keepers import Keeper, ProcessError
from hookd_daemon.pool.process import HookProcess
from hookd_protocol.config import Limits

__all__ = ["Pool", "ProcessError", "open_pool"]

_SPARE_KEEPER_LIFE = 30  # seconds that a keeper waits for more work; the last one stays
_MAX_LINGERING = 64  # finished hooks whose children's output is still being read


class Pool:
    def __init__(self, reapers: trio.Nursery, chores: trio.Nursery) -> None:
        self.places = trio.CapacityLimiter(Limits().max_running)
        self._reapers = reapers
        self._chores = chores
        self._idle: list[tuple[Keeper, float]] = []
        self._lingering = 0
        self._trimming = False

    @asynccontextmanager
    async def process(self, launch: Launch, *, skip_queue: bool = False) -> AsyncIterator[HookProcess]:
        """Wait for a place. Leaving the block before the hook has finished ends its whole tree."""
        place = None if skip_queue else object()
        if place:
            await self.places.acquire_on_behalf_of(place)
        try:
            keeper = await self._keeper()
        except BaseException:
            self._vacate(place)
            raise
        process = HookProcess(keeper, launch)
        try:
            yield process
        except OSError as error:
            raise ProcessError(f"it cannot be started: {error.strerror}") from None
        finally:
            if process.finished and not process.left_children:
                process.close_pipes()
                self._park(keeper)
                self._vacate(place)
            else:
                # In a task of its own, so that the answer does not wait for a tree to die.
                self._reapers.start_soon(self._retire, keeper, process, place)

    async def _keeper(self) -> Keeper:
        while self._idle:
            keeper, _ = self._idle.pop()
            if keeper.process.poll() is None:
                return keeper
            keeper.hang_up()
        try:
            keeper = await Keeper.spawn()
        except OSError as error:
            raise ProcessError(f"it cannot be started: {error.strerror}") from None
        try:
            await keeper.receive()
        except BaseException:
            self._dismiss(keeper)
            raise
        return keeper

    async def _retire(self, keeper: Keeper, process: HookProcess, place: object) -> None:
        if process.finished:
            await keeper.send(messages.RELEASE)
        keeper.hang_up()
        await keeper.wait()
        self._vacate(place)
        if process.finished and self._lingering < _MAX_LINGERING:
            self._lingering += 1
            self._chores.start_soon(self._linger, process)
        else:
            process.close_pipes()

    async def _linger(self, process: HookProcess) -> None:
        await process.discard_output()
        process.close_pipes()
        self._lingering -= 1

    def _vacate(self, place: object) -> None:
        if place:
            self.places.release_on_behalf_of(place)

    def _park(self, keeper: Keeper) -> None:
        self._idle.append((keeper, trio.current_time() + _SPARE_KEEPER_LIFE))
        if len(self._idle) > 1 and not self._trimming:
            self._trimming = True
            self._chores.start_soon(self._trim)

    async def _trim(self) -> None:
        while len(self._idle) > 1:
            keeper, expiry = self._idle[0]
            if trio.current_time() < expiry:
                await trio.sleep_until(expiry)
            else:
                del self._idle[0]
                self._dismiss(keeper)
        self._trimming = False

    def _dismiss(self, keeper: Keeper) -> None:
        keeper.hang_up()
        self._reapers.start_soon(keeper.wait)

    def close(self) -> None:
        while self._idle:
            self._dismiss(self._idle.pop()[0])


@asynccontextmanager
async def open_pool() -> AsyncIterator[Pool]:
    async with trio.open_nursery() as chores:
        async with trio.open_nursery() as reapers:
            pool = Pool(reapers, chores)
            yield pool
            pool.close()
        chores.cancel_scope.cancel()
