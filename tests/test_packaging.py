"""hookd works from its wheel, outside the checkout."""

import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_everything(project):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", project.base]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    prefix = project.base / "my (venv)"
    venv.create(prefix)
    packages = Path(sysconfig.get_path("purelib", vars={"base": prefix}))
    with zipfile.ZipFile(next(project.base.glob("*.whl"))) as wheel:
        wheel.extractall(packages)
    # Only the dependencies come from here: a folder named in a .pth file has its own .pth files ignored.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    def hookd(*arguments):
        command = [prefix / "bin" / "python", "-m", "hookd_client", *arguments]
        return subprocess.run(
            command, cwd=project.root, env=project.env, check=True, capture_output=True
        ).stdout

    assert b"all 3 processes are gone" in hookd("demo")
    hookd("install", "pi")
    assert str(prefix) in (project.home / ".pi/agent/extensions/hookd.js").read_text()
