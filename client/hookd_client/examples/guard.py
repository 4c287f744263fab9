"""A Claude Code hook that refuses to throw work away."""

import json
import re
import sys

command = json.load(sys.stdin)["tool_input"].get("command", "")
if re.search(r"git\s+reset\s+--hard", command):
    print("git reset --hard throws away uncommitted work. Use git stash.", file=sys.stderr)
    sys.exit(2)
