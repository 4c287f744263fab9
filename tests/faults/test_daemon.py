import psutil
import pytest

from tests.faults.doors import Answer
from tests.support.project import WINDOWS, bash
from tests.support.waiting import is_running, until


@pytest.mark.transport
def test_with_no_daemon_to_be_had_a_private_one_gives_the_same_verdict(cold_scene, project):
    project.configure(cold_scene.hook(start="auto"))
    answer = cold_scene.door(env={"HOOKD_RUNTIME_DIR": str(project.write("not a folder", ""))}).call("ls")
    assert (answer[:2], "private" in answer.notices) == (("block", "no"), True)


def test_many_first_calls_after_a_crash_share_one_daemon(cold_scene, project):
    cold_scene.open().process.stdin.close()
    killed = psutil.Process(project.status()["pid"])
    killed.kill()
    until(lambda: not is_running(killed.pid))
    doors = [cold_scene.door() for _ in range(4 if WINDOWS else 20)]
    for door in doors:
        door.begin(bash("ls"))
    assert [door.answer() for door in doors] == [Answer("block", "no")] * len(doors)
    assert project.hook_status("guard")["calls"] == len(doors)


def test_a_frozen_daemon_is_noticed(cold_scene, project):
    door = cold_scene.open()
    frozen = psutil.Process(project.status()["pid"])
    frozen.suspend()
    project.cleanup.callback(frozen.kill)
    answer = door.call("ls")
    assert (answer[:2], "does not answer" in answer.notices) == (("block", "no"), True)


def test_nothing_runs_until_it_is_trusted_and_the_trusted_guards_stay(scene, project):
    project.write("new.py", "open('ran', 'w')")
    new = scene.hook(run=["python", "new.py"], on=["session_start", "tool_call"], start="ahead")
    project.configure(new, trust=False)
    door = scene.door()
    first, second = door.call("ls"), door.call("ls")
    assert (first.verdict, "`hookd trust`" in first.notices, second) == ("pass", True, Answer("pass"))

    project.configure(scene.hook())
    for change in (lambda: project.configure(new, trust=False), (project.root / "hookd.toml").unlink):
        change()
        first, second = door.call("ls"), door.call("ls")
        assert (first.verdict, "`hookd trust`" in first.notices, second) == (
            "block",
            True,
            Answer("block", "no"),
        )
    assert not (project.root / "ran").exists()


def test_a_guard_that_keeps_timing_out_is_told_of_but_not_on_every_call(scene, project):
    project.write("guard.py", "import time; time.sleep(60)")
    project.configure(scene.hook(timeout=0.1))
    door = scene.door()
    assert ["timed out" in door.call("ls").notices for _ in range(3)] == [True, False, False]
    assert "timed out" in project.hookd("status").stdout
