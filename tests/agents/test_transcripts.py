"""What the daemon learns from an agent's own transcript."""

from tests.client.test_hook import hook
from tests.support.payloads import PAYLOADS


def test_antigravity_has_its_reply_though_its_transcript_has_not_moved_on(project):
    project.configure({"run": "cat >> seen.jsonl", "on": "stop"})
    for _ in range(2):
        hook(
            project, "antigravity", "stop", transcriptPath=str(PAYLOADS / "antigravity/transcript_full.jsonl")
        )
    replies = [seen["last_assistant_message"] for seen in project.recorded()]
    assert replies == ["Correction: test_add still fails."] * 2
