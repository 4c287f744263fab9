"""VS Code's payloads and replies. It arrives through Copilot's entries or Claude Code's."""

import re
from typing import Any

from msgspec import structs

from hookd_protocol.model.events import Decision
from hookd_protocol.model.kinds import AnyEvent, Stop, ToolCall, ToolEvent
from hookd_protocol.model.vocabulary import Tool
from hookd_protocol.text.jsontext import JsonObject
from hookd_protocol.vendors.agent import Abilities, Agent, Raw
from hookd_protocol.vendors.calls import Batch, Toolbox, list_in, object_in, objects_in
from hookd_protocol.vendors.claude import family

_FILE = {"filePath": "file_path"}
_EDIT = {"oldString": "old_string", "newString": "new_string"}


def _task(arguments: Any) -> list[tuple[str, JsonObject]]:
    task = object_in(object_in(arguments).get("task"))
    words = [task.get("command"), *list_in(task.get("args"))]
    return [("run_in_terminal", {"command": " ".join(map(str, words))})] if task.get("command") else []


TOOLBOX = Toolbox(
    "vscode",
    {
        # A rewrite that lacks a required argument is dropped, and the original runs.
        "run_in_terminal": Tool(
            "Bash",
            {"isBackground": "run_in_background"},
            required=("explanation", "goal", "isBackground", "mode", "timeout"),
        ),
        "send_to_terminal": Tool("Bash", required=("id",)),
        "read_file": Tool("Read", _FILE, required=("startLine", "endLine")),
        "create_file": Tool("Write", _FILE),
        "replace_string_in_file": Tool("Edit", _FILE | _EDIT),
        "insert_edit_into_file": Tool("Edit", _FILE | {"code": "new_string"}, required=("explanation",)),
        "edit_notebook_file": Tool(
            "Edit", _FILE | {"newCode": "new_string"}, required=("editType", "cellId")
        ),
        "grep_search": Tool("Grep", {"query": "pattern"}, required=("isRegexp",)),
        "file_search": Tool("Glob", {"query": "pattern"}),
        "fetch_webpage": Tool("WebFetch"),
        "runSubagent": Tool("Agent", required=("description",)),
    },
    patch_key="input",
    batches={
        "multi_replace_string_in_file": Batch(
            lambda given: [
                ("replace_string_in_file", one) for one in objects_in(object_in(given).get("replacements"))
            ],
            lambda given, parts: given | {"replacements": parts},
        ),
        "fetch_webpage": Batch(
            lambda given: [("fetch_webpage", {"url": url}) for url in list_in(object_in(given).get("urls"))],
            lambda given, parts: given | {"urls": [part.get("url") for part in parts]},
        ),
        "create_and_run_task": Batch(_task, lambda given, parts: None),
    },
)


def _is_its_payload(raw: Raw) -> bool:
    """Tell its payload by its content. Any agent that the editor starts has its variables."""
    get = raw.payload.get
    if "timestamp" not in raw.payload or "permission_mode" in raw.payload:
        return False
    if "GitHub.copilot-chat" in str(get("transcript_path")) or "__vscode-" in str(get("tool_use_id")):
        return True
    return "COPILOT_CLI" not in raw.env and str(get("tool_name")) in (*TOOLBOX.tools, *TOOLBOX.batches)


def _events(raw: Raw) -> list[AnyEvent]:
    return list(map(_with_mcp_name, family.events(TOOLBOX, raw, source="startup")))


def _with_mcp_name(event: AnyEvent) -> AnyEvent:
    """Give an MCP tool its canonical name. The server's is taken to end at the first underscore."""
    if not isinstance(event, ToolEvent):
        return event
    return structs.replace(event, tool=re.sub(r"\Amcp_([^_]+)_", r"mcp__\1__", event.tool))


def _last_reply(rows: list[JsonObject]) -> str:
    replies = [object_in(row.get("data")) for row in rows if row.get("type") == "assistant.message"]
    return str(replies[-1].get("content") or "") if replies else ""


def _reply(name: str, event: AnyEvent, decision: Decision) -> JsonObject | None:
    if isinstance(event, ToolCall):
        return family.reply(name, decision, {}, family.call_fields(decision))
    if isinstance(event, Stop):
        return family.reply(name, decision, {}, family.block_fields(decision))
    return family.reply(name, decision, family.block_fields(decision), {})


AGENT = Agent(
    name="vscode",
    abilities=Abilities(
        replace_output=False,
        context_at=family.CONTEXT_AT,
        notices_at=family.NOTICES_AT,
        compacts_mid_turn=True,
        last_reply=_last_reply,
    ),
    events=_events,
    native_input=TOOLBOX.native_input,
    reply=_reply,
    tools=TOOLBOX.tools,
    folders=lambda raw: [raw.payload.get("cwd")],
    also_runs=("claude", "copilot"),
    is_its_payload=_is_its_payload,
    needs_payload=True,
)
