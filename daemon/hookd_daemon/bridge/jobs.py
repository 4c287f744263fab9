"""A hook's run that may outlive the request that started it."""

from collections.abc import Awaitable, Callable, Iterable

import trio

from hookd_daemon.outcome import Outcome
from hookd_protocol.hook import Hook


class Job:
    def __init__(self, nursery: trio.Nursery, hook: Hook, run: Callable[[], Awaitable[Outcome]]) -> None:
        self.hook = hook
        self.outcome: Outcome | None = None
        self.done = trio.Event()
        self._scope = trio.CancelScope()
        nursery.start_soon(self._run, run)

    async def _run(self, run: Callable[[], Awaitable[Outcome]]) -> None:
        with self._scope:
            self.outcome = await run()
        self.done.set()

    def cancel(self) -> None:
        self._scope.cancel()

    @property
    def abandoned(self) -> bool:
        return self._scope.cancel_called and self.outcome is None


async def wait_for(jobs: Iterable[Job]) -> list[Outcome]:
    """Their outcomes. The jobs go on if the caller is cancelled."""
    outcomes = []
    for job in jobs:
        await job.done.wait()
        if job.outcome:
            outcomes.append(job.outcome)
    return outcomes


async def collect(jobs: list[Job]) -> list[Outcome]:
    """Their outcomes. The jobs are cancelled with the caller."""
    try:
        return await wait_for(jobs)
    except trio.Cancelled:
        for job in jobs:
            job.cancel()
        raise
