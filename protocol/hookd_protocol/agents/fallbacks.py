"""Where an agent cannot do what a decision asks, take the safe side and say so."""

from msgspec import structs

from hookd_protocol.events import Decision, paragraphs


def blocked_instead(decision: Decision, why: str) -> Decision:
    return structs.replace(decision, verdict="block", reason=paragraphs(decision.reason, why), input=None)


def refused_rewrite(decision: Decision) -> Decision:
    why = "A hook rewrote this call in a way that this agent cannot run, so it was blocked."
    return blocked_instead(decision, why)
