import itertools
import os
import shutil
import sys
from functools import partial

import pytest

from tests.faults.doors import DOORS, SCRIPTS, PythonHook, Send
from tests.support.project import EVERY_WAY
from tests.support.waiting import until

IS_SPARING = "WINEPREFIX" in os.environ and not EVERY_WAY  # a process takes Wine most of a second to start


def pytest_generate_tests(metafunc):
    doors = DOORS
    if not (EVERY_WAY or metafunc.definition.get_closest_marker("transport")):
        # The native hookd-hook hands its first event to the Python one, so that is tried in any case.
        doors = [Send] if IS_SPARING else [door for door in DOORS if door is not PythonHook]
    for name, starts in {
        "scene": ["auto"] if IS_SPARING else ["cold", "auto"],
        "cold_scene": ["cold"],
    }.items():
        if name in metafunc.fixturenames:
            ways = list(itertools.product(doors, starts))
            metafunc.parametrize(name, ways, indirect=True, ids=lambda way: f"{way[0].__name__}-{way[1]}")


class Scene:
    """A workspace with the misbehaving guard in it, one kind of client, and one way to start."""

    def __init__(self, project, kind, start):
        self.project, self.start = project, start
        self.door = partial(kind, project)
        shutil.copy(SCRIPTS / "guard.py", project.root)

    def hook(self, **keys):
        return {"run": [sys._base_executable, "guard.py"], "start": self.start, "timeout": 60} | keys

    def open(self, *hooks, env=None, **limits):
        """A client whose next call starts the way that was asked for."""
        self.project.configure(*hooks or [self.hook()], **limits)
        door = self.door(env=env)
        door.call("ls")
        self.warm_up()
        return door

    def warm_up(self):
        if self.start == "auto":
            until(lambda: "modules loaded" in self.project.hook_status("guard")["start_note"])
            until(lambda: self.project.hook_status("guard")["waiting"])


@pytest.fixture
def scene(request, project):
    return Scene(project, *request.param)


@pytest.fixture
def cold_scene(request, project):
    """For what happens before any hook is chosen, or in a private daemon."""
    return Scene(project, *request.param)
