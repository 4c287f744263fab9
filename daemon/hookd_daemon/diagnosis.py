"""Telling a hook that never ran from one that said no.

`python3 missing.py` exits 2, which is also how a hook denies. Its words prove nothing, since a real deny
may quote "can't open file", so the evidence is the command and the disk.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress

import trio

from hookd_daemon import shells
from hookd_daemon.launch import Launch
from hookd_protocol import jsontext
from hookd_protocol.dialects.base import Exit
from hookd_protocol.disk.files import read_end
from hookd_protocol.hook import Hook
from hookd_protocol.shell import Command

_INTERPRETER = re.compile(r"py|(python|pypy)[\d.]*|node|bun|(ba|z|da)?sh|ruby|perl")
_HARMLESS_OPTION = re.compile(r"-[BbEIOPqSsuex]+|--no-warnings")
_SCRIPT = re.compile(r"[^-].*\.(py|sh|[cm]?[jt]s|rb|pl)")
_SHELL = re.compile(r"(ba|da)?sh")
_COMPLAINT = re.compile(
    r"no such file|not found|bad interpreter|cannot (open|find)|permission denied|(not|can't) recognize",
    re.IGNORECASE,
)
_MISSING_FILE = re.compile(
    r".+: can't open file '(.+)': \[Errno 2\].*\n"  # Python
    r"|.+: 0: (?:cannot open (.+): No such file|Can't open (.+))\n"  # dash
    r"|error: Failed to spawn: `?(.+?)`?\n.*\(os error 2\)\n"  # uv
    r'|Can\'t open perl script "(.+)": No such file.*\n'
)
_SYNTAX_COMPLAINT = re.compile(r"syntax error|unexpected EOF", re.IGNORECASE)
# `exit 2` with a carriage return is left out: it goes wrong, but it was meant to deny.
_LINE_END_COMPLAINT = re.compile(r".+: (line )?\d+: (set|exit): .*(?<! 2)\r.*")
_PIPEFAIL_COMPLAINT = re.compile(r".+: \d+: set: Illegal option -o pipefail")
_CANNOT_START = {"bash": (126, 127), "cmd": (1, 9009)}  # exit codes


async def why_it_never_ran(hook: Hook, launch: Launch, exit: Exit) -> str | None:
    if exit.code <= 0:
        return None
    line = hook.run if isinstance(hook.run, str) else " ".join(hook.run)
    commands = [found for found in shells.commands(hook, launch) or () if found.words]
    for command, name, problem in _problems(commands, launch, exit.code):
        # The disk alone can mislead too: a sourced file may have changed the folder or the PATH.
        has_complained = name in exit.stderr and _COMPLAINT.search(exit.stderr)
        if has_complained or (command.redirections and not exit.stderr and len(commands) == 1):
            return problem
    if path := _script_behind_wrapper(line, commands, launch, exit):
        return f"{path} does not exist"
    calls = [(words, here) for _, words, here in _deciding(commands, launch)]
    if cause := _why_the_shell_gave_up(calls, exit):
        return cause
    if _SYNTAX_COMPLAINT.search(exit.stderr):
        for complaint in await syntax_complaints(calls, launch):
            if complaint in exit.stderr:
                return "the shell found a syntax error in it"
    return None


def _why_the_shell_gave_up(calls: list[tuple[list[str], Launch]], exit: Exit) -> str | None:
    """Its last words are about the hook's own script, and the script bears them out."""
    last = exit.stderr.removesuffix("\n").rpartition("\n")[2]
    has_line_end, has_pipefail = _LINE_END_COMPLAINT.fullmatch(last), _PIPEFAIL_COMPLAINT.fullmatch(last)
    for words, here in calls if has_line_end or has_pipefail else ():
        path = shell_script(words, here)
        if path and os.path.basename(path) == os.path.basename(last.partition(": ")[0]):
            if has_line_end:
                return why_lines_break(path)
            if "pipefail" in read_end(path):
                return f"{path} is written for bash, but sh runs it"
    return None


