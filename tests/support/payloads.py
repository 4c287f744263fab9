"""Agents' payloads. Cursor's and Antigravity's were written from their docs; the rest were captured."""

import json
from pathlib import Path

PAYLOADS = Path(__file__).parents[1] / "payloads"


def sample(agent, name):
    return json.loads((PAYLOADS / agent / f"{name}.json").read_text("utf-8"))
