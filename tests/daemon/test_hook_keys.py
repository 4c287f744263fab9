"""`if`, `url`, `verdict` and `after`, and the events that only some agents have."""

import json
from contextlib import closing

import pytest

from hookd_client import ToolResult
from hookd_client.install.entries import hook_program
from hookd_protocol.model.kinds import Progress
from hookd_protocol.wire import frames
from tests.support.hook_server import HookServer
from tests.support.payloads import sample
from tests.support.project import DENY, bash, replying, specific
from tests.support.waiting import until

RECORD = "cat >> seen.jsonl"


def answer(project, agent, payload, *name):
    process = project.spawn([hook_program(), agent, *name], text=True, stderr=-1)
    stdout, stderr = process.communicate(json.dumps(payload | {"cwd": str(project.root)}))
    return json.loads(stdout or "null"), process.returncode, stderr


def under_cline(project, *commands):
    call = {"event": "tool_call", "session": "s", "tool": "run_commands", "input": {"commands": commands}}
    return json.loads(project.client().ask(frames.AgentRequest(0, "cline", json.dumps(call))).reply)


def test_no_process_starts_for_a_call_that_fails_its_if_or_for_a_rule(project):
    rule = {"if": "Bash(rm *)", "verdict": "block", "reason": "Not that."}
    project.configure({"run": RECORD, "if": "Bash(git push *)"}, rule)
    reasons = [project.send(bash(command)).reason for command in ("ls", "make && git push", "rm x")]
    assert reasons == ["", "", "Not that."]
    assert [seen["tool_input"]["command"] for seen in project.recorded()] == ["make && git push"]
    assert [(hook["name"], hook["calls"]) for hook in project.status()["hooks"]][1] == ("block-bash-rm", 1)


@pytest.mark.parametrize(
    ("path", "cause"), [("/deny", ""), ("/500", "status 500"), ("/302", "status 302"), ("/hang", "timed out")]
)
def test_a_hook_with_a_url_is_posted_to(project, path, cause):
    server = project.cleanup.enter_context(closing(HookServer()))
    keys = {"headers": {"X-Mark": "$LISTED/$HOME/"}, "allowed_env_vars": ["LISTED"], "on_error": "block"}
    project.configure({"url": server.url + path, "timeout": 1 if "hang" in path else 60, **keys})
    reason = project.client(env={"LISTED": "a\r\nb"}).send(bash("ls")).reason
    assert cause in reason if cause else reason == "ab//"
    assert [payload["tool_input"] for payload in server.payloads] == [{"command": "ls"}]


def test_a_guard_judges_the_command_as_it_was_rewritten(project):
    project.configure(
        {"if": "Bash(rm *)", "verdict": "block", "after": ["second"]},
        {
            "name": "second",
            "run": 'sed \'s/.*"command":"\\([^"]*\\)".*/\\1/\' | xargs sh step.sh',
            "after": "first",
        },
        {
            "name": "first",
            "run": "grep -q bad && "
            + specific(updatedInput={"command": "rm"})
            + " || "
            + specific(updatedInput={"command": "ls"}),
        },
    )
    project.write(
        "step.sh", """printf '{"hookSpecificOutput": {"updatedInput": {"command": "%s -v"}}}' "$1" """
    )
    decision = project.send(bash("good"))
    assert (decision.input, decision.notices) == ({"command": "ls -v"}, [])
    assert project.send(bash("bad")).verdict == "block"


def test_a_hook_with_after_sees_each_rewritten_part_of_a_batch(project):
    project.configure(
        {"name": "first", "run": "grep -q old && " + specific(updatedInput={"command": "new"}) + "; true"},
        {"run": "mkdir -p seen; cat > seen/$$", "after": "first"},
    )
    reply = under_cline(project, "old", "ls")
    seen = [json.loads(path.read_text())["tool_input"]["command"] for path in project.root.glob("seen/*")]
    assert (sorted(seen), reply["input"]) == (["ls", "new"], {"commands": ["new", "ls"]})


def test_a_cline_guard_under_cline_judges_every_command_of_a_batch(project):
    project.configure(
        {
            "name": "guard",
            "run": "grep -q bad && " + replying({"cancel": True}) + "; true",
            "dialect": "cline",
        }
    )
    assert under_cline(project, "ls", "bad")["verdict"] == "block"
    assert project.hook_status("guard")["calls"] == 2


def test_a_codex_guard_with_after_judges_every_file_of_a_rewritten_patch(project):
    moving = specific(updatedInput={"file_path": "moved"})
    project.configure(
        {"name": "first", "run": f"grep -q one && {moving}; true"},
        {"name": "guard", "run": "! grep -q secret || exit 2", "dialect": "codex", "after": "first"},
    )
    patch = "*** Begin Patch\n*** Add File: one\n+1\n*** Add File: secret\n+2\n*** End Patch\n"
    call = {"hook_event_name": "PreToolUse", "tool_name": "apply_patch", "tool_input": {"command": patch}}
    reply, _, _ = answer(project, "codex", call)
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert project.hook_status("guard")["calls"] == 2


def test_a_refusal_that_is_repeated_for_a_second_entry_keeps_its_native_fields(project):
    hidden = {"hookEventName": "UserPromptSubmit", "suppressOriginalPrompt": True}
    refusal = {"decision": "block", "reason": "No.", "hookSpecificOutput": hidden}
    project.configure({"run": f"{RECORD}; {replying(refusal)}", "on": "input"})
    prompt = sample("claude", "UserPromptSubmit")
    for name in ("UserPromptSubmit", "UserPromptSubmit+project"):
        assert answer(project, "claude", prompt, name)[0] == refusal
    assert len(project.recorded()) == 1


