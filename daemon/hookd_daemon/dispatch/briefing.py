"""The briefing: what session_start hooks said, delivered once for as long as the conversation holds it."""

import trio
from msgspec import structs

from hookd_daemon.dispatch.context import EventContext
from hookd_daemon.dispatch.jobs import Job
from hookd_daemon.dispatch.merge import merge_hooks
from hookd_daemon.dispatch.sessions import Session
from hookd_protocol.model.events import Decision, Event
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import SessionStart
from hookd_protocol.vendors import DIALECTS


def make_due(session: Session, source: str) -> None:
    session.source = source
    session.delivered.clear()
    session.briefing = {
        name: job
        for name, job in session.briefing.items()
        if source == "compact" and not DIALECTS[job.hook.dialect].rebriefs
    }


def implied_start(event: Event, source: str) -> SessionStart:
    return SessionStart(
        session=event.session,
        cwd=event.cwd,
        agent=event.agent,
        transcript=event.transcript,
        tools=event.tools,
        source=source,
    )


async def prepare(start: SessionStart, context: EventContext, briefed: bool | None = None) -> Decision:
    """Run the hooks that have yet to speak. Returns what they have to tell the user."""
    hooks = context.hooks_for(start)
    briefing = context.session.briefing
    fresh: list[Job] = []
    for hook in hooks:
        if briefed and not _is_about_this_start(hook):
            context.session.delivered.add(hook.name)
        elif hook.name not in briefing or briefing[hook.name].abandoned:
            briefing[hook.name] = context.start(hook, start)
            fresh.append(briefing[hook.name])
    try:
        await context.wait_while_caller_can([job for job in briefing.values() if not job.hook.background])
    except trio.Cancelled:
        for job in fresh:
            job.cancel()
        raise
    said = merge_hooks(start, [job.outcome for job in fresh if job.outcome and not job.hook.background])
    return Decision(notices=said.notices, native=said.native)


def _is_about_this_start(hook: Hook) -> bool:
    """Return whether a hook skips a session's first start, and so had no part in its briefing."""
    return hook.sources is not None and "startup" not in hook.sources


async def deliver(start: SessionStart, context: EventContext, briefed: bool | None = None) -> Decision:
    session = context.session
    if briefed is False:
        session.delivered.clear()
    decision = await prepare(start, context, briefed)
    texts: list[str] = []
    for hook in context.settings.config.hooks:
        job = session.briefing.get(hook.name)
        if job and job.outcome and not hook.background and hook.name not in session.delivered:
            session.delivered.add(hook.name)
            texts += job.outcome.decision.context
    return structs.replace(decision, context=texts, briefing=bool(texts))
