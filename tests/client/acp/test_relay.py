"""The proxy is safe to leave on."""

import json
import os
import signal
import subprocess
import threading

import psutil
import pytest

from tests.support.project import DENY, HOOKD, STUBBORN_TREE, toml
from tests.support.waiting import is_running, until, until_gone

ODD_LINES = [
    b'{ "jsonrpc":"2.0", "id":1, "method":"_custom/thing", "params":{"n":1.50,"s":"\\ud83d \xc3\xa9"} }\r\n',
    b'{"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn"}}\n',
    b'{"method":"session/update","params":{"update":[]}}\n{"method":"session/prompt","params":7}\n',
    b'{"method":["x"],"id":{}}\n[1]\n\nnot json \xff\n',
    b"[" * 100_000 + b"\n",
    b'{"method":"_big","params":"' + b"x" * 40_000_000 + b'"}\n',
]


def test_everything_else_passes_byte_for_byte_both_ways_at_once(project, stage):
    project.configure({"run": DENY, "on": ["stop", "input"]})
    stage.open()
    data = b"".join(ODD_LINES)
    for end in (stage.editor, stage.agent):
        threading.Thread(target=end.write, args=(data,), daemon=True).start()
    received = []
    readers = [
        threading.Thread(target=lambda e=end: received.append(e.reader.read(len(data)) == data))
        for end in (stage.editor, stage.agent)
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for reader in readers:
            step(reader)
    assert received == [True, True]


def test_a_turn_that_hooks_leave_alone_is_untouched_though_its_id_is_in_flight_both_ways(project, stage):
    project.configure({"run": "true", "on": ["input", "stop"]})
    stage.open()
    for source, target, line in [
        (
            stage.editor,
            stage.agent,
            b'{"id": 0, "method": "session/prompt", "params": {"sessionId": "s", "prompt": []}}\n',
        ),
        (stage.agent, stage.editor, b'{"id": 0, "method": "fs/read_text_file", "params": {}}\n'),
        (stage.editor, stage.agent, b'{"id": 0, "result": {"content": ""}}\n'),
        (stage.agent, stage.editor, b'{"id": 0,  "result": {"stopReason": "end_turn", "usage": 1.0}}\n'),
    ]:
        source.write(line)
        assert target.reader.readline() == line


def test_each_session_has_its_own_workspaces_hooks(project, stage):
    project.configure({"run": "echo HERE", "on": "input"})
    other = project.write(
        project.base / "other/hookd.toml", toml([{"run": "echo THERE", "on": "input"}], {})
    ).parent
    project.hookd("trust", cwd=other)
    stage.open()
    stage.open("t", cwd=other)
    for session, hint in (("t", "THERE"), ("s", "HERE")):
        stage.prompt(session=session)
        assert (stage.reply(), stage.stop_reason()) == (["go", hint], "end_turn")


def test_the_conversation_goes_on_when_the_daemon_and_a_hook_fail(project, stage):
    project.configure({"run": "exit 1", "on": "stop", "name": "broken"})
    stage.open()
    stage.prompt()
    request = stage.agent.receive()
    os.kill(project.status()["pid"], signal.SIGKILL)
    stage.agent.send(id=request["id"], result={"stopReason": "end_turn"})
    assert "'broken' failed" in stage.editor.receive()["params"]["update"]["content"]["text"]
    assert stage.stop_reason() == "end_turn"


def test_an_unknown_version_is_told_once_and_only_relayed(project, stage):
    project.configure({"run": DENY, "on": ["input", "stop"]})
    stage.open(version=2)
    stage.prompt()
    assert (stage.reply(), stage.stop_reason()) == (["go"], "end_turn")
    assert not os.path.exists(stage.claim)  # so a hookd inside the agent carries on
    stage.proxy.stdin.close()
    assert stage.proxy.stderr.read().count(b"hooks are off") == 1


def test_when_the_agent_leaves_its_last_words_and_exit_code_are_kept(project, stage):
    project.configure(
        {"run": STUBBORN_TREE, "on": "stop", "timeout": 100}, {"run": "touch ended", "on": "session_end"}
    )
    stage.open()
    stage.prompt()
    stage.reply()
    tree = project.tree()
    stage.agent.write(b"no line end")
    stage.line.shutdown(2)
    assert stage.proxy.wait() == 7
    output = stage.editor.reader.read()
    assert (b"no line end" in output, b"end_turn" in output) == (True, True)
    until_gone(tree)
    until((project.root / "ended").exists)
    assert not os.path.exists(stage.claim)


def test_an_editor_may_close_its_end_right_after_a_prompt(project):
    project.configure({"run": "echo HINT", "on": "input"})
    prompt = {"id": 1, "method": "session/prompt", "params": {"sessionId": "s", "prompt": []}}
    assert "HINT" in project.hookd("acp", "--", "cat", input=json.dumps(prompt) + "\n").stdout


@pytest.mark.parametrize("how", ["end of input", "TERM", "KILL"])
def test_a_stubborn_agent_does_not_outlive_the_proxy(project, how):
    agent = "trap '' TERM; sleep 300 & echo up; while :; do sleep 1; done"
    proxy = project.spawn([*HOOKD, "acp", "--", "sh", "-c", agent], stderr=subprocess.DEVNULL)
    proxy.stdout.readline()
    processes = until(lambda: len(found := psutil.Process(proxy.pid).children(recursive=True)) >= 4 and found)
    {"end of input": proxy.stdin.close, "TERM": proxy.terminate, "KILL": proxy.kill}[how]()
    proxy.wait()
    until(lambda: not any(is_running(process.pid) for process in processes))


def test_a_missing_agent_is_named(project):
    assert "no-such-agent was not found" in project.hookd("acp", "--", "no-such-agent", code=1).stderr
