import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The first example of a test may wait for the compiler, so time says nothing.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The arrays are small and every core is running tests, so idle threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Torch and the other libraries leave a million objects that each full collection would go through.
gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that the run never ends with a wait for it alone."""
    items.sort(key=lambda item: item.path.name != "test_sweep_on_ray.py")


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def quiet_compiler(monkeypatch):
    """Compiling is announced on stderr, in whichever test first needs a kernel."""
    monkeypatch.setattr("railgrind.common.compiled.notice._print", lambda line: None)


@pytest.fixture
def spare_workers(monkeypatch):
    """For tests of what workers compute. Tests of how they start and end need new ones."""
    from spare_workers import SpareWorker

    monkeypatch.setattr("railgrind.envs.parallel.workers.Worker", SpareWorker)


@pytest.fixture(scope="session")
def real_data():
    """A folder of other people's circuits and rails, which the project does not ship."""
    folder = os.environ.get("RAILGRIND_REAL_DATA")
    if not folder:
        pytest.skip("RAILGRIND_REAL_DATA does not name a folder of real circuits and rails")
    return Path(folder)
