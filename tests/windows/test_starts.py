"""Shells, and hooks that start before their event."""

import sys
from pathlib import Path

import psutil
import pytest

from tests.daemon.pool.test_waiting import RESIDENT
from tests.faults.doors import Answer, Send
from tests.support.waiting import is_running, until

PYTHON = sys._base_executable


def test_claude_codes_hooks_get_git_bash_and_others_get_cmd(project):
    bash = Path(sys.base_prefix, "Library/usr/bin/bash.exe")
    if bash.exists():  # under Wine; on Windows itself, Git's own is found
        project.env["CLAUDE_CODE_GIT_BASH_PATH"] = str(bash)
    else:
        project.env["PROGRAMFILES"] = r"C:\Program Files"
    project.write("shim.cmd", '@echo {"decision": "block", "reason": "shim"}\n')
    project.configure(
        {
            "run": """echo "{\\"decision\\": \\"block\\", \\"reason\\": \\"bash $((1 + 1))\\"}" """,
            "timeout": 60,
        },
        {"run": 'echo {"decision": "block", "reason": "%OS%"}', "shell": "cmd", "env": {"os": "cmd"}},
        {"run": 'echo {"verdict": "block", "reason": "%A%"}', "dialect": "hookd", "env": {"A": "usual"}},
        "shim",
    )
    assert Send(project).call("ls").reason.split("\n\n") == ["bash 2", "cmd", "usual", "shim"]


SELF = """
import os, sys
print(sys.argv, __file__, sys.path, *os.environ.items(), os.getcwd(), input(), sep="\\n", file=sys.stderr)
raise SystemExit(2)
"""
NODE_SELF = "console.error(process.argv, process.env, require('fs').readFileSync(0, 'utf8')); process.exit(2)"


@pytest.mark.parametrize(
    "run", [[PYTHON, "hooks/a.py", "b c"], r'python hooks\a.py "b c"', "node a.js"], ids=str
)
def test_a_booted_interpreter_is_like_a_new_one(project, run):
    project.write("hooks/a.py", SELF)
    project.write("a.js", NODE_SELF)
    project.env["PATH"] = f"{sys.base_prefix};{project.env['PATH']}"
    project.configure({"run": run, "name": "a", "timeout": 60})
    door = Send(project)
    cold = door.call("ls")
    for _ in range(3):
        until(lambda: (hook := project.hook_status("a"))["waiting"] or hook["start"] == "cold")
        assert project.hook_status("a")["waiting"], project.hook_status("a")
        assert set(door.call("ls").reason.splitlines()) ^ set(cold.reason.splitlines()) == set()
    assert (cold.verdict, "booted" in project.hook_status("a")["start_note"]) == ("block", True)


def test_ahead_and_resident_and_their_end_with_the_daemon(project):
    project.write("resident.py", RESIDENT)
    project.write("ahead.py", "import sys; sys.stdin.read(); open('runs', 'a').write('x')")
    project.configure(
        {"run": [PYTHON, "resident.py"], "start": "resident", "timeout": 60},
        {"run": [PYTHON, "ahead.py"], "start": "ahead", "timeout": 60},
    )
    door = Send(project)
    for number in (1, 2):
        assert door.call("ls") == Answer("block", f"ls {number} None")
        until(lambda: project.hook_status("ahead")["waiting"])
    daemon = psutil.Process(project.status()["pid"])
    waiting = daemon.children(recursive=True)
    daemon.kill()
    until(lambda: not any(is_running(process.pid) for process in waiting))
    assert (len(waiting) >= 2, (project.root / "runs").read_text()) == (True, "xx")
