import sys
from pathlib import Path

_HERE = Path(__file__).parent

MCP_SERVER = str(_HERE / "mcp_server.py")
GORTEX = {
    "name": "gortex",
    "run": [sys.executable, str(_HERE / "gortex_standin.py")],
    "dialect": "gortex",
    "on": ["session_start", "input", "tool_call", "stop"],
}
