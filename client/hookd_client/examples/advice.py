"""A Claude Code hook that tells the model about generated files."""

import json
import sys

path = json.load(sys.stdin)["tool_input"].get("file_path", "")
if path.endswith(".lock"):
    advice = "This file is generated. Change the manifest instead."
    json.dump(
        {"hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": advice}}, sys.stdout
    )
