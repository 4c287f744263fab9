"""Telling a hook that never ran from one that said no.

`python3 missing.py` exits 2, which is also how a hook denies. Its words prove nothing, since a real deny
may quote "can't open file", so the evidence is the command and the disk.
"""

import os
import re
from collections.abc import Iterator

import trio

from hookd_daemon.launch import Launch
from hookd_protocol import jsontext, shell
from hookd_protocol.dialects.base import Exit
from hookd_protocol.hook import Hook

_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|node|bun|(ba|z|da)?sh|ruby|perl")
_HARMLESS_OPTION = re.compile(r"-[BbEIOPqSsuex]+|--no-warnings")
_SCRIPT = re.compile(r"[^-].*\.(py|sh|[cm]?[jt]s|rb|pl)")
_SHELL = re.compile(r"(ba|da)?sh")
_COMPLAINT = re.compile(r"no such file|not found|cannot (open|find)|permission denied", re.IGNORECASE)
_PYTHON_COMPLAINT = re.compile(r"\S+: can't open file '(.+)': \[Errno 2\].*\n")
_NOT_EXECUTABLE, _NOT_FOUND = 126, 127


async def why_it_never_ran(hook: Hook, launch: Launch, exit: Exit) -> str | None:
    if exit.code <= 0:
        return None
    if isinstance(hook.run, str):
        commands = [command.words for command in shell.commands(hook.run, launch.env) or () if command.words]
    else:
        commands = [list(hook.run)]
    for name, problem in _problems(commands, launch, exit.code):
        # In `test -f x.py && python3 x.py || exit 2`, a missing x.py is not what went wrong.
        if len(commands) == 1 or (name in exit.stderr and _COMPLAINT.search(exit.stderr)):
            return problem
    # For `python3 "$(git rev-parse --show-toplevel)/x.py"`, only Python knows the whole path.
    if (found := _PYTHON_COMPLAINT.fullmatch(exit.stderr)) and not os.path.exists(path := found[1]):
        return f"{path} does not exist" if not commands and os.path.basename(path) in hook.run else None
    return (
        await _syntax_error(hook, commands, launch, exit) if "syntax error" in exit.stderr.lower() else None
    )


async def _syntax_error(hook: Hook, commands: list[list[str]], launch: Launch, exit: Exit) -> str | None:
    """A shell also exits 2 for a script that it cannot parse. Asked only to parse, it says the same."""
    check = [*launch.argv[:-2], "-n", "-c", hook.run] if isinstance(hook.run, str) else None
    if len(commands) == 1:
        program, *arguments = commands[0]
        if _SHELL.fullmatch(os.path.basename(program)):
            check = [program, "-n", *arguments]
        elif _SHELL.fullmatch(os.path.basename(interpreter := _shebang(launch.find(program) or "")[0])):
            check = [interpreter, "-n", program]
    if check is None:
        return None
    checked = await trio.run_process(
        check, cwd=launch.cwd, env=launch.env, capture_stdout=True, capture_stderr=True, check=False
    )
    complaint = jsontext.text_of(checked.stderr).strip()
    return "the shell found a syntax error in it" if complaint and complaint in exit.stderr else None


def _problems(commands: list[list[str]], launch: Launch, code: int) -> Iterator[tuple[str, str]]:
    for words in commands:
        while words[1:] and (words[0] in ("exec", "env", "/usr/bin/env") or "=" in words[0]):
            words = words[1:]
        if words[0] == "cd":
            launch = launch._replace(cwd=os.path.join(launch.cwd, words[-1]))
        elif code in (_NOT_EXECUTABLE, _NOT_FOUND) and (problem := why_it_cannot_start(words[0], launch)):
            yield words[0], problem
        elif script := _script(words):
            path = os.path.join(launch.cwd, script)
            if not os.access(path, os.R_OK):
                state = "cannot be read" if os.path.exists(path) else "does not exist"
                yield os.path.basename(script), f"{os.path.normpath(path)} {state}"


def _script(words: list[str]) -> str | None:
    program = os.path.basename(words[0])
    if [program, *words[1:2]] == ["uv", "run"]:
        return next((word for word in words[2:] if _SCRIPT.fullmatch(word)), None)
    if not _INTERPRETER.fullmatch(program):
        return None
    operand = next((word for word in words[1:] if not _HARMLESS_OPTION.fullmatch(word)), "-")
    # Node finds `node guard` as guard.js, and a shell finds `sh guard` on the PATH.
    is_path = _SCRIPT.fullmatch(operand) or (program.startswith("py") and not operand.startswith("-"))
    return operand if is_path and "-e" not in words else None


def why_it_cannot_start(program: str, launch: Launch) -> str | None:
    if not os.path.isdir(launch.cwd):
        return f"its folder {launch.cwd} does not exist"
    path = launch.find(program)
    if path is None:
        return None if program in ("exit", "return") else f"{program} is not on the PATH"
    path = os.path.normpath(path)
    if not os.path.isfile(path):
        return f"{path} does not exist"
    if not os.access(path, os.X_OK):
        return f"{path} is not executable; run chmod +x on it"
    interpreter, has_windows_ending = _shebang(path)
    if has_windows_ending:
        return f"{path} has Windows line ends, which break its #! line"
    if interpreter and not os.access(launch.find(interpreter) or "", os.X_OK):
        return f"{path} needs {interpreter}, which was not found"
    return None


def _shebang(path: str) -> tuple[str, bool]:
    """The interpreter that a script names, and whether that line has a Windows ending."""
    try:
        with open(path, "rb") as file:
            line = file.readline(256)
    except OSError:
        return "", False
    words = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
    interpreter = next((word for word in words if not word.endswith("/env") and word[0] != "-"), "")
    return interpreter, bool(words) and line.endswith(b"\r\n")
