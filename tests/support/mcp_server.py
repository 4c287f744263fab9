"""An MCP server with one tool, `look-up`. Given a path, it does not come up until that file exists."""

import json
import os
import sys
import time

RESULTS = {
    "tools/list": {
        "tools": [{"name": "look-up", "description": "Look up", "inputSchema": {"type": "object"}}]
    },
    "tools/call": {"content": [{"type": "text", "text": "MCP-FOUND"}]},
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    result = RESULTS.get(request["method"], {})
    if request["method"] == "initialize":
        deadline = time.monotonic() + 30
        while sys.argv[1:] and not os.path.exists(sys.argv[1]) and time.monotonic() < deadline:
            time.sleep(0.01)
        version, info = request["params"]["protocolVersion"], {"name": "test", "version": "1"}
        result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