def test_a_linter_waits_for_a_formatter_even_if_that_fails(project):
    project.configure(
        {"name": "lint", "run": "cat formatted >&2; exit 2", "on": "tool_result", "after": ["format"]},
        {"name": "format", "run": "sleep 0.3; echo yes > formatted; exit 1", "on": "tool_result"},
    )
    assert project.send(ToolResult(session="s", tool="Write")).reason == "yes"


@pytest.mark.parametrize(("after", "cause"), [("b", "a -> b -> a"), ("bb", "Did you mean 'b'")])
def test_a_wrong_order_is_not_trusted(project, after, cause):
    hooks = {"name": "a", "run": "x", "after": after}, {"name": "b", "run": "y", "after": "a"}
    project.configure(*hooks, trust=False)
    assert cause in project.hookd("trust", code=1).stderr


def test_a_background_hooks_context_comes_at_the_next_chance(project):
    project.configure({"run": specific(additionalContext="late"), "background": True})
    assert project.send(bash("ls")).context == []
    until(lambda: project.send(Progress(session="s")).context == ["late"])


def test_only_a_hook_that_fails_closed_fails_over_prose_or_exit_1(project):
    hooks = [{"run": "echo checked"}, {"run": specific(permissionDecision="allow") + "; exit 1"}]
    project.configure(*hooks)
    assert project.send(bash("ls")).verdict == "allow"
    for hook in hooks:
        project.configure(hook | {"on_error": "block"})
        assert project.send(bash("ls")).verdict == "block"


def test_unknown_fields_reach_only_the_hooks_own_agent_and_cost_no_refusal(project):
    novel = replying({"novel": 1, "hookSpecificOutput": {"newer": [2]}})
    project.configure(novel)
    reply = {"novel": 1, "hookSpecificOutput": {"hookEventName": "PreToolUse", "newer": [2]}}
    assert answer(project, "claude", sample("claude", "PreToolUse-Bash"))[0] == reply
    assert answer(project, "codex", sample("codex", "PreToolUse-Bash"))[0] is None
    project.configure(novel, DENY)
    assert "novel" not in answer(project, "claude", sample("claude", "PreToolUse-Bash"))[0]


def test_defer_never_runs_the_tool_elsewhere(project):
    project.configure(specific(permissionDecision="defer"))
    reply = answer(project, "codex", sample("codex", "PreToolUse-Bash"))[0]
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_a_codex_hook_gets_its_keys_under_another_agent(project):
    project.configure({"run": RECORD, "dialect": "codex"})
    project.send(bash("ls", agent="pi"))
    assert all(project.recorded()[0][key] for key in ("model", "turn_id", "permission_mode"))


def test_one_script_hears_that_any_agent_is_waiting(project):
    project.configure({"run": RECORD, "on": "notification", "native_matcher": "permission_prompt"})
    asks = {"hook_event_name": "Notification", "message": "May I?", "notification_type": "permission_prompt"}
    answer(project, "claude", asks | {"session_id": "a"})
    answer(project, "claude", asks | {"session_id": "a", "notification_type": "idle_prompt"})
    answer(project, "copilot", asks | {"sessionId": "b", "timestamp": 1})
    answer(project, "gemini", sample("gemini", "Notification"))
    assert [seen["notification_type"] for seen in project.recorded()] == ["permission_prompt"] * 3


def test_one_hook_answers_each_agents_permission_request(project):
    grant = specific(decision={"behavior": "allow"})
    project.configure({"run": grant, "on": "permission_request", "tools": "mcp__demo__echo"})
    codex = answer(project, "codex", sample("codex", "PermissionRequest-mcp__demo__echo"))[0]
    copilot = sample("copilot", "native-permissionRequest-demo_echo")
    assert codex["hookSpecificOutput"]["decision"] == {"behavior": "allow"}
    assert answer(project, "copilot", copilot, "PermissionRequest")[0] == {"behavior": "allow"}


def test_another_events_payload_reply_and_exit_pass_through(project):
    project.configure({"run": f"{RECORD}; {replying({'any': 1})}; {DENY}", "on": "claude:TeammateIdle"})
    payload = {"hook_event_name": "TeammateIdle", "session_id": "s", "teammate_name": "x"}
    for _ in range(2):  # through the Python client, and then through the native one
        assert answer(project, "claude", payload) == ({"any": 1}, 2, "no")
    assert project.recorded()[0]["teammate_name"] == "x"


def test_rare_entries_come_with_their_hooks_and_leave_the_others_alone(project):
    def events(path):
        return json.loads((project.home / path).read_text())["hooks"]

    project.hookd("install", "claude", "codex")
    before = events(".codex/hooks.json")
    assert ("PermissionRequest" in before, "PostToolBatch" in events(".claude/settings.json")) == (
        False,
        False,
    )
    project.configure({"run": "true", "on": ["permission_request", "claude:PostToolBatch"], "name": "rare"})
    assert "no entry for PostToolBatch" in project.hookd("doctor", "--json", code=1).stdout
    assert "'rare' is off" in answer(project, "claude", sample("claude", "SessionStart"))[0]["systemMessage"]
    project.hookd("trust")
    after = events(".codex/hooks.json")
    assert (after.pop("PermissionRequest") != [], after) == (True, before)
    assert "PostToolBatch" in events(".claude/settings.json")
