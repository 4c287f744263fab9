import json
import re
import sys

call = json.load(sys.stdin)
command = call["tool_input"].get("command", "")
if re.search(r"\brm\s+-rf\b|git\s+reset\s+--hard", command):
    print("That would destroy work.", file=sys.stderr)
    sys.exit(2)
