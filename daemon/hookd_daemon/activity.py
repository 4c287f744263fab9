"""What is running, and how each hook has done since the daemon started."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from hookd_daemon.outcome import Outcome
from hookd_daemon.pool import Turn
from hookd_protocol.events import Event, ToolEvent
from hookd_protocol.hook import Hook
from hookd_protocol.status import ActiveRun, HookStatus, percentile

_SAMPLES = 1000


@dataclass(eq=False)
class Run:
    hook: Hook
    event: Event
    since: float = field(default_factory=time.monotonic)
    turn: Turn | None = None  # None while it waits in the queue


@dataclass
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)
    durations: deque[float] = field(default_factory=lambda: deque(maxlen=_SAMPLES))
    last_error: str | None = None


class Activity:
    def __init__(self) -> None:
        self._runs: set[Run] = set()
        self._tallies: defaultdict[str, _Tally] = defaultdict(_Tally)

    @contextmanager
    def track(self, hook: Hook, event: Event) -> Iterator[Run]:
        run = Run(hook, event)
        self._runs.add(run)
        try:
            yield run
        finally:
            self._runs.remove(run)

    def record(self, run: Run, outcome: Outcome) -> None:
        tally = self._tallies[run.hook.name]
        tally.durations.append((time.monotonic() - run.since) * 1000)
        tally.counts["calls"] += 1
        if outcome.decision.verdict == "block":
            tally.counts["blocked"] += 1
        if failure := outcome.failure:
            tally.counts["timeouts" if failure.timed_out else "errors"] += 1
            tally.last_error = f"{failure.cause}: {failure.stderr}" if failure.stderr else failure.cause

    def active(self) -> list[ActiveRun]:
        return [
            ActiveRun(
                hook=run.hook.name,
                event=run.event.name,
                tool=run.event.tool if isinstance(run.event, ToolEvent) else None,
                agent=run.event.agent,
                pid=run.turn.process.pid if run.turn and run.turn.process else None,
                seconds=round(time.monotonic() - run.since, 2),
            )
            for run in sorted(self._runs, key=lambda run: run.since)
        ]

    def summary(self, hook: Hook, start: str, start_note: str, waiting: int) -> HookStatus:
        tally = self._tallies[hook.name]
        return HookStatus(
            name=hook.name,
            on=list(hook.on),
            start=start,
            start_note=start_note,
            waiting=waiting,
            calls=tally.counts["calls"],
            blocked=tally.counts["blocked"],
            errors=tally.counts["errors"],
            timeouts=tally.counts["timeouts"],
            p50_ms=percentile(tally.durations, 0.5),
            p99_ms=percentile(tally.durations, 0.99),
            last_error=tally.last_error,
        )
