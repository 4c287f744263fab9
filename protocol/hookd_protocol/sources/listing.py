"""Every hook that can be found for a workspace, and who would run it under each agent."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import structs

from hookd_protocol.disk import trust
from hookd_protocol.model import samples
from hookd_protocol.model.events import Event
from hookd_protocol.model.hook import Hook
from hookd_protocol.model.kinds import KINDS, kind_of
from hookd_protocol.sources import config, includes, machines, naming, once, selection
from hookd_protocol.sources.includes import Found
from hookd_protocol.sources.once import AgentsHook
from hookd_protocol.sources.settings import Settings
from hookd_protocol.sources.workspace import read_config
from hookd_protocol.text.jsontext import FormatError
from hookd_protocol.vendors import AGENTS, VENDORS

Runner = Literal["hookd", "agent", "no"]

NOT_TRUSTED = "it is not trusted as its file has it; run `hookd trust`"
NOT_INCLUDED = "no hookd.toml includes its file"


class Row(NamedTuple):
    found: Found
    runs: dict[str, Runner]  # for each agent, as if it were connected
    twice: dict[str, AgentsHook]  # the agents that may run it themselves although hookd does
    unsure: dict[str, str]  # why hookd cannot tell whether an agent runs it

    def notes(self, agents: Iterable[str] = AGENTS) -> Iterator[str]:
        """Yield what is unclear about who runs the hook under these agents."""
        for agent in agents:
            if agent in self.unsure:
                if agent in self.twice:
                    yield f"{self.unsure[agent]}. It can block, so hookd runs it too."
                else:
                    yield f"{self.unsure[agent]}. It is left to {agent}."
            elif agent in self.twice and self.twice[agent].is_foreign:
                yield f"{agent} reads this file too, but this hook may not work there, so hookd also runs it."


class Listing:
    def __init__(self, settings: Settings, start: Path) -> None:
        self.settings, self._start = settings, start
        self._workspace = str(settings.workspace.folder)
        self._machine = machines.at(start)
        self.theirs = {
            agent: list(once.agents_hooks(agent, self._machine, settings.workspace.folder))
            for agent in AGENTS
        }
        self.warnings = list(settings.warnings)
        self.rows = [self._row(found) for found in self._everything()]

    def _everything(self) -> list[Found]:
        """Return the hooks in force, then those that await trust, then those that nothing includes."""
        settings = self.settings
        found = [
            one._replace(why_not="it is disabled") if one.hook.name in settings.disabled else one
            for one in settings.loader.found
        ]
        own = config.ConfigFile()
        with suppress(FormatError):  # a warning says so
            text = read_config(settings.workspace.config_path)
            is_implied = text is None and settings.text in ("", trust.NO_CONFIG)
            own = config.IMPLIED if is_implied else config.parse(text or "")
        everywhere = settings.as_on_disk(config.IMPLIED, includes.users_files(self._machine))
        for loader, why in ((settings.as_on_disk(own), NOT_TRUSTED), (everywhere, NOT_INCLUDED)):
            known = set(map(_key, found))
            more = list({_key(one): one for one in loader.found if _key(one) not in known}.values())
            names = naming.numbered((one.hook.name for one in more), {one.hook.name for one in found})
            found += [
                one._replace(hook=structs.replace(one.hook, name=name), why_not=one.why_not or why)
                for one, name in zip(more, names, strict=True)
            ]
            for path, error in loader.versions.broken.items():
                if path in loader.files and not any(str(path) in warning for warning in self.warnings):
                    self.warnings.append(f"{path}: {error}.")
        return found

    def _row(self, found: Found) -> Row:
        row = Row(found, {}, {}, {})
        for agent in AGENTS:
            runners = set(self._runners(found, agent, row))
            row.runs[agent] = "hookd" if "hookd" in runners else "agent" if "agent" in runners else "no"
        return row

    def _runners(self, found: Found, agent: str, row: Row) -> Iterator[Runner]:
        """Yield who runs a hook for each of some sample events, and note on the row what is unclear."""
        # A matcher or an `if` may be about a command's text, which no made-up event would fit.
        hook = structs.replace(found.hook, if_="")
        theirs = [
            one._replace(hook=structs.replace(one.hook, if_=""))
            for one in self.theirs[agent]
            if one.hook.if_ in ("", found.hook.if_)
        ]
        if not (events := self._samples(hook, agent)):
            hook = structs.replace(hook, native_matcher="")
            theirs = [one._replace(hook=structs.replace(one.hook, native_matcher="")) for one in theirs]
            events = self._samples(hook, agent)
        if found.why_not and found.source and found.source.vendor == agent:
            live = [(layer.path, handler) for layer, handler in once.agents_handlers(agent, self._machine)]
            yield "agent" if (found.path, found.handler) in live else "no"
        for event in events:
            same = once.run_by_agent(hook, event, theirs, self._workspace)
            row.unsure.update((agent, one.doubt) for one in same if one.doubt and not found.why_not)
            may_be_agents = self.settings.may_be_agents(hook)
            is_left = may_be_agents and once.is_left_to_agent(hook, event, same, self._workspace)
            is_heard = hook.serves(agent) and VENDORS[agent].raises(kind_of(event))
            if is_heard and not (found.why_not or is_left):
                row.twice.update((agent, one) for one in same)
                yield "hookd"
            elif same:
                yield "agent"

    def _samples(self, hook: Hook, agent: str) -> list[Event]:
        anyone = structs.replace(hook, agents=None, except_agents=())
        cwd = hook.package or str(self._start)
        kinds = [kind for kind in hook.on if kind in KINDS or ":" in kind]
        made = (event for kind in kinds for event in samples.variety(hook, kind, cwd))
        events = (structs.replace(event, agent=agent) for event in made)
        return [event for event in events if not selection.why_never(anyone, event)]


def _key(found: Found) -> object:
    return found.path, found.hook.purpose, found.hook.agents, found.hook.sources, found.hook.failed
