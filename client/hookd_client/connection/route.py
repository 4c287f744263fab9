"""The way to a workspace's hooks: its shared daemon, a new one if that dies, or else a private one."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hookd_client.connection import transport
from hookd_client.connection.wire import Channel
from hookd_protocol import build
from hookd_protocol.disk import files, verification
from hookd_protocol.model.events import Decision
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import AnyEvent, Stop
from hookd_protocol.sources import presence, settings, workspace
from hookd_protocol.text import paths
from hookd_protocol.vendors import unjudged
from hookd_protocol.wire import frames, rlimits

ATTEMPTS = 3


class Unanswered(Exception):
    """No hook could judge this event. The message says why."""


class Route:
    def __init__(self, folder: str | Path | None, env: Mapping[str, str] | None, agent: str | None) -> None:
        self._folder = Path(paths.local(os.fspath(folder or os.getcwd()))).resolve()
        self._env = dict(os.environ if env is None else env)
        if verification.VARIABLE in os.environ:  # a client with variables of its own still belongs to the job
            self._env[verification.VARIABLE] = os.environ[verification.VARIABLE]
        self._agent = agent
        self._why_private: str | None = None
        self._first: tuple[Path, object] | None = None  # the workspace that had hooks, and its identity
        self._has_held_turn = False

    def dial(self) -> tuple[Channel, frames.Hello] | None:
        """Return a connection and the greeting to open it with, or None if there is nothing to run."""
        found, warning = workspace.find(self._folder), None
        if self._first and files.identity(self._first[0]) != self._first[1]:
            warning = f"{self._first[0]} was renamed, removed or replaced, so restart the agent"
        if not presence.is_configured(found, self._folder, self._agent):
            if warning:
                raise Unanswered(warning)
            return None
        is_retry = self._first is not None
        self._first = self._first or (found.folder, files.identity(found.folder))
        if self._why_private is None:
            try:
                connection = transport.connect_or_start(found.folder, is_retry)
                return connection, self._hello(warning and f"{warning}.")
            except OSError as error:
                self._why_private = str(error)
        warning = f"the shared daemon cannot be used ({self._why_private}), so hooks run in a private one."
        return transport.start_private(found.folder), self._hello(warning)

    def _hello(self, warning: str | None) -> frames.Hello:
        about = self._env, str(self._folder), self._agent, transport.umask(), warning, rlimits.of()
        return frames.Hello(frames.PROTOCOL, build.current(), *about)

    def unjudged(self, events: Sequence[AnyEvent], cause: object) -> Decision:
        """Return the decision for an event that no hook has judged, going by the config on disk."""
        verification.add(self._env, verification.Unjudged(str(cause)))
        hooks: Sequence[Hook] = ()
        with suppress(OSError):
            hooks = settings.read(workspace.find(self._folder)).config.hooks
        decision = unjudged.decision(events, hooks, str(cause), may_stop=not self._has_held_turn)
        if any(isinstance(event, Stop) for event in events):  # a kept client's stops may have no round
            self._has_held_turn = decision.verdict == "block"
        return decision

    def failed(self, error: OSError, attempt: int) -> None:
        """Note a lost connection. A daemon that died is worth starting again, but only once."""
        cause = "it does not answer" if isinstance(error, TimeoutError) else error.strerror or str(error)
        if attempt == ATTEMPTS - 1:
            self._why_private = None
            raise Unanswered(f"no daemon could be used ({cause})") from None
        if attempt > 0 or isinstance(error, TimeoutError):
            self._why_private = self._why_private or cause


def encode(question: frames.Frame) -> bytes:
    try:
        return frames.encode(question)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise Unanswered(str(error)) from None


def check(answer: frames.DaemonFrame) -> frames.DaemonFrame:
    """Return an answer, or raise a refusal. Only a refused connection is worth another attempt."""
    if isinstance(answer, frames.Refusal):
        raise (ConnectionError if answer.id is None else Unanswered)(answer.message)
    return answer


def decision_in(answer: frames.DaemonFrame | None) -> Decision:
    return answer.decision if isinstance(answer, frames.Answer) else Decision()
