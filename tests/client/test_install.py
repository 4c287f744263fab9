def test_pi_gets_one_file_and_loses_it_again(project):
    extension = project.home / ".pi/agent/extensions/hookd.js"
    project.hookd("install", "pi")
    first = extension.read_text()
    project.hookd("install", "pi")
    assert extension.read_text() == first
    assert all(' from "node:' in line for line in first.splitlines() if line.startswith("import "))
    project.hookd("uninstall", "pi")
    assert not extension.exists()


def test_someone_elses_file_of_that_name_is_left_alone(project):
    theirs = project.write("agent/extensions/hookd.js", "// mine")
    env = {"PI_CODING_AGENT_DIR": str(project.root / "agent")}
    assert "did not write" in project.hookd("install", "pi", env=env, code=1).stderr
    project.hookd("uninstall", "pi", env=env)
    assert theirs.read_text() == "// mine"
