import sys

import pytest

from tests.support.model import call
from tests.support.project import DENY, replying
from tests.support.scripts import GORTEX, MCP_SERVER
from tests.support.waiting import until

BRIEFING = {"run": "cat >> starts.jsonl; echo CLAUDE-BRIEFING", "on": "session_start"}
NEEDS_GORTEX = GORTEX | {"requires_tool": "mcp__gortex__*"}


def gortex_events(project):
    return [envelope["event"] for envelope in project.recorded("gortex.jsonl")]


def test_a_hook_gets_the_raw_line_and_its_hints_follow_the_prompt(pi, project):
    pi.set("skills/x/SKILL.md", "---\nname: x\ndescription: A skill\n---\nSKILL-BODY")
    project.configure(GORTEX | {"on": "input"})
    session = pi.rpc()
    session.turn("/skill:x y")

    session_id = session.command("get_state")["data"]["sessionId"]
    assert project.recorded("gortex.jsonl") == [
        {"event": "prompt", "prompt": "/skill:x y", "cwd": str(project.root), "session_id": session_id}
    ]
    expanded, hints = pi.texts("user")
    assert "SKILL-BODY" in expanded
    assert hints == "GORTEX-HINT for /skill:x y"
    shown = [
        r["message"]["display"] for r in session.of_type("message_end") if r["message"]["role"] == "custom"
    ]
    assert shown == [False]


def test_a_prompt_hook_runs_beside_the_rest_of_input_handling(pi, project):
    # Each waits for the other, so the turn gets its hint only if they overlap.
    pi.set(
        "extensions/later.js",
        """import { existsSync, writeFileSync } from "node:fs";
        export default (pi) => pi.on("input", async () => {
          while (!existsSync("hook-began")) await new Promise((resolve) => setTimeout(resolve, 10));
          writeFileSync("input-went-on", "");
        });""",
    )
    hint = replying({"additional_context": "HINT"})
    run = f"touch hook-began; until [ -e input-went-on ]; do sleep 0.01; done; {hint}"
    project.configure({"run": run, "on": "input", "dialect": "gortex"})
    pi.run()
    assert pi.texts("user") == ["go", "HINT"]


def test_a_refused_prompt_never_reaches_the_model(pi, project, model):
    project.configure({"run": DENY, "on": "input"})
    assert "A hook refused this prompt: no" in pi.run().stderr
    assert model.requests == []


def test_the_first_turn_has_a_warning_then_the_briefing_then_hints(pi, project):
    project.configure(GORTEX)
    project.configure(GORTEX, "echo not trusted yet", trust=False)
    session = pi.rpc()
    session.turn("go")
    session.turn("again")
    _, first, _, second = pi.texts("user")
    warning, briefing, hint = first.split("\n\n")
    assert "has changed since it was trusted" in warning
    assert (briefing, hint, second) == ("GORTEX-BRIEFING", "GORTEX-HINT for go", "GORTEX-HINT for again")
    assert len(session.notices()) == 1


def add_mcp_server(pi, name, *arguments, **options):
    server = {"command": sys.executable, "args": [MCP_SERVER, *map(str, arguments)]} | options
    pi.set("mcp.json", {"mcpServers": {name: server}})


@pytest.mark.parametrize("exposure", ["codemode", "direct"])
def test_late_mcp_tools_do_not_cost_a_hook_its_first_turn(pi, project, exposure):
    gate = project.base / "gate"
    add_mcp_server(pi, "gortex", gate, exposure=exposure)
    project.configure(NEEDS_GORTEX)
    session = pi.rpc()
    session.write(type="prompt", message="go")
    until(lambda: project.status()["agents"])
    gate.touch()
    until(lambda: session.of_type("agent_settled"))
    assert pi.texts("user")[:2] == ["go", "GORTEX-BRIEFING\n\nGORTEX-HINT for go"]