def shell_script(words: list[str], launch: Launch) -> str | None:
    arguments = (_shell_call(words, launch) or [])[1:]
    operand = next((word for word in arguments if not _HARMLESS_OPTION.fullmatch(word)), None)
    return os.path.normpath(os.path.join(launch.cwd, operand)) if operand else None


def why_lines_break(script: str) -> str | None:
    breaks = sys.platform != "win32" and _first_line(script).endswith(b"\r\n")  # Git Bash copes
    return f"{script} has Windows line ends, which a shell cannot read" if breaks else None


def _script_behind_wrapper(line: str, commands: list[Command], launch: Launch, exit: Exit) -> str | None:
    """For `timeout 5 python3 x.py` and the like: the starter's complaint alone, about a file named there."""
    found = _MISSING_FILE.fullmatch(exit.stderr)
    missing = next(filter(None, found.groups())) if found else None
    if not missing or os.path.exists(os.path.join(launch.cwd, missing)):
        return None
    scripts = [os.path.join(launch.cwd, word) for command in commands for word in command.words[:2]]
    text = line + "".join(read_end(path, 4096) for path in scripts if _is_shell_script(path))
    is_deliberate = "open file" in text or "exit 2" in text
    return missing if os.path.basename(missing) in text and not is_deliberate else None


def _is_shell_script(path: str) -> bool:
    return path.endswith(".sh") or _SHELL.fullmatch(os.path.basename(_shebang(path)[0])) is not None


async def syntax_complaints(calls: list[tuple[list[str], Launch]], launch: Launch) -> list[str]:
    """A shell also exits 2 for a script that it cannot parse. Asked only to parse, it says the same."""
    checks = [([launch.argv[0], "-c", launch.argv[-1]], launch)] if launch.shell == "bash" else []
    checks += [(call, here) for words, here in calls if (call := _shell_call(words, here))]
    complaints = []
    for (shell, *arguments), here in checks:
        with suppress(OSError):
            checked = await trio.run_process(
                [shell, "-n", *arguments],
                cwd=here.cwd,
                env=here.env,
                capture_stdout=True,
                capture_stderr=True,
                check=False,
            )
            complaints.append(jsontext.text_of(checked.stderr).strip())
    return list(filter(_SYNTAX_COMPLAINT.search, complaints))


def _shell_call(words: list[str], launch: Launch) -> list[str] | None:
    """The shell and its arguments, if these words have a shell read a script."""
    program, *arguments = words
    path = launch.find(program) or ""
    if _SHELL.fullmatch(os.path.basename(program)):
        return [path or program, *arguments]
    if interpreter := _shebang(path)[0]:
        return [interpreter, program] if _SHELL.fullmatch(os.path.basename(interpreter)) else None
    # Bash takes any text for a script of its own if it has no #! line, or one behind a byte-order mark.
    is_text = sys.platform != "win32" and _first_line(path) and not is_binary(path)
    return [launch.argv[0], program] if is_text and launch.shell == "bash" else None


def _deciding(commands: list[Command], launch: Launch) -> Iterator[tuple[Command, list[str], Launch]]:
    """The commands whose exit code could be the hook's, each with its words and where it runs."""
    for number, command in enumerate(commands):
        words = past_prefixes(command.words)
        if words[0] in ("cd", "pushd"):
            launch = launch._replace(cwd=os.path.join(launch.cwd, words[-1]))
        # In `python3 x.py || exit 2`, the exit code is meant.
        elif all(later.then == "&&" for later in commands[number:-1]):
            yield command, words, launch._replace(env=launch.env | command.assignments)


def _problems(commands: list[Command], launch: Launch, code: int) -> Iterator[tuple[Command, str, str]]:
    for command, words, here in _deciding(commands, launch):
        if code in _CANNOT_START[launch.shell or "bash"] and (problem := why_it_cannot_start(words[0], here)):
            yield command, "", problem
        elif problem := why_no_script(words, here):
            yield command, os.path.basename(_script(words) or ""), problem


