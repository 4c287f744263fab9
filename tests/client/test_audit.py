"""The log as a record of what was blocked, and of who changed the hooks."""

import json

from hookd_protocol.disk.log import Log
from tests.support.project import bash
from tests.support.waiting import until

GUARD = {"name": "guard", "if": "Bash(rm *)", "verdict": "block", "reason": "Too risky."}


def logged(project, *options, count=None):
    def read():
        return [json.loads(line) for line in project.hookd("log", "--json", *options).stdout.splitlines()]

    return until(lambda: (entries := read())[count - 1 :] and entries) if count else read()


def test_only_with_audit_does_it_keep_inputs_and_reasons(project):
    project.configure(GUARD)
    project.send(bash("rm first", call="c1"))
    project.configure(GUARD, audit=True)
    project.send(bash("rm second", call="c2"))
    plain, audited = logged(project, count=2)
    assert (plain["session"], plain["call"], plain.keys() & {"input", "reason"}) == ("s", "c1", set())
    assert (audited["input"], audited["reason"]) == ({"command": "rm second"}, "Too risky.")
    assert Log(project.root).path.stat().st_mode & 0o077 == 0


def test_a_workspace_cannot_switch_the_users_audit_off(project):
    project.write(project.home / ".config/hookd/hookd.toml", "audit = true")
    project.configure(GUARD, audit=False)
    project.send(bash("rm a"))
    assert "input" in logged(project, count=1)[0]


def test_an_input_stays_short_and_stays_text(project):
    project.configure("true", audit=True)
    project.send(bash("echo \x1b]0;title\x07\n2020 forged" + "x" * 1_000_000))
    logged(project, count=1)
    (line,) = project.hookd("log").stdout.splitlines()
    assert (r"\x1b]0;title" in line, len(line) < 5000) == (True, True)


def test_filters(project):
    project.configure(GUARD, "true")
    for command, session in (("rm a", "one"), ("ls", "one"), ("rm b", "two")):
        project.send(bash(command, session))
    logged(project, count=5)
    old = logged(project)[0] | {"time": "2020-01-01T00:00:00.000+05:00", "verdict": "block", "session": "old"}
    with Log(project.root).path.open("a") as log:
        print(json.dumps(old), file=log)
    assert [one["session"] for one in logged(project, "--blocked")] == ["one", "two", "old"]
    assert [one["session"] for one in logged(project, "--blocked", "--since", "1h")] == ["one", "two"]
    assert len(logged(project, "--session", "one")) == 3
    assert "unit" in project.hookd("log", "--since", "1", code=2).stderr


def test_changes_have_lines_that_only_their_own_option_shows(project):
    project.configure(GUARD, trust=False)
    for words in (["trust"], ["disable", "guard", "--for", "1h"], ["enable", "guard"]):
        project.hookd(*words)
    changes = [(one["change"], one["hook"]) for one in logged(project, "--changes")]
    assert (changes, logged(project)) == ([("trust", None), ("disable", "guard"), ("enable", "guard")], [])
    assert "+ guard" in project.hookd("log", "--changes").stdout
    assert "no such change" in project.hookd("log", "--changes", "--hook", "other").stderr
