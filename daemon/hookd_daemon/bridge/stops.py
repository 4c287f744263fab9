"""The end of a turn: finding the reply, and counting the rounds that stop hooks add."""

import trio
from msgspec import structs

from hookd_daemon.bridge.exchange import Exchange
from hookd_daemon.bridge.jobs import wait_for
from hookd_daemon.bridge.select import select
from hookd_daemon.bridge.sessions import Session
from hookd_protocol import jsontext
from hookd_protocol.dialects import DIALECTS
from hookd_protocol.disk.files import read_end
from hookd_protocol.events import BeforeAgentStart, Decision, Input, Stop

_TRANSCRIPT_WAIT = 2  # seconds


def begin_turn(session: Session) -> None:
    session.stop_rounds.clear()
    session.reply, session.stop_reason = "", None


def is_echo(event: Input | BeforeAgentStart, exchange: Exchange) -> bool:
    """Whether a prompt is only a stop hook's reason coming back. A new turn would reset the count."""
    reason = exchange.session.stop_reason
    return exchange.caller.abilities.echoes_stop_reason and reason is not None and reason in event.prompt


async def judge(event: Stop, exchange: Exchange) -> Decision:
    session, limit = exchange.session, exchange.settings.config.limits.max_stop_rounds
    recorders = [
        job for job in session.background if DIALECTS[job.hook.dialect].TRAITS.stop_awaits_background
    ]
    with trio.move_on_at((trio.current_time() + exchange.caller.deadline) / 2):  # leave time for the hooks
        await wait_for(recorders)
    # The agent's own count matters when the daemon was restarted in mid-turn.
    rounds = max(session.stop_rounds.pop(event.subagent, 0), event.round)
    if not event.subagent:
        event = structs.replace(event, reply=await _reply(event, exchange))
        session.transcript.add_text("reply", event.reply)
        session.stop_reason = None
    try:
        decision = await exchange.judge(structs.replace(event, round=rounds))
    finally:
        session.transcript.remove_files()
    if decision.verdict != "block":
        return decision
    if rounds >= limit:
        session.mailbox.tell(
            f"stop hooks have kept this turn going {rounds} times (max_stop_rounds), so it ends here. "
            f"Their last reason: {decision.reason}"
        )
        return structs.replace(decision, verdict="pass", reason="")
    session.stop_rounds[event.subagent] = rounds + 1
    if not event.subagent:
        session.stop_reason = decision.reason.strip()[:200]
        session.transcript.add_text("feedback", decision.reason)
    return decision


async def _reply(event: Stop, exchange: Exchange) -> str:
    session, abilities = exchange.session, exchange.caller.abilities
    if abilities.joins_replies:
        earlier, session.reply = session.reply if event.round else "", event.reply
        return event.reply.removeprefix(earlier).strip()
    reported, session.reply = session.reply, ""
    if event.reply or not (abilities.last_reply and event.transcript):
        return event.reply or reported
    if select(exchange.settings, event, session.tools):
        with trio.move_on_after(_TRANSCRIPT_WAIT):
            while True:
                rows = jsontext.rows_in(read_end(event.transcript))
                is_stale = abilities.writes_late and rows[-1:] == session.last_rows
                if not is_stale and (reply := abilities.last_reply(rows)) is not None:
                    session.last_rows = rows[-1:]
                    return reply
                await trio.sleep(0.02)
    return ""
