"""A broken hook lets the work go on, and the user is told which one and why."""

import os

import pytest

from hookd_client import Decision
from tests.support.project import DENY, bash, replying, specific


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ("echo null", "null"),
        ("echo []", "an array"),
        (replying("x"), "a string"),
        ("""echo '{"decision": "blo'""", "broken JSON"),
        (replying({"decision": 5}), "$.decision"),
        ("exit 1", "code 1"),
        ("kill -SEGV $$", "signal 11"),
        ("yes", "16 MiB"),
        ("yes >&2", "16 MiB"),
        ("python3 missing.py", "missing.py does not exist"),
        (["python3", "-u", "missing.py"], "missing.py does not exist"),
        ('X=1 python3 "$CLAUDE_PROJECT_DIR"/hooks/missing.py', "hooks/missing.py does not exist"),
        ("cd sub && cat | python3 plain.sh", "sub/plain.sh does not exist"),
        ("python3 missing.py 2>>log", "missing.py does not exist"),
        ("sh missing.sh", "missing.sh does not exist"),
        ('python3 "$(pwd)/missing.py"', "missing.py does not exist"),
        ("timeout 5 python3 -X utf8 missing.py", "missing.py does not exist"),
        ("sh wrapper.sh", "missing.py does not exist"),
        ("if true; then", "syntax"),
        ("./unfinished.sh", "syntax"),
        ("bash unfinished.sh", "syntax"),
        ("perl missing", "missing does not exist"),
        ("PATH=bin:$PATH uv run missing", "missing does not exist"),
        ("sh -e missing.sh", "missing.sh does not exist"),
        ('echo "unclosed', "syntax"),
        ("cd sub && cat | sh ../unfinished.sh", "syntax"),
        ("./marked.py", "syntax"),
        ("bash saved-on-windows.sh", "saved-on-windows.sh has Windows line ends"),
        ("no-such-program --check", "no-such-program is not on the PATH"),
        (["no-such-program"], "no-such-program is not on the PATH"),
        ("./plain.sh", "plain.sh is not executable"),
        (["./plain.sh"], "plain.sh is not executable"),
        (["./crlf.sh"], "crlf.sh has Windows line ends"),
        ("./orphan.sh", "needs no-such-shell"),
        ("sh blind.sh", "needs no-such-jq"),
        ("x=$(no-such-jq); " + specific(permissionDecision="allow"), "needs no-such-jq"),
    ],
)
def test_a_failure_is_told_and_counted(project, run, cause):
    if run == "perl missing":
        project.needs("perl")
    project.write("plain.sh", DENY)
    project.write("sub/.keep", "")
    project.write("blind.sh", "if no-such-jq .command | grep -q rm; then exit 2; fi")
    complaint = "error: Failed to spawn: $2\\n  cause: No such file or directory (os error 2)\\n"
    project.write("bin/uv", f'#!/bin/sh\nprintf "{complaint}" >&2; exit 2', executable=True)
    project.write("wrapper.sh", "exec python3 missing.py")
    project.write("unfinished.sh", "#!/bin/sh\nif true; then\n", executable=True)
    project.write("crlf.sh", "#!/bin/sh\r\nexit 2\r\n", executable=True)
    project.write("marked.py", "\ufeff#!/usr/bin/env python3\nprint(1)\n", executable=True)
    project.write("saved-on-windows.sh", "true\r\nexit 0\r\n")
    project.write("orphan.sh", "#!/usr/bin/env no-such-shell\n", executable=True)
    project.configure({"run": run, "name": "broken"})
    decision = project.send(bash("ls"))
    assert decision.verdict == "pass"
    assert ["'broken'" in notice and cause in notice for notice in decision.notices] == [True]
    status = project.hook_status("broken")
    assert (status["errors"], status["blocked"], cause in status["last_error"]) == (1, 0, True)


@pytest.mark.parametrize(
    "options", [{"run": "exit 1"}, {"run": "sleep 9", "timeout": 0.1}, {"run": "true", "cwd": "gone"}]
)
def test_on_error_block_fails_closed(project, options):
    project.configure(options | {"name": "strict", "on_error": "block"})
    decision = project.send(bash("ls"))
    assert (decision.verdict, "'strict' failed" in decision.reason) == ("block", True)


