"""No hook can tell that it started warm: each is run both ways, and must do exactly the same."""

import os
import shutil
import sys
import textwrap
import venv
from contextlib import suppress
from itertools import cycle, product

import psutil
import pytest

from tests.agents import tools
from tests.daemon.pool import awkward
from tests.support.matrix import thinned
from tests.support.waiting import is_running, until

ROUNDS = 4  # cold, forked, forked with its modules, and once more


def put(project, files, python=""):
    for name, text in files.items():
        if text is None:
            (project.root / name).unlink()
        else:
            project.write(name, textwrap.dedent(text).replace("{python}", python), executable=True)


async def check(project, open_rig, case, script, python=""):
    put(project, {script: case.hook} | (case.files or {}), python)
    async with open_rig(case.run.replace("{python}", python)) as rig:
        before = await rig.compare(ROUNDS)
        assert rig.starts[1:] == ["cold" if case.cold else "auto"] * (ROUNDS - 1), rig.note
        assert case.cold in rig.note
        assert not case.late or f"in the call: {case.late} (" in rig.note
        note = rig.note
        if case.then:
            put(project, case.then)
            assert await rig.compare() != before
            await rig.compare(2)
    return note


def in_turn(cases, *interpreters):
    return thinned(product(cases, interpreters), zip(cases, cycle(interpreters)))


@pytest.mark.parametrize(("name", "python"), in_turn(awkward.PYTHON, "own", "oldest", "newest"))
async def test_python(project, open_rig, name, python):
    program = sys._base_executable if python == "own" else tools.installed(f"{python}-python/bin/python3")
    await check(project, open_rig, awkward.PYTHON[name], "hook.py", program)


@pytest.mark.parametrize(("name", "node"), in_turn(awkward.NODE, "the system's", "newest"))
async def test_node(project, open_rig, name, node):
    newest = os.path.dirname(tools.installed("node/bin/node"))
    folders = [project.env["PATH"], newest]
    project.env["PATH"] = os.pathsep.join(folders[::-1] if node == "newest" else folders)
    await check(project, open_rig, awkward.NODE[name], "hook.js")


@pytest.mark.parametrize("name", awkward.OTHER)
async def test_other_programs(project, open_rig, name):
    await check(project, open_rig, awkward.OTHER[name], "unused")


@pytest.mark.parametrize("name", awkward.UNWRAPPED)
async def test_a_wrapper_that_only_looks_is_left_out(project, open_rig, name):
    note = await check(project, open_rig, awkward.UNWRAPPED[name], "hook.py")
    assert note.startswith(("Python", "Node"))


@pytest.mark.parametrize("name", awkward.NOT_UNWRAPPED)
async def test_any_other_wrapper_runs_for_each_event(project, open_rig, name):
    assert (await check(project, open_rig, awkward.NOT_UNWRAPPED[name], "hook.py")).startswith("bash")


@pytest.mark.parametrize(("loader", "is_ahead"), [("SafeLoader", True), ("CSafeLoader", False)])
async def test_pyyaml_is_loaded_ahead_unless_its_extension_is_used(project, open_rig, loader, is_ahead):
    finder = "import os, sys\nif os.path.exists('a'): sys.meta_path.append(sys.meta_path[0])\n"
    put(
        project,
        {"hook.py": f"{finder}import yaml; print(yaml.load('a: [1]', yaml.{loader}), yaml.__with_libyaml__)"},
    )
    async with open_rig(f"{sys.executable} hook.py") as rig:
        await rig.compare(ROUNDS)
        assert ("yaml" not in rig.note) == is_ahead, rig.note
        put(project, {"a": ""})  # now it is imported afresh
        assert (await rig.compare())[0].stdout == "{'a': [1]} True\n"


async def test_modules_that_only_read_are_loaded_ahead(project, open_rig):
    module = "import os\nwith open('rules') as file: X = file.read(), os.getenv('HOME'), os.path.exists('a')"
    spy = "import sys; sys.addaudithook(lambda e, a: e == 'open' and a[0] == 'rules' and print('read'))"
    put(project, {"hook.py": f"{spy}\nimport lib; print(lib.X[0])", "lib.py": module, "rules": "a"})
    async with open_rig("python3 hook.py") as rig:
        printed = [(await rig.pooled())[0].stdout for _ in range(ROUNDS)]
    assert (printed[0], printed[-1]) == ("read\na\n", "a\n")


