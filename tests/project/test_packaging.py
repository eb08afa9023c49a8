"""The wheel holds the whole package, and trains from outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from numba.core.caching import _CacheLocator

import railgrind
from railgrind.common.cache import cache_folder

ROOT = Path(__file__).parents[2]
PACKAGES = [path.parent.name for path in ROOT.glob("*/__init__.py")]


def leftovers(folder, names):
    outputs = ("build", "runs", "sweeps") * (Path(folder) == ROOT)
    return shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", *outputs)(folder, names)


def lend_kernels(package, cache):
    """Numba files kernels by their source's path. Ours are found only if the source is the same."""
    checkout, subpath = Path(railgrind.__file__).parent, _CacheLocator.get_suitable_cache_subpath
    for module in package.rglob("__init__.py"):
        compiled = subpath(checkout / module.relative_to(package))
        for folder in cache_folder("kernels").glob(f"*/{compiled}"):
            copy = cache / "kernels" / folder.parent.name / subpath(module)
            shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("*.tmp.*"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(ROOT, folder / "source", ignore=leftovers)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder]
    subprocess.run([*build, folder / "source"], check=True, capture_output=True, cwd=folder)
    return next(folder.glob("*.whl"))


def test_wheel_holds_every_module_and_data_file(wheel):
    packed = set(zipfile.ZipFile(wheel).namelist())
    needed = {
        f"railgrind/{path.relative_to(ROOT).as_posix()}"
        for package in PACKAGES
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert len(needed) > 50
    assert needed | {"railgrind/py.typed", "railgrind/config.py", "railgrind/__main__.py"} <= packed
    assert {name.split("/")[0] for name in packed if ".dist-info" not in name} == {"railgrind"}


def test_installed_wheel_trains_outside_the_checkout(wheel, tmp_path):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site]
    subprocess.run([*pip, wheel], check=True, capture_output=True)
    lend_kernels(site / "railgrind", tmp_path / "cache")

    def run(*command):
        environment = os.environ | {
            "PYTHONPATH": str(site),
            "RAILGRIND_CACHE": str(tmp_path / "cache"),
        }
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(site) in run(sys.executable, "-c", "import railgrind; print(railgrind.__file__)")
    # On rails an untrained agent soon falls. On a circuit, scoring it would take minutes.
    small = ["--env=RailGrind", "--set=ppo.n_envs=8", "--set=train.validation_episodes=2"]
    printed = run(site / "bin" / "railgrind", "train", "--steps", "1024", "--out", "run", *small)
    assert "railgrind watch run" in printed
    assert (tmp_path / "run" / "policy.onnx").exists()
