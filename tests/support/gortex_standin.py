"""Stands in for `gortex hook --agent=pi`: it records each envelope, and answers in gortex's format."""

import json
import sys

envelope = json.load(sys.stdin)
with open("gortex.jsonl", "a") as log:
    log.write(json.dumps(envelope) + "\n")

reply = {}
if envelope["event"] == "session_start":
    reply = {"orientation": "GORTEX-BRIEFING"}
elif envelope["event"] == "prompt" and "quiet" not in envelope["prompt"]:
    if "crash" in envelope["prompt"]:
        sys.exit(1)
    reply = {"additional_context": f"GORTEX-HINT for {envelope['prompt']}"}
elif envelope["event"] == "tool_call" and envelope["tool_name"] == "Grep":
    reply = {"block": True, "reason": "GORTEX-USE-THE-GRAPH", "additional_context": "GORTEX-DROPPED"}
elif envelope["event"] == "tool_call" and envelope["tool_name"] == "Read":
    reply = {"additional_context": f"GORTEX-ABOUT {envelope['tool_input']['file_path']}"}
elif envelope["event"] == "stop" and "claim" in envelope["last_assistant_message"]:
    reply = {"additional_context": "GORTEX-DIAGNOSTICS"}
json.dump(reply, sys.stdout)
