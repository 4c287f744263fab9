"""One event's dealings with its hooks and its user."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import trio
from msgspec import structs

from hookd_daemon import launch
from hookd_daemon.bridge import mailbox
from hookd_daemon.bridge.jobs import Job, collect
from hookd_daemon.bridge.merge import merge
from hookd_daemon.bridge.select import select
from hookd_daemon.bridge.sessions import Session
from hookd_daemon.outcome import Outcome
from hookd_daemon.runner import Runner
from hookd_daemon.settings import Settings
from hookd_protocol.agents.base import Abilities
from hookd_protocol.events import BeforeAgentStart, Decision, Event
from hookd_protocol.hook import Hook


class Caller(NamedTuple):
    env: Mapping[str, str]
    abilities: Abilities
    deadline: float
    warnings: tuple[str, ...]


@dataclass
class Exchange:
    settings: Settings
    session: Session
    caller: Caller
    runner: Runner
    nursery: trio.Nursery

    def hooks_for(self, event: Event) -> list[Hook]:
        hooks = []
        for hook in select(self.settings.config.hooks, event, self.session.tools):
            if launch.is_inside(hook, self.caller.env, self.runner.workspace):
                self.session.mailbox.warn(
                    f"the hook {hook.name!r} raised its own event, and was not run again."
                )
            else:
                hooks.append(hook)
        return hooks

    def start(self, hook: Hook, event: Event) -> Job:
        return Job(self.nursery, hook, partial(self._run, hook, event))

    def start_all(self, event: Event) -> list[Job]:
        """Start an event's hooks. Returns those whose reply counts."""
        jobs = [self.start(hook, event) for hook in self.hooks_for(event)]
        running = [job for job in self.session.background if not job.done.is_set()]
        self.session.background = running + [job for job in jobs if job.hook.background]
        return [job for job in jobs if not job.hook.background]

    async def judge(self, event: Event) -> Decision:
        return merge(event, await collect(self.start_all(event)))

    async def _run(self, hook: Hook, event: Event) -> Outcome:
        outlives_caller = hook.background or event.name == "session_end"
        deadline = math.inf if outlives_caller else self.caller.deadline
        result = await self.runner.run(hook, event, self.caller.env, deadline)
        if result.failure:
            effect = "" if hook.on_error == "block" else ", so it was passed over"
            cause = result.failure.cause
            self.session.mailbox.warn(f"the hook {hook.name!r} failed{effect}: {cause}. See `hookd status`.")
        return result

    def with_warnings(self, event: Event, decision: Decision) -> Decision:
        """Add what hookd itself has to say, in whatever way this agent can show it."""
        session, abilities = self.session, self.caller.abilities
        standing = (*self.settings.warnings, *self.caller.warnings)
        session.mailbox.stand(standing)
        if event.name in abilities.notices_at:
            decision = structs.replace(decision, notices=session.mailbox.take() + decision.notices)
        if abilities.warns_model and isinstance(event, BeforeAgentStart) and standing != session.told_model:
            session.told_model = standing
            if standing:
                line = mailbox.for_the_model(f"hookd: {warning}" for warning in standing)
                decision = structs.replace(decision, context=[line, *decision.context])
        return decision
