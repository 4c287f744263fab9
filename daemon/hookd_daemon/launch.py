"""How a hook is started: its argv, environment and folder."""

import os
import shutil
from collections.abc import Mapping
from typing import NamedTuple

from hookd_protocol.dialects import DIALECTS
from hookd_protocol.hook import Hook

# The hooks that a process descends from, one a line. An agent that a hook starts hands it back to us.
_ANCESTRY = "HOOKD_INSIDE"


class Inheritance:
    """What a hook would have inherited, had the client started it."""

    def __init__(self, env: Mapping[str, str], umask: int) -> None:
        self.env = env
        self.umask = umask
        self.key = "\0".join([str(umask), *env, *env.values()])


class Launch(NamedTuple):
    argv: tuple[str, ...]
    env: dict[str, str]
    cwd: str
    umask: int

    def candidates(self, program: str) -> list[str]:
        folders = [""] if "/" in program else self.env.get("PATH", os.defpath).split(os.pathsep)
        return [os.path.join(self.cwd, folder, program) for folder in folders]

    def details(self) -> tuple[object, ...]:
        """As a keeper takes them."""
        program = self.argv[0]  # a script learns its own name from the path
        return program if "/" in program else self.find(program) or "", *self

    def find(self, program: str) -> str | None:
        """Where the hook's own PATH leads. The daemon's PATH plays no part."""
        if "/" in program:
            return os.path.join(self.cwd, program)
        paths = self.candidates(program)
        return next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)


def launch_for(hook: Hook, inherited: Inheritance, workspace: str) -> Launch:
    cwd = os.path.normpath(os.path.join(workspace, hook.cwd or ""))
    env = {**inherited.env, **DIALECTS[hook.dialect].variables(workspace), "PWD": cwd, **hook.env}
    env[_ANCESTRY] = inherited.env.get(_ANCESTRY, "") + _lineage(hook, workspace)
    launch = Launch((), env, cwd, inherited.umask)
    if not isinstance(hook.run, str):
        return launch._replace(argv=hook.run)
    if bash := launch.find("bash") or shutil.which("bash", path=os.defpath):
        # Over ssh, bash reads ~/.bashrc even for -c, and a greeting there would spoil every reply.
        return launch._replace(argv=(bash, "--norc", "-c", hook.run))
    return launch._replace(argv=("/bin/sh", "-c", hook.run))


def is_nested(client_env: Mapping[str, str]) -> bool:
    return _ANCESTRY in client_env


def is_inside(hook: Hook, client_env: Mapping[str, str], workspace: str) -> bool:
    """Whether this very hook started the client, so that running it again might never end."""
    return _lineage(hook, workspace) in client_env.get(_ANCESTRY, "").splitlines(keepends=True)


def _lineage(hook: Hook, workspace: str) -> str:
    return f"{workspace!a} {hook.name!a}\n"
