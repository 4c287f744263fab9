import os
import signal

import pytest
import trio

from hookd_client.for_trio import open_client
from tests.support.project import DENY, bash


async def test_answers_find_their_own_events(project):
    project.configure("grep -o 'call-[0-9]*' >&2; exit 2")
    reasons = {}

    async def send(name):
        reasons[name] = (await client.send(bash(name))).reason

    async with open_client(project.root, env=project.env) as client, trio.open_nursery() as nursery:
        for number in range(30):
            nursery.start_soon(send, f"call-{number}")
    assert reasons == {f"call-{number}": f"call-{number}" for number in range(30)}


@pytest.mark.parametrize(("fault", "notices"), [(signal.SIGKILL, 0), (signal.SIGSTOP, 1)])
async def test_the_verdict_survives_the_daemon(project, fault, notices):
    project.configure(DENY)
    async with open_client(project.root, env=project.env) as client:
        await client.send(bash("ls"))
        daemon = project.status()["pid"]
        os.kill(daemon, fault)
        if fault == signal.SIGSTOP:
            project.cleanup.callback(os.kill, daemon, signal.SIGKILL)
        decision = await client.send(bash("ls"))
    assert (decision.verdict, len(decision.notices)) == ("block", notices)
