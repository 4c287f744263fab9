"""Whether a hook could start, told from its command and the disk. Nothing of the hook's is run."""

import os
import re
from collections.abc import Iterator

from hookd_daemon import shells
from hookd_daemon.diagnosis.programs import past_prefixes, why_it_cannot_start, why_no_script
from hookd_daemon.diagnosis.shell_scripts import shell_script, syntax_complaints, why_lines_break
from hookd_daemon.launch import Launch
from hookd_protocol.disk.files import read_end
from hookd_protocol.hook import Hook
from hookd_protocol.shell import Command
from hookd_protocol.status import Finding

# After one of these, what follows may be meant not to run.
_SHELLS_OWN = re.compile(
    r"if|for|while|until|case|test|command|type|hash|source|\.|export|set|unset|eval|exit|return|trap|read|:"
    r"|local|declare|umask|ulimit|shopt|pushd|function|time|echo|rem|call|@.*"
)


async def examine(hook: Hook, launch: Launch) -> Finding | None:
    commands = [command for command in shells.commands(hook, launch) or _first_of(hook) if command.words]
    calls = list(_calls(commands, launch))
    problem = (
        why_it_cannot_start(launch.argv[0], launch)
        or next(_problems(calls), None)
        or await _syntax_problem(calls, launch)
    )
    if problem is None:
        return None
    return Finding(
        f"The hook {hook.name!r} cannot start: {problem}.",
        "Mend that, or correct the hook in hookd.toml and run `hookd trust`.",
    )


def _first_of(hook: Hook) -> list[Command]:
    """Of a command that only a shell could read, the first word may still be plain."""
    plain = re.match(r"\s*([\w./-]+)\s", str(hook.run)) if hook.shell != "powershell" else None
    return [Command([plain[1]], {}, [])] if plain and plain[1] != "cd" else []


def _calls(commands: list[Command], launch: Launch) -> Iterator[tuple[list[str], Launch]]:
    """The programs that are sure to be wanted, each with its arguments and where it runs."""
    for command in commands:
        words = past_prefixes(command.words)
        if launch.shell and words[0] == "cd":
            launch = launch._replace(cwd=os.path.join(launch.cwd, words[-1]))
        elif words[0].startswith("-"):
            return  # an option of `env` or `exec`, which may change where the program is found
        elif launch.shell and _SHELLS_OWN.fullmatch(words[0]):
            if words[0] != "echo":
                return
        else:
            yield words, launch._replace(env=launch.env | command.assignments)
        if command.then == "||":
            return


def _problems(calls: list[tuple[list[str], Launch]]) -> Iterator[str]:
    for words, here in calls:
        if problem := (
            why_it_cannot_start(words[0], here)
            or why_no_script(words, here)
            or why_lines_break(shell_script(words, here) or "")
        ):
            yield problem


async def _syntax_problem(calls: list[tuple[list[str], Launch]], launch: Launch) -> str | None:
    # `shopt -s extglob` changes the syntax, but only once it has run.
    checked = [call for call in calls if "extglob" not in read_end(shell_script(*call) or "")]
    complaints = await syntax_complaints(checked, launch)
    return f"the shell finds a syntax error in it ({complaints[0]})" if complaints else None
