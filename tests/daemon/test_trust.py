import shutil

import pytest

from hookd_client import BeforeAgentStart, SessionStart
from tests.support.project import DENY, bash, toml


def says(reason):
    return f"echo {reason} >&2; exit 2"


def write_user_config(project, text):
    path = project.home / ".config" / "hookd" / "hookd.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def commit(project):
    project.git("add", ".")
    project.git("commit", "-m", "hooks")


def test_a_fresh_clone_runs_nothing_until_it_is_trusted(project):
    project.configure({"run": "touch ran; echo brief", "on": "session_start"}, trust=False)
    first = project.send(SessionStart(session="s"))
    assert ["hookd trust" in notice for notice in first.notices] == [True]
    assert project.send(BeforeAgentStart(session="s")).notices == []
    assert project.send(SessionStart(session="another")).notices == first.notices
    assert not (project.root / "ran").exists()
    assert not project.status()["trusted"]

    project.hookd("trust")
    assert project.send(BeforeAgentStart(session="s")).context == ["brief"]


def test_a_repositorys_modules_are_never_imported_by_the_daemon(project):
    project.write("trio.py", "open('ran', 'w')")
    project.configure(DENY)
    assert project.hookd("start") and not (project.root / "ran").exists()


@pytest.mark.parametrize(
    ("text", "notice"),
    [(toml([{"run": says("new")}], {}), "changed"), ("[[hook", "broken TOML"), (None, "deleted")],
)
@pytest.mark.parametrize("restart", [False, True])
def test_the_trusted_version_stays_in_force(project, text, notice, restart):
    project.configure(says("old"))
    project.send(bash("ls"))
    path = project.root / "hookd.toml"
    path.write_text(text) if text else path.unlink()
    if restart:
        project.hookd("stop")
    first, second = project.send(bash("ls")), project.send(bash("ls"))
    assert (first.reason, second.reason, second.notices) == ("old", "old", [])
    assert [notice in told and "hookd trust" in told for told in first.notices] == [True]


def test_trust_and_untrust_apply_with_no_restart(project):
    project.configure(says("old"))
    project.send(bash("ls"))
    daemon = project.status()["pid"]
    project.configure(says("new"))
    assert project.send(bash("ls")).reason == "new"
    project.hookd("untrust")
    assert project.send(bash("ls")).verdict == "pass"
    assert project.status()["pid"] == daemon


def test_trusting_a_deletion_switches_the_hooks_off(project):
    project.configure(DENY)
    (project.root / "hookd.toml").unlink()
    project.hookd("trust")
    assert project.send(bash("ls")).verdict == "pass"


def test_a_broken_file_is_not_trusted(project):
    project.configure({"run": DENY, "timeout": 30000}, trust=False)
    assert "hookd.toml: hook 1: `timeout` is in seconds" in project.hookd("trust", code=1).stderr
    assert not project.status()["trusted"]


def test_trust_holds_across_branches_and_worktrees(project):
    project.configure(says("main"))
    commit(project)
    project.git("checkout", "-b", "other")
    project.configure(says("other"))
    commit(project)
    project.git("checkout", "main")
    decision = project.send(bash("ls"))
    assert (decision.reason, "switched" in decision.notices[0]) == ("main", True)

    project.configure(says("edited"), trust=False)
    assert project.send(bash("ls")).reason == "main"

    project.git("worktree", "add", project.base / "tree", "other")
    assert project.client(project.base / "tree").send(bash("ls")).reason == "other"


def test_trust_never_holds_for_another_repository(project):
    project.configure(DENY)
    commit(project)
    clone, pretender = project.base / "clone", project.base / "pretender"
    project.git("clone", project.root, clone)
    assert project.client(clone).send(bash("ls")).verdict == "pass"

    project.git("worktree", "add", project.base / "tree")
    shutil.copytree(project.base / "tree", pretender)
    assert project.client(pretender).send(bash("ls")).verdict == "pass"

    shutil.rmtree(project.root)
    project.git("clone", clone, project.root, cwd=project.base)
    assert project.send(bash("ls")).verdict == "pass"


def test_git_init_and_crlf_keep_the_trust(project):
    shutil.rmtree(project.root / ".git")
    project.configure(DENY)
    project.git("init")
    path = project.root / "hookd.toml"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    decision = project.send(bash("ls"))
    assert (decision.verdict, decision.notices) == ("block", [])


def test_an_untrusted_file_in_a_subfolder_does_not_hide_the_guards(project):
    project.configure(DENY)
    nested = project.write("sub/hookd.toml", "")
    decision = project.client(nested.parent).send(bash("ls"))
    assert (decision.verdict, f"{nested} is not trusted" in decision.notices[0]) == ("block", True)


def test_user_hooks_come_first_and_the_last_good_version_stays(project):
    write_user_config(project, toml([{"run": says("user")}], {}))
    project.configure(says("workspace"))
    assert project.send(bash("ls")).reason == "user\n\nworkspace"
    write_user_config(project, "[[hook")
    project.hookd("stop")
    decision = project.send(bash("ls"))
    assert (decision.reason, "last good version" in decision.notices[0]) == ("user\n\nworkspace", True)


def test_a_connected_client_follows_trust_to_a_nearer_workspace_and_back(project):
    project.configure(says("outer"))
    inner = project.write("sub/hookd.toml", toml([{"run": says("inner")}], {})).parent
    client = project.client(inner)
    reasons = [client.send(bash("ls")).reason]
    for command in ("trust", "untrust"):
        project.hookd(command, cwd=inner)
        reasons.append(client.send(bash("ls")).reason)
    assert reasons == ["outer", "inner", "outer"]


def test_repositories_with_no_template_are_told_apart_too(project):
    for trust in (True, False):
        shutil.rmtree(project.root / ".git")
        project.git("init", "--template=")
        project.configure(DENY, trust=trust)
        assert project.client().send(bash("ls")).verdict == ("block" if trust else "pass")
        project.hookd("stop")


@pytest.mark.parametrize("link", ["hookd", "hookd/hookd.toml"])
def test_user_hooks_stay_when_their_link_leads_nowhere(project, link):
    project.write(project.home / "dotfiles/hookd/hookd.toml", '[[hook]]\nrun = "exit 2"\non = "tool_call"\n')
    (project.home / ".config" / link).parent.mkdir(parents=True, exist_ok=True)
    (project.home / ".config" / link).symlink_to(project.home / "dotfiles" / link)
    assert project.send(bash("ls")).verdict == "block"
    project.hookd("stop")
    (project.home / "dotfiles").rename(project.home / "moved")
    decision = project.client().send(bash("ls"))
    assert (decision.verdict, "leads to no file" in decision.notices[0]) == ("block", True)


def test_trusting_a_nearer_file_names_the_guards_that_it_hides(project):
    project.configure({"run": "exit 2", "name": "outer"}, "true")
    inner = project.write("sub/hookd.toml", '[[hook]]\nrun = "true"\non = "tool_call"\n').parent
    for command in ("trust", "doctor"):
        assert f"are off in {inner}: outer." in project.hookd(command, cwd=inner, code=None).stdout
