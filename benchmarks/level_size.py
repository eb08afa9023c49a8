"""What a level of 200,000 triangles costs to load, and to hold for many envs.

Run `python benchmarks/level_size.py`. Times are CPU time, best of three. Memory is what the
processes hold alone, over what they hold for a level of two triangles.
"""

import logging
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import trimesh

from railgrind import Course

ROUNDS = 3
SUFFIXES = (".glb", ".stl", ".obj", ".toml")
ENVS_AND_WORKERS = ((1, 1), (64, 1), (64, 2))


def write_hills(path: Path, columns: int, rows: int) -> Path:
    """Two triangles to a square metre, with y up."""
    x, z = np.mgrid[: columns + 1, : rows + 1].reshape(2, -1)
    corners = np.flatnonzero((x < columns) & (z < rows))
    faces = corners[:, None] + [0, 1, rows + 1, 1, rows + 2, rows + 1]
    vertices = np.column_stack([x - columns / 2, np.sin(x / 9) * np.cos(z / 7), z - rows / 2])
    if path.suffix == ".toml":
        Course.load(write_hills(path.with_suffix(".glb"), columns, rows)).save(path)
    else:
        trimesh.Trimesh(vertices, faces.reshape(-1, 3), process=False).export(path)
    return path


def load_time(path: Path) -> float:
    start = time.process_time()
    Course.load(path)
    return time.process_time() - start


def memory_of(path: Path, count: int, workers: int) -> int:
    """The bytes of this process and its workers, once the envs have reset."""
    logging.getLogger("railgrind").setLevel(logging.ERROR)
    envs = gym.make_vec("railgrind/Sandbox-v0", count, course=path, workers=workers)
    envs.reset(seed=0)
    processes = [psutil.Process(), *psutil.Process().children()]
    memory = sum(process.memory_full_info().uss for process in processes)
    envs.close()
    return memory


def main() -> None:
    logging.getLogger("railgrind").setLevel(logging.ERROR)
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("| File | Size (MB) | Load (ms) |\n| --- | --- | --- |")
        for suffix in SUFFIXES:
            path = write_hills(folder / f"large{suffix}", 400, 250)
            seconds = min(load_time(path) for _ in range(ROUNDS))
            print(f"| `{suffix}` | {path.stat().st_size / 2**20:.1f} | {seconds * 1e3:,.0f} |")
        levels = write_hills(folder / "small.glb", 1, 1), folder / "large.glb"
        print("\n| Envs | Processes | Memory (MB) |\n| --- | --- | --- |")
        with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
            fresh.submit(memory_of, levels[0], 1, 1).result()  # compiling takes memory too
            for count, workers in ENVS_AND_WORKERS:
                small, large = (fresh.submit(memory_of, each, count, workers) for each in levels)
                print(f"| {count} | {workers} | {(large.result() - small.result()) / 2**20:.0f} |")


if __name__ == "__main__":
    main()
