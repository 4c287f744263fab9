"""The starter for each language whose interpreter hookd can prepare."""

from hookd_daemon.launch.spec import Launch
from hookd_daemon.pool.starts.base import StartContext, Starter
from hookd_daemon.pool.starts.node import Node
from hookd_daemon.pool.starts.python import Python
from hookd_daemon.pool.starts.recognise import Program
from hookd_daemon.pool.watched_files import WatchedFiles


def starter_for(program: Program, launch: Launch, context: StartContext, watched: WatchedFiles) -> Starter:
    """Return the starter for a program's language. Raises CannotPrestart."""
    return (Node if program.language == "node" else Python)(launch, context, program, watched)
