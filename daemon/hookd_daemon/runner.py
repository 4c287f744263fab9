"""One run of one hook: its payload in, its decision or its failure out."""

import math
import time
import traceback
from pathlib import Path

import trio

from hookd_daemon import diagnosis, outcome
from hookd_daemon.activity import Activity, Run
from hookd_daemon.launch import Inheritance, Launch
from hookd_daemon.outcome import Failure, Outcome
from hookd_daemon.pool import Pool, ProcessError
from hookd_protocol import jsontext
from hookd_protocol.dialects import DIALECTS, payload_for
from hookd_protocol.dialects.base import Exit
from hookd_protocol.events import Event
from hookd_protocol.hook import Hook
from hookd_protocol.jsontext import FormatError


class Runner:
    def __init__(self, workspace: Path, pool: Pool) -> None:
        self.activity = Activity()
        self.pool = pool
        self.workspace = str(workspace)
        self._scopes: set[trio.CancelScope] = set()
        self._stopped = False

    def stop(self) -> None:
        self._stopped = True
        for scope in self._scopes:
            scope.cancel()

    async def run(self, hook: Hook, event: Event, inherited: Inheritance, deadline: float) -> Outcome:
        scope = trio.CancelScope(deadline=-math.inf if self._stopped else deadline)
        self._scopes.add(scope)
        try:
            with self.activity.track(hook, event) as run, scope:
                result = await self._run(run, inherited)
        except Exception as error:
            # A bug that one hook meets must not take the other guards down.
            traceback.print_exc()
            result = outcome.failed(hook, Failure(f"hookd could not run it: {error!r}"))
        finally:
            self._scopes.remove(scope)
        if scope.cancelled_caught:
            cause = "the daemon was stopped" if self._stopped else "the agent could not wait any longer"
            result = outcome.failed(hook, Failure(cause, timed_out=not self._stopped))
        self.activity.record(run, result)
        return result

    async def _run(self, run: Run, inherited: Inheritance) -> Outcome:
        hook, event = run.hook, run.event
        payload = jsontext.dump(payload_for(hook, event, self.workspace)) + "\n"
        timeout = hook.timeout_for(event.name)
        try:
            async with self.pool.turn(hook, inherited) as turn:
                run.since, run.turn = time.monotonic(), turn
                with trio.move_on_after(timeout):
                    return await self._interpret(run, turn.launch, await turn.call(payload.encode()))
                stderr = _tail(turn.process.stderr) if turn.process else ""
                failure = Failure(f"it timed out after {timeout:g} s", stderr, timed_out=True)
        except ProcessError as error:
            failure = Failure(str(error))
        return outcome.failed(hook, failure)

    async def _interpret(self, run: Run, launch: Launch, exit: Exit) -> Outcome:
        try:
            if cause := await diagnosis.why_it_never_ran(run.hook, launch, exit):
                raise FormatError(cause)
            return outcome.answered(run.hook, DIALECTS[run.hook.dialect].decision(run.event, exit))
        except FormatError as error:
            return outcome.failed(run.hook, Failure(str(error), _tail(exit.stderr)))


def _tail(stderr: str) -> str:
    return stderr.strip()[-500:]
