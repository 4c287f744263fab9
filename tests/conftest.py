import os

import pytest

from tests.support.project import WINDOWS, open_project

collect_ignore = [] if WINDOWS else ["windows"]


@pytest.fixture
def project(tmp_path):
    """An empty git repository with a HOME of its own. Whatever the test started is stopped afterwards."""
    with open_project(tmp_path) as project:
        yield project


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("HOOKD_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"This run allows no skips. {report.longrepr[2]}"
    return report
