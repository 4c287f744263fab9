"""Kimi Code's payloads and replies. It takes a deny, a prompt's `message`, and nothing else."""

from msgspec import structs

from hookd_protocol.model.events import Decision, paragraphs
from hookd_protocol.model.kinds import AnyEvent, BeforeAgentStart, Input
from hookd_protocol.model.tools import text_of
from hookd_protocol.model.vocabulary import Tool
from hookd_protocol.text.jsontext import JsonObject
from hookd_protocol.text.paths import absolute
from hookd_protocol.vendors.agent import Abilities, Agent, Raw
from hookd_protocol.vendors.calls import Toolbox, object_in, objects_in
from hookd_protocol.vendors.claude import family

_FILE = {"path": "file_path"}
TOOLBOX = Toolbox(
    "kimi",
    {
        "Read": Tool("Read", _FILE | {"line_offset": "offset", "n_lines": "limit"}),
        "ReadMediaFile": Tool("Read", _FILE),
        "Write": Tool("Write", _FILE),
        "Edit": Tool("Edit", _FILE),
        "FetchURL": Tool("WebFetch"),
    },
)


def _events(raw: Raw) -> list[AnyEvent]:
    get, cwd = raw.payload.get, raw.payload.get("cwd")
    if get("tool_name") == "Bash" and (folder := object_in(get("tool_input")).get("cwd")):
        cwd = absolute(str(folder), str(cwd))
    parts = objects_in(get("prompt"))
    events = family.events(
        TOOLBOX,
        raw,
        cwd=cwd,
        prompt=text_of([part for part in parts if "text" in part]) if parts else text_of(get("prompt")),
        tool_name=get("tool_name") or "",
        tool_use_id=get("tool_call_id"),
        tool_response=get("tool_output"),
        error=object_in(get("error")).get("message"),
        agent_id=get("agent_name") if raw.name.startswith("Subagent") else None,
        last_assistant_message=get("response"),
        message=get("body") or get("title"),
    )
    if get("is_steer"):
        return [structs.replace(event, mid_run=True) for event in events if isinstance(event, Input)]
    return [
        structs.replace(one, briefed=None) if isinstance(one, BeforeAgentStart) else one for one in events
    ]


def _reply(name: str, event: AnyEvent, decision: Decision) -> JsonObject | None:
    if decision.verdict == "block":
        deny = {"permissionDecision": "deny", "permissionDecisionReason": decision.reason}
        return {"hookSpecificOutput": deny}
    message = paragraphs(*decision.context, *decision.notices)
    return {"message": message} if message and isinstance(event, Input) else None


AGENT = Agent(
    name="kimi",
    abilities=Abilities(
        ask=False,
        allow=False,
        halt=False,
        rewrite=False,
        replace_output=False,
        feedback=False,
        answer_requests=False,
        context_at=("before_agent_start",),
        notices_at=("input", "before_agent_start"),
        reports_blocked_calls=True,
        stops_look_alike=True,
    ),
    events=_events,
    native_input=TOOLBOX.native_input,
    reply=_reply,
    tools=TOOLBOX.tools,
    max_timeout=600,
)