def test_the_wait_for_mcp_tools_is_bounded(pi, project):
    gate = project.base / "gate"
    add_mcp_server(pi, "gortex", gate)
    project.configure(NEEDS_GORTEX)
    session = pi.rpc()
    session.turn("go")
    assert gortex_events(project) == []

    gate.touch()
    until(lambda: session.turn("later") or "GORTEX-BRIEFING" in pi.model.heard())


def test_a_session_without_the_required_tools_never_calls_the_hook(pi, project):
    add_mcp_server(pi, "other")
    project.configure(NEEDS_GORTEX)
    pi.run(call("bash", command="true"))
    assert gortex_events(project) == []
    assert pi.texts("user") == ["go"]


def test_the_briefing_comes_again_only_after_compaction(pi, project, model):
    project.configure(GORTEX, BRIEFING, {"run": "cat >> seen.jsonl", "on": "compact"})
    session = pi.rpc()
    session.turn("one")
    session.turn("two")
    first, second = (request["messages"] for request in model.requests)
    assert second[: len(first)] == first
    assert model.heard().count("GORTEX-BRIEFING") == 1

    session.command("compact")
    session.turn("three")
    assert pi.texts("user")[-1] == "GORTEX-BRIEFING\n\nCLAUDE-BRIEFING\n\nGORTEX-HINT for three"
    assert model.heard().count("GORTEX-BRIEFING") == 1
    assert gortex_events(project).count("session_start") == 1
    assert [start["source"] for start in project.recorded("starts.jsonl")] == ["startup", "compact"]
    assert [(seen["hook_event_name"], seen["trigger"]) for seen in project.recorded()] == [
        ("PreCompact", "manual")
    ]


def test_a_resumed_session_is_not_briefed_twice(pi, project, model):
    project.configure(BRIEFING, {"run": "echo WELCOME-BACK", "on": "session_start", "sources": "resume"})
    pi.run(prompt="one")
    project.hookd("stop")
    pi.run(prompt="two", options=["--continue"])
    assert pi.texts("user") == ["one", "CLAUDE-BRIEFING", "two", "WELCOME-BACK"]


def test_a_new_session_is_briefed_anew(pi, project):
    project.configure(BRIEFING, {"run": "cat >> seen.jsonl", "on": "session_end"})
    session = pi.rpc()
    session.turn("one")
    session.command("new_session")
    session.turn("two")
    assert pi.texts("user") == ["two", "CLAUDE-BRIEFING"]
    first, *_, last = project.recorded("starts.jsonl")
    assert (first["source"], last["source"]) == ("startup", "clear")
    assert len(project.recorded("starts.jsonl")) == 2
    assert [seen["session_id"] for seen in until(project.recorded)] == [first["session_id"]]


def test_steering_and_follow_ups_get_no_hints(pi, project):
    project.configure(
        GORTEX | {"on": "input"}, {"run": "tee -a seen.jsonl >/dev/null; echo HINT", "on": "input"}
    )
    session = pi.rpc(call("bash", command="touch began; until [ -e go-on ]; do sleep 0.01; done"))
    session.start("go")
    until((project.root / "began").exists)
    session.command("prompt", message="STEER", streamingBehavior="steer")
    session.command("follow_up", message="FOLLOW")
    (project.root / "go-on").touch()
    session.settle()
    assert pi.texts("user") == ["go", "GORTEX-HINT for go\n\nHINT", "STEER", "FOLLOW"]
    assert gortex_events(project) == ["prompt"]
    assert [seen["prompt"] for seen in project.recorded()] == ["go", "STEER", "FOLLOW"]


@pytest.mark.parametrize("prompt", ["quiet", "crash"])
def test_an_empty_or_failed_reply_adds_nothing(pi, project, prompt):
    project.configure(GORTEX | {"on": "input"})
    done = pi.run(prompt=prompt)
    assert pi.texts("user") == [prompt]
    assert ("'gortex' failed" in done.stderr) == (prompt == "crash")