async def test_a_module_that_only_gets_a_logger_is_loaded_ahead(project, open_rig):
    spy = "import sys; sys.addaudithook(lambda e, a: e == 'exec' and 'lib.py' in repr(a) and print('ran'))"
    module = awkward.LOGGER + "log.addHandler(logging.NullHandler())"
    put(project, {"hook.py": f"{spy}\nimport lib", "lib.py": module})
    async with open_rig("python3 hook.py") as rig:
        printed = [(await rig.pooled())[0].stdout for _ in range(ROUNDS)]
    assert "ran" in printed[0]
    assert not printed[-1]


async def test_removing_a_cache_that_hid_an_edit(project, open_rig):
    put(project, {"hook.py": "import lib; print(lib.X)", "lib.py": "X = 1"})
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    module = project.root / "lib.py"
    async with open_rig("python3 hook.py") as rig:
        await rig.compare(ROUNDS)
        before = module.stat()
        module.write_text("X = 2")
        os.utime(module, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert (await rig.compare(ROUNDS))[0].stdout == "1\n"
        shutil.rmtree(project.root / "__pycache__")
        assert (await rig.compare())[0].stdout == "2\n"


async def test_a_comment_that_is_not_utf_8(project, open_rig):
    (project.root / "hook.py").write_bytes(b"# caf\xe9\nprint(1)\n")
    async with open_rig("python3 hook.py") as rig:
        await rig.compare(ROUNDS)


async def test_a_change_of_environment_shows_at_once(project, open_rig):
    put(project, {"hook.py": "import lib; print(lib.X)", "lib.py": "import os; X = os.getenv('X')"})
    async with open_rig("python3 hook.py") as rig:
        for value in "121":
            project.env["X"] = value
            assert (await rig.compare(3))[0].stdout == f"{value}\n"


async def test_a_virtual_environment_and_what_is_installed_into_it(project, open_rig):
    venv.create(project.root / "env", symlinks=True)
    (packages,) = project.root.glob("env/lib/*/site-packages")
    hook = awkward.SELF + "import importlib.util; print(bool(importlib.util.find_spec('new')))"
    put(project, {"env/bin/tool": f"#!{project.root}/env/bin/python\n{hook}"})
    project.env["PATH"] = f"{project.root}/env/bin:/bin"
    async with open_rig("tool check") as rig:
        await rig.compare(ROUNDS)
        (packages / "new.py").touch()
        (packages / "a.pth").write_text("import atexit; atexit.register(print, 'bye')")
        assert (await rig.compare(ROUNDS))[0].stdout.splitlines()[4:6] == ["True", "bye"]
        assert rig.starts[-1] == "auto"


@pytest.mark.parametrize(
    "hook",
    [
        "print('a'); raise SystemExit(2)",
        "import atexit; atexit.register(print, 'first'); print('a')",
        "file = open('effects', 'w'); file.write('left open')",
        "import threading; threading.Timer(0.05, print, ['first']).start()",
        "1 / 0",
    ],
)
async def test_work_at_exit_that_a_pth_file_registered_comes_last(project, open_rig, hook):
    venv.create(project.root / "env", symlinks=True)
    (packages,) = project.root.glob("env/lib/*/site-packages")
    (packages / "a.pth").write_text("import atexit, os, threading; atexit.register(os.write, 1, b'bye')")
    put(project, {"hook.py": hook})
    async with open_rig("env/bin/python hook.py") as rig:
        assert "bye" in (await rig.compare(ROUNDS))[0].stdout
        assert rig.starts[-1] == "auto", rig.note


async def test_another_interpreter_comes_first_on_the_path(project, open_rig):
    put(project, {"hook.py": "import sys; print(sys.version)", "bin/.keep": ""})
    project.env["PATH"] = f"{project.root}/bin:{project.env['PATH']}"
    async with open_rig("python3 hook.py") as rig:
        before = await rig.compare(ROUNDS)
        (project.root / "bin/python3").symlink_to(tools.installed("oldest-python/bin/python3"))
        assert await rig.compare() != before


@pytest.mark.parametrize("run", ["uv run hook.py a", "uv run --script hook.py", "./hook.py"])
async def test_uv(project, open_rig, run):
    header = "#!/usr/bin/env -S uv run --script\n# /// script\n# dependencies = []\n# ///\n"
    put(project, {"hook.py": header + awkward.SELF.replace("os.environ.items()", "os.environ")})
    project.env |= {"UV_OFFLINE": "1", "UV_PYTHON": sys._base_executable}
    async with open_rig(run) as rig:
        rig.plain()  # it makes the script's environment
        await rig.compare(ROUNDS)
        assert rig.starts[-1] == "auto", rig.note


async def test_uv_takes_up_a_new_virtual_environment(project, open_rig):
    put(project, {"hook.py": "import sys; print(sys.prefix)"})
    project.env |= {
        "UV_OFFLINE": "1",
        "PATH": f"{os.path.dirname(sys._base_executable)}:{project.env['PATH']}",
    }
    async with open_rig("uv run hook.py") as rig:
        await rig.compare(ROUNDS)
        assert rig.starts[-1] == "auto", rig.note
        venv.create(project.root / ".venv", symlinks=True)
        assert (await rig.compare())[0].stdout == f"{project.root}/.venv\n"


async def test_a_pyenv_shim_follows_the_version_file(project, open_rig):
    shim = '#!/bin/sh\nexport PICKED=1; exec "$(cat .python-version)" "$@"'
    put(project, {"hook.py": awkward.SELF, ".pyenv/shims/python3": shim, ".python-version": sys.executable})
    project.env["PATH"] = f"{project.root}/.pyenv/shims:/bin"
    async with open_rig("python3 hook.py") as rig:
        before = await rig.compare(ROUNDS)
        assert rig.starts[-1] == "auto", rig.note
        put(project, {".python-version": tools.installed("oldest-python/bin/python3")})
        assert await rig.compare() != before


@pytest.mark.parametrize("name", ["nah", "cc-safety-net"])
async def test_third_party_guards(project, open_rig, name):
    project.env["PATH"] += f":{tools.NODE}"
    run = [shutil.which("nah", path=project.env["PATH"]), "_claude-hook"]
    async with open_rig(run if name == "nah" else tools.cc_safety_net()) as rig:
        for command, is_stopped in [("git status", False), ("git reset --hard", True)] * 3:
            fields = f'"cwd":"{project.root}","tool_name":"Bash","tool_input":{{"command":"{command}"}}'
            payload = f'{{"hook_event_name":"PreToolUse","session_id":"s",{fields}}}'
            exit, _ = await rig.compare(payload=payload.encode())
            assert ('"deny"' in exit.stdout or '"ask"' in exit.stdout) == is_stopped
        assert rig.starts[-1] == "auto", rig.note


@pytest.mark.parametrize("name", ["a loader", "an async loader"])
async def test_a_loaders_node_is_running_before_the_event(project, open_rig, name):
    project.needs("node")
    inner = "console.log(`pid ${process.pid}, parent ${process.ppid}`)"
    put(project, {"hook.js": awkward.NODE[name].hook, "inner.js": inner})

    def waiting():
        with suppress(psutil.Error):
            everything = psutil.Process().children(recursive=True)
            return next((one for one in everything if "inner.js" in one.cmdline()), None)

    async with open_rig("node hook.js") as rig:
        for _ in range(2):
            await rig.pooled()
        second = until(waiting)
        assert f"pid {second.pid}, parent {second.ppid()}" in (await rig.pooled())[0].stdout
        (second := until(waiting)).kill()
        until(lambda: not is_running(second.pid))
        assert ", parent " in (await rig.pooled())[0].stdout
        last = until(waiting)
    until(lambda: not is_running(last.pid))


async def test_a_bundle_is_compiled_ahead(project, open_rig):
    project.env["PATH"] = os.pathsep.join(
        [os.path.dirname(tools.installed("node/bin/node")), project.env["PATH"]]
    )
    shown = "console.log(module._compile !== Module.prototype._compile)"
    put(project, {"hook.js": f"const Module = require('module'); {shown}{awkward.PADDING}"})
    async with open_rig("node hook.js") as rig:
        assert [(await rig.pooled())[0].stdout for _ in range(3)][-1] == "true\n"
