"""Putting context and notices where an agent can carry them. What has no place now waits for one."""

from msgspec import structs

from hookd_daemon.bridge.exchange import Caller
from hookd_daemon.bridge.sessions import Session
from hookd_protocol.events import BeforeAgentStart, Decision, Event, ToolCall, for_the_model


def deliver(
    decision: Decision, event: Event, session: Session, caller: Caller, warnings: tuple[str, ...]
) -> Decision:
    abilities, standing = caller.abilities, (*warnings, *caller.warnings)
    session.mailbox.stand(standing)
    news = session.mailbox.take()
    if news and not abilities.shows_notices(caller.inherited.env):
        session.unsent_context.append(for_the_model(news))
    if abilities.warns_model and isinstance(event, BeforeAgentStart) and standing != session.told_model:
        session.told_model = standing
        if standing:
            session.unsent_context.append(for_the_model(f"hookd: {warning}" for warning in standing))

    notices, context = [*session.unsent_notices, *news, *decision.notices], decision.context
    session.unsent_notices.clear()
    if event.name not in abilities.notices_at:
        session.unsent_notices.extend(notices if abilities.notices_at else ())
        notices = []

    # A refusal's reason always reaches the model, so context can go with it.
    if event.name in abilities.context_at or (isinstance(event, ToolCall) and decision.verdict == "block"):
        if not event.subagent:  # what waits is for the main conversation
            context = [*session.unsent_context, *context]
            session.unsent_context.clear()
    else:
        session.unsent_context.extend(context)
        context = []
    return structs.replace(decision, notices=notices, context=context)
