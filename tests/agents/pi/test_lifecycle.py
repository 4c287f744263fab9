import os
import signal
import sys

from tests.support.model import call
from tests.support.project import DENY, STUBBORN_TREE
from tests.support.waiting import is_running, until, until_gone

TOUCH = call("bash", command="touch ran")
ONCE_MORE = """tee -a seen.jsonl | grep -q '"stop_hook_active":true' || { echo RUN-THE-TESTS >&2; exit 2; }"""


def test_a_stop_hook_keeps_the_same_prompt_going(pi, project):
    project.configure({"run": ONCE_MORE, "on": "stop"})
    session = pi.rpc("first", "second")
    session.turn("go")
    assert pi.texts("user") == ["go", "Stop hook feedback:\nRUN-THE-TESTS"]
    assert [seen["last_assistant_message"] for seen in project.recorded()] == ["first", "second"]
    assert len(session.of_type("agent_settled")) == 1
    shown = [m for m in session.command("get_messages")["data"]["messages"] if m.get("display")]
    assert ["RUN-THE-TESTS" in message["content"] for message in shown] == [True]


def test_abort_kills_a_stop_hook(pi, project, model):
    project.configure({"run": STUBBORN_TREE, "on": "stop", "timeout": 100})
    session = pi.rpc()
    session.start("go")
    tree = project.tree()
    session.command("abort")
    session.settle()
    until_gone(tree)
    assert len(model.requests) == 1
    assert project.status()["active"] == []


def test_headless_pi_waits_for_slow_hooks_and_then_exits(pi, project):
    every = ["session_start", "input", "tool_call", "tool_result", "stop"]
    last = "until [ -e pi-left ]; do sleep 0.01; done; touch ended"
    project.configure({"run": "sleep 0.7", "on": every}, {"run": last, "on": "session_end", "timeout": 30})
    assert pi.run(TOUCH, "finished").stdout == "finished\n"
    (project.root / "pi-left").touch()
    until((project.root / "ended").exists)


def test_a_killed_pi_takes_its_hooks_with_it(pi, project):
    project.configure({"run": STUBBORN_TREE, "timeout": 100})
    session = pi.rpc(TOUCH)
    session.start("go")
    tree = project.tree()
    session.process.kill()
    until_gone(tree)


def test_with_no_config_nothing_starts_until_there_is_one(pi, project):
    session = pi.rpc("hello", TOUCH)
    session.turn("go")
    assert not project.status()["running"]
    project.configure(DENY)
    session.turn("again")
    assert pi.texts("tool") == ["no"]


def test_the_guard_holds_when_the_daemon_is_killed_or_frozen(pi, project):
    project.configure(DENY)
    session = pi.rpc(TOUCH, "ok", TOUCH, "ok", TOUCH)
    session.turn("one")
    killed = project.status()["pid"]
    os.kill(killed, signal.SIGKILL)
    until(lambda: not is_running(killed))
    session.turn("two")
    assert session.notices() == []

    frozen = project.status()["pid"]
    os.kill(frozen, signal.SIGSTOP)
    project.cleanup.callback(os.kill, frozen, signal.SIGCONT)
    session.turn("three")
    assert pi.texts("tool") == ["no"] * 3
    assert ["private" in notice for notice in session.notices()] == [True]


def test_with_no_usable_socket_a_private_daemon_runs_the_guard(pi, project):
    project.configure(DENY)
    pi.env["HOOKD_RUNTIME_DIR"] = str(project.write("a-file", "") / "sockets")
    assert "private" in pi.run(TOUCH).stderr
    assert pi.texts("tool") == ["no"]


def test_pi_works_and_warns_when_hookd_has_been_removed(pi, project):
    project.configure(DENY)
    extension = pi.folder / "extensions" / "hookd.js"
    extension.write_text(extension.read_text().replace(sys.executable, "/removed/python"))
    assert pi.run(TOUCH).stderr.count("hooks are off") == 1
    assert (project.root / "ran").exists()
    assert "hooks are off" in pi.texts("user")[1]
