import os
import random
import signal
import time

import pytest

from tests.support.project import WINDOWS, open_project

collect_ignore = [] if WINDOWS else ["windows"]

# Set by .ci/run. A machine that is too slow for every test must still finish, and say what it left out.
DEADLINE = float(os.environ.get("HOOKD_TEST_DEADLINE", "inf"))
OUT_OF_TIME = "NOT RUN: this machine is too slow to run every test in the time that CI has"


def pytest_configure():
    """Under `nohup` or `&` these are ignored, and so they would be by every process that a test starts."""
    for number in () if WINDOWS else (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)  # a child gets the default in place of a handler


def pytest_collection_modifyitems(items):
    """Each commit has its own order, so that a slow machine does not always leave out the same tests."""
    if seed := os.environ.get("HOOKD_TEST_ORDER"):
        random.Random(seed).shuffle(items)


def pytest_runtest_setup(item):
    if time.time() > DEADLINE:
        pytest.skip(OUT_OF_TIME)


@pytest.fixture
def project(tmp_path):
    """An empty git repository with a HOME of its own. Whatever the test started is stopped afterwards."""
    with open_project(tmp_path) as project:
        yield project


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("HOOKD_TEST_NO_SKIPS") and OUT_OF_TIME not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", f"This run allows no skips. {report.longrepr[2]}"
    return report
