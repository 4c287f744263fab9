"""What the daemon remembers of each session."""

from collections import Counter, OrderedDict
from dataclasses import dataclass, field

from hookd_daemon.bridge.held import HeldContext
from hookd_daemon.bridge.jobs import Job
from hookd_daemon.bridge.mailbox import Mailbox

MAX_SESSIONS = 512  # many never say goodbye


@dataclass(eq=False)
class Session:
    tools: list[str] | None = None
    source: str = "startup"
    briefing: dict[str, Job] = field(default_factory=dict)  # by hook name
    delivered: set[str] = field(default_factory=set)  # the hooks whose briefing the conversation holds
    hints: list[Job] = field(default_factory=list)
    background: list[Job] = field(default_factory=list)
    held: HeldContext = field(default_factory=HeldContext)
    stop_rounds: Counter[str | None] = field(default_factory=Counter)  # by subagent
    mailbox: Mailbox = field(default_factory=Mailbox)
    told_model: tuple[str, ...] = ()

    def drop_hints(self) -> None:
        for job in self.hints:
            job.cancel()
        self.hints = []


class Sessions:
    def __init__(self) -> None:
        self._by_id: OrderedDict[str, Session] = OrderedDict()

    def get(self, session_id: str) -> Session:
        if session_id not in self._by_id:
            self._by_id[session_id] = Session()
            if len(self._by_id) > MAX_SESSIONS:
                self.drop(next(iter(self._by_id)))
        self._by_id.move_to_end(session_id)
        return self._by_id[session_id]

    def drop(self, session_id: str) -> None:
        if session := self._by_id.pop(session_id, None):
            session.drop_hints()
