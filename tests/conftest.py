import os
import tempfile
from pathlib import Path

import pytest

from tests.support.project import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty git repository with a HOME of its own. Whatever the test started is stopped afterwards."""
    # Not under tmp_path, which is too long for a socket's address.
    with tempfile.TemporaryDirectory(prefix="hookd-", dir="/tmp") as runtime:
        project = Project(tmp_path.resolve(), Path(runtime))
        for name in [name for name in os.environ if name.startswith(("XDG_", "HOOKD_INSIDE"))]:
            monkeypatch.delenv(name)
        for name in ("HOME", "HOOKD_RUNTIME_DIR"):
            monkeypatch.setenv(name, project.env[name])
        yield project
        project.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("HOOKD_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"This run allows no skips. {report.longrepr[2]}"
    return report
