import pytest

from hookd_client import Input, Stop
from tests.support.project import DENY, STUBBORN_TREE, bash, replying, specific
from tests.support.waiting import until, until_gone

ONCE_MORE = {
    "run": f"""tee -a seen.jsonl | grep -q '"stop_hook_active":true' || {{ {DENY}; }}""",
    "on": "stop",
}
AGY = {"run": "cat >> seen.jsonl", "on": "stop", "dialect": "antigravity"}
LS = {"kind": "execute", "title": "List", "rawInput": {"command": "ls"}}


def cancel(stage):
    stage.editor.send(method="session/cancel", params={"sessionId": "s"})


@pytest.mark.parametrize("notices", [False, True])
def test_a_stop_hook_continues_inside_one_prompt_on_every_turn(project, stage, notices):
    project.configure(ONCE_MORE)
    stage.open(capabilities={"session": {"notices": {}}} if notices else {})
    for id in (1, "two"):
        stage.prompt(id=id)
        stage.reply("fir", "st")
        shown = {"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "no"}}
        if notices:
            shown = {"sessionUpdate": "notice", "severity": "warning", "title": "no"}
        assert stage.editor.receive()["params"]["update"] == shown | {"_meta": {"hookd.stop_hook": True}}
        assert stage.reply("second") == ["Stop hook feedback:\nno"]
        assert stage.stop_reason(id) == "end_turn"
    seen = [(seen["last_assistant_message"], seen["stop_hook_active"]) for seen in project.recorded()]
    assert seen == [("first", False), ("second", True)] * 2


def test_the_reply_is_the_last_message_and_never_replayed_history(project, stage):
    project.configure({"run": "cat >> seen.jsonl", "on": ["session_start", "stop"]})
    stage.editor.send(id=0, method="session/load", params={"sessionId": "s", "cwd": str(project.root)})
    stage.agent.receive()
    stage.say("history")
    stage.agent.send(id=0, result=None)
    stage.editor.receive()
    stage.prompt()
    stage.reply()
    stage.stop_reason()

    stage.prompt()
    request = stage.agent.receive()
    stage.say("before a call")
    stage.update("tool_call", toolCallId="c", title="x")
    stage.say("one", messageId="1")
    stage.say("two", messageId="2")
    stage.agent.send(id=request["id"], result={"stopReason": "end_turn"})
    stage.stop_reason()
    assert [seen.get("source", seen.get("last_assistant_message")) for seen in project.recorded()] == [
        "resume",
        "",
        "two",
    ]


@pytest.mark.parametrize(
    ("reason", "name"),
    [
        ("end_turn", "NO_TOOL_CALL"),
        ("max_tokens", "MAX_TOKEN_BUDGET_EXCEEDED"),
        ("max_turn_requests", "MAX_INVOCATIONS"),
        ("cancelled", "USER_CANCELED"),
        ("refusal", "ERROR"),
    ],
)
def test_an_agy_hook_hears_why_the_turn_ended(project, stage, reason, name):
    project.configure(AGY)
    stage.open()
    stage.prompt()
    stage.reply(reason=reason)
    assert stage.stop_reason() == reason
    assert until(project.recorded)[0]["terminationReason"] == name


def test_an_error_in_a_later_round_answers_the_editors_id(project, stage):
    project.configure({"run": DENY, "on": "stop"})
    stage.open()
    stage.prompt()
    stage.reply()
    stage.editor.receive()
    error = {"code": -32603, "message": "overloaded"}
    stage.agent.send(id=stage.agent.receive()["id"], error=error)
    assert stage.editor.receive() == {"jsonrpc": "2.0", "id": 1, "error": error}


@pytest.mark.parametrize("on", ["input", "stop"])
def test_cancel_kills_the_hook_and_the_next_prompt_works(project, stage, on):
    project.configure({"run": f"[ -e once ] && exit; touch once\n{STUBBORN_TREE}", "on": on, "timeout": 100})
    stage.open()
    stage.prompt()
    if on == "stop":
        stage.reply()
    tree = project.tree()
    cancel(stage)
    assert stage.stop_reason() == "cancelled"
    until_gone(tree)
    stage.prompt("again", id=2)
    assert (stage.reply(), stage.stop_reason(2)) == (["again"], "end_turn")


def test_a_cancelled_request_is_translated_and_its_turn_is_not_continued(project, stage):
    project.configure({"run": DENY, "on": "stop"})
    stage.open()
    stage.prompt()
    stage.reply()
    stage.editor.receive()
    continuation = stage.agent.receive()["id"]
    stage.editor.send(method="$/cancel_request", params={"requestId": 1})
    assert stage.agent.receive()["params"] == {"requestId": continuation}
    stage.agent.send(id=continuation, result={"stopReason": "end_turn"})
    assert stage.stop_reason() == "end_turn"


def test_the_briefing_and_hints_are_appended_but_not_to_a_command(project, stage):
    project.configure({"run": "echo BRIEFING", "on": "session_start"}, {"run": "echo HINT", "on": "input"})
    stage.open()
    stage.update("available_commands_update", availableCommands=[{"name": "help"}])
    heard = []
    for text in ("/help me", "one", "two", "three"):
        stage.prompt(text)
        heard.append(stage.reply(compacting=text == "two"))
        stage.stop_reason()
    assert heard == [
        ["/help me"],
        ["one", "BRIEFING\n\nHINT"],
        ["two", "HINT"],
        ["three", "BRIEFING\n\nHINT"],
    ]


def test_a_refused_prompt_never_reaches_the_agent(project, stage):
    project.configure({"run": f"grep -q 'my secret' && {{ {DENY}; }}; true", "on": "input"})
    stage.open()
    stage.prompt("my secret")
    assert stage.editor.receive()["params"]["update"]["content"]["text"].endswith(": no")
    assert stage.stop_reason() == "refusal"
    stage.prompt("fine")
    assert stage.reply() == ["fine"]


def test_a_second_prompt_keeps_its_place_behind_the_first(project, stage):
    project.configure({"run": "grep -q slow && sleep 0.3; true", "on": "input"})
    stage.open()
    stage.prompt("slow", id=1)
    stage.prompt("quick", id=2)
    assert [stage.agent.receive()["id"] for _ in range(2)] == [1, 2]


@pytest.mark.parametrize(
    ("hook", "kinds", "outcome"),
    [
        (
            DENY,
            ["allow_once", "reject_always", "reject_once"],
            {"outcome": "selected", "optionId": "reject_once"},
        ),
        (DENY, ["allow_once", "reject_always"], {"outcome": "cancelled"}),
        (
            specific(updatedInput={"command": "x"}),
            ["reject_once"],
            {"outcome": "selected", "optionId": "reject_once"},
        ),
        (
            specific(permissionDecision="allow"),
            ["allow_always", "allow_once"],
            {"outcome": "selected", "optionId": "allow_once"},
        ),
    ],
)
def test_a_hook_answers_a_permission_request(project, stage, hook, kinds, outcome):
    project.configure({"run": hook, "tools": "Bash"})
    stage.open()
    stage.ask(kinds, **LS)
    assert stage.agent.receive() == {"jsonrpc": "2.0", "id": 1, "result": {"outcome": outcome}}


def test_guidance_and_reasons_go_with_the_next_prompt(project, stage):
    project.configure(
        {"run": specific(additionalContext="ADVICE"), "tools": "Bash"},
        {"run": f"cat >> seen.jsonl; {DENY}", "tools": "Write"},
    )
    stage.open()
    stage.ask(**LS)
    assert stage.editor.receive()["method"] == "session/request_permission"
    stage.update(
        "tool_call",
        toolCallId="w",
        title="Save",
        kind="edit",
        content=[{"type": "diff", "path": "app.env", "newText": "K"}],
    )
    stage.ask(toolCallId="w")
    stage.agent.receive()
    assert stage.editor.receive()["params"]["update"]["_meta"] == {"hookd.tool_hook": True}
    assert project.recorded()[0]["tool_input"] == {"file_path": str(project.root / "app.env"), "content": "K"}
    stage.prompt()
    assert stage.reply() == ["go", "A hook rejected your call 'Save': no\n\nADVICE"]


def test_a_halt_rejects_the_call_and_cancels_the_turn(project, stage):
    project.configure(replying({"continue": False}))
    stage.open()
    stage.ask(**LS)
    assert stage.agent.receive()["result"]["outcome"]["optionId"] == "reject_once"
    assert stage.agent.receive()["method"] == "session/cancel"


def test_cancel_answers_a_permission_request_that_a_hook_holds(project, stage):
    project.configure({"run": STUBBORN_TREE, "timeout": 100})
    stage.open()
    stage.prompt()
    stage.agent.receive()
    stage.ask(**LS)
    tree = project.tree()
    cancel(stage)
    assert stage.agent.receive()["result"] == {"outcome": {"outcome": "cancelled"}}
    assert stage.agent.receive()["method"] == "session/cancel"
    until_gone(tree)


def test_a_hookd_inside_the_agent_leaves_session_events_to_the_proxy(project, stage):
    project.configure({"run": DENY, "on": ["input", "stop", "tool_call"]})
    stage.open()
    inside = project.client(env={"HOOKD_ACP": stage.claim})
    events = [
        Input(session="s", prompt="x"),
        Stop(session="s"),
        bash("ls"),
        Stop(session="an agent that it started"),
    ]
    assert [inside.send(event).verdict for event in events] == ["pass", "pass", "block", "block"]


def test_a_call_is_judged_again_unless_it_certainly_was(project, stage):
    project.configure("cat >> seen.jsonl")
    stage.open()
    inside = project.client(env={"HOOKD_ACP": stage.claim})
    for call, command, runs in [("c", "ls", 1), ("c", "other", 2), (None, "ls", 2)]:
        before = len(project.recorded())
        inside.send(bash(command, call=call))
        stage.ask(**LS)
        stage.editor.receive()
        assert len(project.recorded()) - before == runs
