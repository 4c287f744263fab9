import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import HOOKD


class End:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    def write(self, data):
        self.writer.write(data)
        self.writer.flush()

    def send(self, **fields):
        self.write(json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n")

    def receive(self):
        return json.loads(self.reader.readline())


class Stage:
    """`hookd acp`, with the test playing both the editor and the agent."""

    def __init__(self, project):
        self.project = project
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address := str(project.runtime / "puppet"))
            listener.listen()
            puppet = [sys.executable, Path(__file__).with_name("puppet.py"), address]
            env = project.env | {"TMPDIR": str(project.base)}
            self.proxy = project.spawn([*HOOKD, "acp", "--", *puppet], stderr=subprocess.PIPE, env=env)
            self.line = project.cleanup.enter_context(listener.accept()[0])
        self.editor = End(self.proxy.stdout, self.proxy.stdin)
        self.agent = End(self.line.makefile("rb"), self.line.makefile("wb"))
        self.claim = self.agent.reader.readline().decode().strip()

    def exchange(self, method, result, **params):
        self.editor.send(id=0, method=method, params=params)
        assert self.agent.receive()["method"] == method
        self.agent.send(id=0, result=result)
        assert self.editor.receive()["result"] == result

    def open(self, session="s", cwd=None, version=1, capabilities=None):
        self.exchange("initialize", {"protocolVersion": version}, clientCapabilities=capabilities)
        self.exchange("session/new", {"sessionId": session}, cwd=str(cwd or self.project.root))

    def prompt(self, text="go", id=1, session="s"):
        params = {"sessionId": session, "prompt": [{"type": "text", "text": text}]}
        self.editor.send(id=id, method="session/prompt", params=params)

    def update(self, kind, session="s", /, **fields):
        """The agent sends it, and the editor gets it."""
        update = {"sessionUpdate": kind, **fields}
        self.agent.send(method="session/update", params={"sessionId": session, "update": update})
        assert self.editor.receive()["params"]["update"] == update

    def say(self, text, session="s", **fields):
        self.update("agent_message_chunk", session, content={"type": "text", "text": text}, **fields)

    def reply(self, *texts, reason="end_turn", compacting=False):
        """The agent takes a prompt and answers it. Returns the prompt's texts."""
        request = self.agent.receive()
        if compacting:
            self.update("compaction_update", compactionId="1", status="completed")
        for text in texts:
            self.say(text, request["params"]["sessionId"])
        self.agent.send(id=request["id"], result={"stopReason": reason})
        return [block["text"] for block in request["params"]["prompt"]]

    def stop_reason(self, id=1):
        response = self.editor.receive()
        assert response.get("id") == id, response
        return response["result"]["stopReason"]

    def ask(self, kinds=("allow_always", "allow_once", "reject_always", "reject_once"), session="s", **call):
        options = [{"optionId": kind, "kind": kind, "name": kind} for kind in kinds]
        params = {"sessionId": session, "toolCall": {"toolCallId": "c"} | call, "options": options}
        self.agent.send(id=1, method="session/request_permission", params=params)


@pytest.fixture
def stage(project):
    return Stage(project)
