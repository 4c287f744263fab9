"""Agents that arrive through another agent's entry: VS Code, on its sample payloads, and unknown ones."""

import json
import subprocess

import pytest

from tests.support.payloads import sample
from tests.support.project import DENY, specific, unix_only


def ask(project, entry, payload):
    argv = ["hookd-hook", entry, payload["hook_event_name"]]
    text = json.dumps(payload).replace("/home/user/project", str(project.root))
    done = subprocess.run(argv, input=text, text=True, capture_output=True, cwd=project.root, env=project.env)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}")


@unix_only
@pytest.mark.parametrize("entry", ["claude", "copilot"])
def test_vscode_is_guarded_through_either_entry(project, entry):
    project.configure(
        {"run": DENY, "tools": "Bash"},
        {"run": "grep -q b.txt && exit 2; true", "tools": "Edit"},
        {"run": specific(updatedInput={"file_path": "/b", "content": "c"}), "tools": "Write"},
        {"run": DENY, "on": "stop"},
    )
    names = ("run_in_terminal", "replace_string_in_file", "multi_replace_string_in_file", "create_file")
    replies = [ask(project, entry, sample("vscode", f"PreToolUse-{name}")) for name in names]
    said = [reply.get("hookSpecificOutput", {}) for reply in replies]
    assert [one.get("permissionDecision") for one in said] == ["deny", None, "deny", None]
    assert said[3]["updatedInput"] == {"filePath": "/b", "content": "c"}
    assert ask(project, entry, sample("vscode", "Stop"))["hookSpecificOutput"]["decision"] == "block"
    assert "does not know" not in str(replies)


@unix_only
def test_vscode_runs_a_guard_once_through_both_entries(project):
    project.configure("cat >> seen.jsonl")
    for entry in ("claude", "copilot"):
        ask(project, entry, sample("vscode", "PreToolUse-run_in_terminal"))
    assert [seen["tool_name"] for seen in project.recorded()] == ["Bash"]


@unix_only
def test_a_late_session_start_is_passed_over_through_both_entries(project):
    project.configure({"run": "cat >> seen.jsonl", "on": "session_start"})
    start = sample("grok", "SessionStart")
    session = {key: start[key] for key in ("session_id", "sessionId")}
    ask(project, "grok", sample("grok", "UserPromptSubmit") | session)
    assert [ask(project, entry, start) for entry in ("grok", "claude")] == [{}, {}]
    assert len(project.recorded()) == 1


@unix_only
@pytest.mark.parametrize(
    "call",
    [
        {"tool_name": "exec", "tool_input": {"cmd": "rm -rf x"}},
        {"toolName": "terminal", "toolInput": '{"commandLine": "rm -rf x"}'},
        {"tool_name": "Execute", "tool_input": {"command": "rm -rf x"}, "harness": "new"},
    ],
)
def test_an_unknown_agent_gets_the_best_reading_and_a_notice(project, call):
    project.configure({"run": f"grep -q 'rm -rf' && {{ {DENY}; }}", "tools": "Bash"})
    reply = ask(project, "claude", {"hook_event_name": "PreToolUse", "session_id": "s"} | call)
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "guards may not match" in reply["systemMessage"]


@unix_only
@pytest.mark.parametrize("agent", ["grok", "vscode", "qwen", "kimi", "cline"])
def test_try_speaks_for_each_agent(project, agent):
    project.configure({"run": DENY, "tools": "Bash", "agents": agent})
    assert "Verdict: block" in project.hookd("try", "--agent", agent, "ls").stdout