@pytest.mark.parametrize(
    "run",
    [
        "python3 deny.py",
        "cat | python3 deny.py",
        'python3 "$(pwd)/deny.py"',
        "test -f gone.py && python3 gone.py || python3 deny.py",
    ],
)
def test_a_deny_that_sounds_like_a_missing_file_holds(project, run):
    words = "python3: can't open file 'missing.py': [Errno 2] No such file or directory"
    project.write("deny.py", f"import sys; print({words!r}, file=sys.stderr); sys.exit(2)")
    project.configure(run)
    assert project.send(bash("ls")) == Decision(verdict="block", reason=words)


@pytest.mark.parametrize(
    "run",
    [
        "python3 missing.py || exit 2",
        f"python3 missing.py; {DENY}",
        "PATH=bin:$PATH bash on-the-path.sh",
        "pushd bin >/dev/null && sh on-the-path.sh",
        "./uv run --directory bin on-the-path.sh 2>>log",
        "sh -c 'if' || exit 2",
        "bash crlf.sh",
        f"no-such-jq; {DENY}",
        "printf checking...; " + replying({"decision": "block"}),
        "head -c 12000000 /dev/zero >&2; exit 2",
    ],
)
def test_an_awkward_deny_holds(project, run):
    project.write("bin/on-the-path.sh", "echo on-the-path.sh: permission denied >&2; exit 2")
    project.write("crlf.sh", "exit 2\r\n")
    project.write("uv", '#!/bin/sh\ncd "$3" && exec sh "$4"', executable=True)
    project.configure(run)
    assert project.send(bash("ls")).verdict == "block"


def test_a_bash_script_that_dash_gives_up_on_is_no_deny(project):
    project.needs("dash")
    project.write("guard.sh", "set -o pipefail\n")
    project.configure("dash guard.sh")
    decision = project.send(bash("ls"))
    # Newer versions know the option.
    assert (decision.verdict, all("written for bash" in notice for notice in decision.notices)) == (
        "pass",
        True,
    )


def test_a_hook_gets_its_callers_umask_and_a_large_environment(project):
    project.configure("echo $(umask) ${#V2} >&2; exit 2")
    project.hookd("start")
    client = project.client(env={f"V{n}": "x" * 100_000 for n in range(3)})
    project.cleanup.callback(os.umask, os.umask(0o027))
    assert {client.send(bash("ls")).reason for _ in range(10)} == {"0027 100000"}


def test_empty_output_is_a_plain_pass(project):
    project.configure("true", "echo; echo chatter >&2")
    assert project.send(bash("ls")) == Decision()


def test_a_hook_that_only_repeats_a_shells_complaint_has_not_failed(project):
    project.configure("cut -d@ -f2 >&2")
    assert project.send(bash("@bash: line 1: no-such-jq: command not found@")) == Decision()


def test_a_deny_holds_though_a_large_payload_goes_unread(project):
    project.configure(DENY, {"run": "wc -c > size"})
    assert project.send(bash("x" * 2_000_000)).verdict == "block"
    assert int((project.root / "size").read_text()) > 2_000_000


def test_half_an_emoji_in_and_a_stray_byte_out(project):
    project.configure(r"cat >> seen.jsonl; printf 'bad \377' >&2; exit 2")
    assert project.send(bash("cut \ud83d")).reason == "bad \ufffd"
    assert project.recorded()[0]["tool_input"] == {"command": "cut \ufffd"}


def test_a_repeated_failure_is_not_told_on_every_call(project):
    project.configure("exit 1")
    told = [number for number in range(1, 13) if project.send(bash("ls")).notices]
    assert told == [1, 10]
    assert project.send(bash("ls", session="another")).notices


def test_the_answer_comes_before_the_clients_own_limit(project):
    project.configure({"run": "sleep 300", "timeout": 300, "on_error": "block"})
    assert "could not wait" in project.send(bash("ls"), within=0.2).reason


def test_each_run_sees_its_own_callers_environment(project):
    project.write(
        "bin/mine",
        '#!/bin/sh\necho "${X-unset} $ADDED $PWD $CLAUDE_PROJECT_DIR" >&2; exit 2',
        executable=True,
    )
    project.configure({"run": ["mine"], "env": {"ADDED": "a"}, "cwd": "bin"})
    project.hookd("start", env={"X": "the daemon's"})
    path = {"PATH": f"{project.root}/bin:/bin"}
    for env, seen in [({"X": "1"}, "1"), ({"X": "caf\udce9"}, "caf\ufffd"), ({}, "unset")]:
        reason = project.client(env=path | env).send(bash("ls", cwd="/deleted")).reason
        assert reason == f"{seen} a {project.root}/bin {project.root}"
    assert "not on the PATH" in project.send(bash("ls")).notices[0]
