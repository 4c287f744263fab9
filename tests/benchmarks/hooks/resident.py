import json
import re
import sys

for line in sys.stdin:
    command = json.loads(line)["tool_input"].get("command", "")
    destroys = re.search(r"\brm\s+-rf\b|git\s+reset\s+--hard", command)
    print(
        json.dumps({"decision": "block", "reason": "That would destroy work."} if destroys else {}),
        flush=True,
    )
