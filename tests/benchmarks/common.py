import shutil
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.project import open_project


@contextmanager
def bench_project():
    """A project with the sample hooks in it, a clean environment and the system's Node."""
    with tempfile.TemporaryDirectory() as base, open_project(base) as project:
        shutil.copytree(Path(__file__).with_name("hooks"), project.root, dirs_exist_ok=True)
        yield project


def interleaved(calls, gap, **ways):
    """The median of each way, in ms."""
    times = {name: [] for name in ways}
    for _ in range(calls):
        for name, way in ways.items():
            time.sleep(gap)
            started = time.perf_counter()
            way()
            times[name].append((time.perf_counter() - started) * 1000)
    return {name: statistics.median(taken) for name, taken in times.items()}