def past_prefixes(words: list[str]) -> list[str]:
    while words[1:] and (words[0] in ("exec", "env", "/usr/bin/env") or "=" in words[0]):
        words = words[1:]
    return words


def why_no_script(words: list[str], launch: Launch) -> str | None:
    path = os.path.normpath(os.path.join(launch.cwd, script)) if (script := _script(words)) else None
    if path and os.path.isdir(path) and _SHELL.fullmatch(os.path.basename(words[0])):
        return f"{path} is a folder"  # Python and Node can run one
    if path is None or os.access(path, os.R_OK):
        return None
    if os.path.basename(words[0]) == "bash" and any(map(os.path.isfile, launch.candidates(script or ""))):
        return None  # bash also looks on the PATH
    return f"{path} {'cannot be read' if os.path.exists(path) else 'does not exist'}"


def _script(words: list[str]) -> str | None:
    program = os.path.normcase(os.path.basename(words[0])).removesuffix(".exe")
    if [program, *words[1:2]] == ["uv", "run"]:
        if any(word.startswith("--directory") for word in words):
            return None  # its paths start from there
        return next((word for word in words[2:] if _SCRIPT.fullmatch(word)), None)
    if not _INTERPRETER.fullmatch(program):
        return None
    operand = next((word for word in words[1:] if not _HARMLESS_OPTION.fullmatch(word)), "-")
    # Node finds `node guard` as guard.js, and a shell finds `sh guard` on the PATH.
    is_path = _SCRIPT.fullmatch(operand) or (program.startswith("py") and not operand.startswith("-"))
    is_code = "-e" in words and not _SHELL.fullmatch(program)  # to a shell, it means "stop at an error"
    return operand if is_path and not is_code else None


def why_it_did_not_start(launch: Launch, complaint: str) -> str:
    return why_it_cannot_start(launch.argv[0], launch) or f"{launch.argv[0]} cannot be started: {complaint}"


def why_it_cannot_start(program: str, launch: Launch) -> str | None:
    if not os.path.isdir(launch.cwd):
        return f"its folder {launch.cwd} does not exist"
    path = launch.find(program)
    if path is None:
        return None if program in ("exit", "return") else f"{program} is not on the PATH"
    path = os.path.normpath(path)
    if not os.path.isfile(path):
        return f"{path} {'is a folder' if os.path.isdir(path) else 'does not exist'}"
    if not os.access(path, os.X_OK):
        return f"{path} is not executable; run chmod +x on it"
    interpreter, has_windows_ending = _shebang(path)
    if has_windows_ending:
        return f"{path} has Windows line ends, which break its #! line"
    if interpreter and not os.access(launch.find(interpreter) or "", os.X_OK):
        return f"{path} needs {interpreter}, which was not found"
    return None


def shebang_words(path: str) -> list[str]:
    """The interpreter and its one argument, as Linux splits a #! line."""
    line = _hashbang_line(path).removesuffix("\n")
    return re.split("[ \t]+", line.strip(" \t"), maxsplit=1) if line else []


def is_binary(path: str) -> bool:
    return _first_line(path).startswith((b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"))


def _hashbang_line(path: str) -> str:
    line = _first_line(path)
    return line[2:].decode(errors="surrogateescape") if line.startswith(b"#!") else ""


def _first_line(path: str) -> bytes:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.readline(256)
    return b""


def _shebang(path: str) -> tuple[str, bool]:
    """The interpreter that a script names, and whether that line has a Windows ending."""
    line = _hashbang_line(path)
    words = line.split()
    programs = (word for word in words if not word.endswith("/env") and word[0] != "-" and "=" not in word)
    interpreter = next(programs, "")
    return interpreter, bool(words) and line.endswith("\r\n")
