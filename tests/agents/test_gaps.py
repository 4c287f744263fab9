"""What the daemon makes up for in an agent's events, on sample payloads."""

from tests.client.test_hook import hook
from tests.support.payloads import PAYLOADS
from tests.support.waiting import until


def test_antigravity_has_its_reply_though_its_transcript_has_not_moved_on(project):
    project.configure({"run": "cat >> seen.jsonl", "on": "stop"})
    for _ in range(2):
        hook(
            project, "antigravity", "stop", transcriptPath=str(PAYLOADS / "antigravity/transcript_full.jsonl")
        )
    replies = [seen["last_assistant_message"] for seen in project.recorded()]
    assert replies == ["Correction: test_add still fails."] * 2


GEMINI_COMPRESSED = (
    '{"id":"bc7a3919","timestamp":"2026-12-26T06:58:24.904Z","type":"gemini",'
    '"content":[{"text":"Got it. Thanks for the additional context!"}]}\n'
)


def test_geminis_compression_counts_once_whether_or_not_it_is_announced(project):
    transcript = project.write("chat.jsonl", GEMINI_COMPRESSED)  # from before it was resumed
    project.configure(
        {"run": "cat >> seen.jsonl", "on": ["compact", "session_end"]},
        {"run": "echo BRIEFING", "on": "session_start"},
    )

    def is_briefed_at(name, **changes):
        reply = hook(project, "gemini", name, session_id="s", transcript_path=str(transcript), **changes)
        return "BRIEFING" in str(reply)

    def compress():
        transcript.write_text(transcript.read_text() + GEMINI_COMPRESSED)

    prompt, result = "BeforeAgent", "AfterTool-run_shell_command"
    assert [*map(is_briefed_at, ["SessionStart", prompt, result])] == [True, False, False]
    compress()
    assert [*map(is_briefed_at, ["AfterTool-read_file-error", result, result, prompt])] == [
        False,
        True,
        False,
        False,
    ]
    is_briefed_at("PreCompress", trigger="manual")
    compress()
    assert [*map(is_briefed_at, [prompt, result, prompt])] == [True, False, False]
    for _ in range(2):  # as its terminal UI does
        is_briefed_at("SessionEnd")
    until(lambda: len(project.recorded()) >= 3)
    assert [seen.get("trigger") for seen in project.recorded()] == ["auto", "manual", None]


def test_copilot_is_briefed_with_the_next_result_after_compaction(project):
    project.configure({"run": "echo BRIEFING", "on": "session_start"})
    hook(project, "copilot", "SessionStart", session_id="s")
    hook(project, "copilot", "SessionEnd", session_id="s", hook_event_name="PreCompact", trigger="auto")
    replies = [hook(project, "copilot", "PostToolUse-Bash", session_id="s") for _ in range(2)]
    assert replies == [{"additionalContext": "BRIEFING"}, None]
