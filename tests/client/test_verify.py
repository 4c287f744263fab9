"""`hookd verify`, with `hookd send` for an agent. tests/agents has it under the real ones."""

import json
import shlex
from pathlib import Path

from tests.support.project import DENY, HOOKD, bash
from tests.support.waiting import until

PROGRAM = shlex.join(HOOKD)


def send(command="ls"):
    event = {"event": "tool_call", "session": "s", "tool": "Bash", "input": {"command": command}}
    return f"echo {shlex.quote(json.dumps(event))} | {PROGRAM} send"


def verify(project, script, *options, **more):
    return project.hookd("verify", *options, "--", "sh", "-c", script, **more).stderr


CRASHES = {"name": "guard", "run": "! grep -q crash || exit 1"}


def test_with_nothing_wrong_it_exits_as_the_command_did(project):
    project.configure({"name": "guard", "run": DENY})
    assert "guard 1x" in verify(project, send(), "--require", "guard")
    verify(project, f"{send()}; exit 7", code=7)


def test_it_fails_without_an_event_or_a_required_hook(project):
    project.configure({"name": "guard", "run": DENY}, {"name": "edits", "run": DENY, "tools": "Edit"})
    assert "No event reached" in verify(project, f"{PROGRAM} try ls", code=1)
    assert "'edits' never ran" in verify(project, send(), "--require", "edits", code=1)
    assert "cannot be started" in project.hookd("verify", "--", "nonesuch", code=1).stderr


def test_it_fails_for_hooks_that_are_untrusted_or_disabled(project):
    project.configure(CRASHES, trust=False)
    assert "not trusted" in verify(project, send(), code=1)
    project.hookd("trust")
    script = f"{PROGRAM} disable guard; {send()}; {PROGRAM} enable guard; {send()}"
    assert "'guard' was disabled" in verify(project, script, code=1)


def test_a_crash_counts_after_the_daemon_has_been_killed(project):
    project.configure(CRASHES)
    project.hookd("start")
    script = f"{send('crash')}; kill -9 {project.status()['pid']}; {send()}"
    assert "'guard' failed: it exited with code 1" in verify(project, script, code=1)


def test_a_private_daemons_runs_count(project):
    project.configure(CRASHES)
    nowhere = {"HOOKD_RUNTIME_DIR": str(project.write("file", ""))}
    verify(project, send(), "--require", "guard", env=nowhere)
    assert "'guard' failed" in verify(project, send("crash"), env=nowhere, code=1)


def test_a_background_hook_that_fails_after_the_command_has_ended_counts(project):
    waits = "until [ -s pid ] && ! kill -0 $(cat pid); do sleep 0.01; done; exit 1"
    project.configure({"run": waits, "background": True})
    assert "failed" in verify(project, f"echo $$ > pid; {send()}", code=1)


def test_another_jobs_runs_do_not_count(project):
    project.configure(CRASHES)
    for script, code in ((send(), 0), ("true", 1)):
        waits = f"touch ready; read go; {script}"
        job = project.spawn([*HOOKD, "verify", "--", "sh", "-c", waits])
        until((project.root / "ready").exists)
        (project.root / "ready").unlink()
        project.send(bash("crash"))
        job.communicate(b"go\n")
        assert job.returncode == code


def test_an_event_that_a_plugin_could_not_deliver_counts(project):
    project.needs("node")
    project.configure(CRASHES)
    client = (Path(__file__).parents[2] / "client/js/index.js").as_uri()
    event = "{event: 'tool_call', session: 's', tool: 'Bash', input: {}}"
    project.write(
        "a.mjs",
        f"import {{ Client }} from '{client}'; await new Client({{command: ['false']}}).send({event})",
    )
    assert "Command failed: false" in verify(project, f"{send()}; node a.mjs", code=1)
