"""The cache of compiled code is never stale, and never in the way."""

import gc
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest

import railgrind
from railgrind.common.compiled import kernels, notice
from railgrind.common.compiled.kernels import reachable_sources, without_prose
from railgrind.common.compiled.linking import KernelCompiler
from railgrind.courses.circuits.track import _headings

PACKAGE = Path(railgrind.__file__).parent
HEADINGS = """
import numpy as np
from railgrind.courses.circuits.track import _headings
print(_headings(np.array([[1.0, 0.0], [0.0, -1.0]]))[1].round(2))
"""


def run(cache, script=HEADINGS, **variables):
    environment = os.environ | {"RAILGRIND_CACHE": str(cache)} | variables
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, cwd=cache)
    assert done.returncode == 0, done.stderr
    return float(done.stdout), "compiling" in done.stderr


@pytest.fixture
def start(tmp_path, monkeypatch):
    """As `run`, but a new kernel of the same function stands in for a new process."""

    def start():
        headings = kernels.kernel(_headings.py_func)
        heading = headings(np.array([[1.0, 0.0], [0.0, -1.0]]))[1].round(2)
        return heading, bool(headings.stats.cache_misses)

    monkeypatch.setattr(kernels, "_kernel_cache", lambda module: tmp_path)
    return start


def test_an_edit_to_a_constant_in_another_file_is_compiled_afresh_but_not_to_a_comment(tmp_path):
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "tests", "docs", "runs", "build")
    copy = shutil.copytree(PACKAGE, tmp_path / "source" / "railgrind", ignore=unwanted)
    here = {"PYTHONPATH": str(copy.parent)}
    assert run(tmp_path, **here) == (-1.57, True)
    constants, track = copy / "controllers/constants.py", copy / "courses/circuits/track.py"
    for file in (constants, track):
        text = file.read_text("utf-8").replace('"""', '"""Two more\n\nlines. ', 1)
        file.write_text(text + "# And a comment.\n", "utf-8")
    assert run(tmp_path, **here) == (-1.57, False)
    constants.write_text(constants.read_text("utf-8") + "TURN = 1.0\n", "utf-8")
    assert run(tmp_path, **here) == (0.43, True)


@pytest.mark.parametrize(
    "code",
    [
        'x = "#", 1',
        "x = '\\'#', 1",
        'x = "\\\\", "#", 1',
        'x = f(\n    """1"""\n)',
        'x = """\n# 1\n"""',
    ],
)
def test_the_key_keeps_code_that_looks_like_prose(code):
    source = f'def f():\n    """It\'s # 1."""\n    # It\'s "2.\n    {code}  # 3\n'
    assert without_prose(source) == f"def f():\n    {code}\n"


def test_the_key_of_the_tick_covers_its_laws_records_settings_and_constants():
    covered = {
        path.relative_to(PACKAGE).as_posix() for path in reachable_sources(PACKAGE / "sim/tick.py")
    }
    laws = {path.relative_to(PACKAGE).as_posix() for path in PACKAGE.glob("rails/[!_]*.py")}
    assert covered >= laws | {"config.py", "controllers/constants.py", "courses/ground.py"}
    assert not any(name.startswith(("envs", "courses/formats")) for name in covered)


def test_the_package_is_imported_only_in_the_way_that_the_key_follows():
    files = [
        path
        for name in ("common", "controllers", "rails", "courses", "sim", "envs")
        for path in (PACKAGE / name).rglob("*.py")
    ]
    lines = [line for path in files for line in path.read_text("utf-8").splitlines()]
    assert [line for line in lines if line.startswith(("import railgrind", "from ."))] == []


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
def test_a_file_that_was_cut_short_is_compiled_again(start, tmp_path, kind):
    start()
    (file,) = tmp_path.rglob(f"*.{kind}")
    file.write_bytes(file.read_bytes()[:200])
    assert [start(), start()] == [(-1.57, True), (-1.57, False)]


def test_a_long_wait_is_told_of_again_and_again(monkeypatch):
    lines, third = [], threading.Event()

    def show(line):
        lines.append(line)
        if len(lines) == 3:
            third.set()

    monkeypatch.setattr(notice, "_print", show)
    monkeypatch.setattr(notice, "_INTERVAL", 0.001)
    with notice._Notice().shown("_tick"):
        assert third.wait(60)
    assert "later runs reuse it" in lines[0]
    assert lines[2] == "railgrind: compiling tick, 0 s so far"


def test_of_two_processes_that_start_together_one_compiles(tmp_path):
    script = HEADINGS.replace("print(", "(") + "print(len(_headings.stats.cache_misses))"
    with ThreadPoolExecutor(2) as threads:
        misses = [count for count, _ in threads.map(run, [tmp_path] * 2, [script] * 2)]
    assert sorted(misses) == [0, 1]


def test_a_view_that_a_law_returns_keeps_its_array_alive_and_no_longer():
    @kernels.law
    def tail(values):
        return values[1:]

    fresh_tail = numba.njit(pipeline_class=KernelCompiler)(lambda values: tail(values + 1.0))
    own_tail = numba.njit(pipeline_class=KernelCompiler)(lambda values: tail(values))
    values = np.arange(4.0)
    holders, first = sys.getrefcount(values), fresh_tail(values)
    for _ in range(10):
        fresh_tail(values * 0)
        own_tail(values)
    assert (first.tolist(), sys.getrefcount(values)) == ([2, 3, 4], holders)


def test_compiling_leaves_the_garbage_collector_as_it_was(start):
    before = gc.get_threshold()
    assert start() == (-1.57, True)
    assert gc.get_threshold() == before


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on the size of files")
def test_a_full_disk_costs_only_time(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    assert run(tmp_path, limit + HEADINGS, PYTHONDONTWRITEBYTECODE="1") == (-1.57, True)
    assert not list(tmp_path.rglob("*.nbc"))
    assert run(tmp_path) == (-1.57, True)
