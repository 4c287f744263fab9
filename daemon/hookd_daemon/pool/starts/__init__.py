"""The ways to have a hook's process ready before its event."""

from hookd_daemon.launch import Launch
from hookd_daemon.pool.evidence import Evidence
from hookd_daemon.pool.starts import ahead
from hookd_daemon.pool.starts.base import Starter, Unfit, Workshop
from hookd_daemon.pool.starts.direct import Direct
from hookd_daemon.pool.starts.node import Node
from hookd_daemon.pool.starts.python import Python
from hookd_daemon.pool.starts.recognise import invocation_of, program_of
from hookd_protocol.hook import Hook


def choose(hook: Hook, launch: Launch, workshop: Workshop, evidence: Evidence) -> Starter:
    """Raises Unfit. Either way, the choice holds for as long as the evidence does."""
    if hook.start == "cold":
        raise Unfit("")
    if hook.start == "ahead":
        ahead.watch_sources(hook, launch, evidence)
        return ahead.Ahead(launch, workshop)
    invocation = invocation_of(hook, launch, evidence)
    try:
        program = program_of(invocation, evidence)
        if program.language == "node":
            return Node(launch, workshop, program, evidence)
        return Python(launch, workshop, program, evidence)
    except Unfit as why:
        return Direct(launch, workshop, invocation, str(why))
