"""How load time and step time grow with a course's points and rails.

Run `python benchmarks/course_size.py`. Times are CPU time. The cases take turns, so that a busy
spell hits them all alike, and each keeps its best round.
"""

import itertools
import logging
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np

from railgrind import Course
from railgrind.cli.bench.workloads import SingleEnv
from railgrind.common.schema import Floats

POINTS = (10_000, 100_000)
RAILS = (10, 100)
ROUNDS = 5
STEPS = 500
POINT_SPACING = 0.1  # m, so that ten times the points is also ten times the length
RAIL_POINTS = 1000
GAP = 5.0  # m


def wave(count: int, start: float = 0.0) -> Floats:
    x = np.arange(count) * POINT_SPACING
    return np.column_stack([start + x, 3 * np.sin(x / 20), 5 + np.sin(x / 30)])


def ring(count: int) -> Floats:
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    radius = count * POINT_SPACING / (2 * np.pi)
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])


def write_table(path: Path, rows: Floats) -> Path:
    np.savetxt(path, rows, "%.6f", ",", header=",".join("xyz"[: rows.shape[1]]))
    return path


def write_obj(path: Path, rails: list[Floats]) -> Path:
    lines, first = [], 1
    for points in rails:
        lines += ["o Rail", *(f"v {x:.6f} {z:.6f} {-y:.6f}" for x, y, z in points)]
        lines += [f"l {index} {index + 1}" for index in range(first, first + len(points) - 1)]
        first += len(points)
    path.write_text("\n".join(lines))
    return path


def cases(folder: Path) -> Iterator[tuple[str, str, Path]]:
    """A label, a task and a file for each row of the result."""
    for count in POINTS:
        path = write_table(folder / f"circuit{count}.csv", ring(count))
        yield f"Circuit table, {count:,} points", "Cornering", path
    for count in POINTS:
        path = write_table(folder / f"rail{count}.csv", wave(count))
        yield f"Rail table, {count:,} points", "RailGrind", path
    for count in POINTS:
        path = folder / f"rail{count}.toml"
        Course.load(path.with_suffix(".csv")).save(path)
        yield f"Course file, {count:,} points", "RailGrind", path
    for count in RAILS:
        rails = [wave(RAIL_POINTS, k * (RAIL_POINTS * POINT_SPACING + GAP)) for k in range(count)]
        yield f"OBJ, {count} rails", "RailGrind", write_obj(folder / f"{count}.obj", rails)


def measure(task: str, path: Path) -> tuple[float, float]:
    """Seconds to load, and for a step of one env that goes ahead and jumps now and then."""
    start = time.process_time()
    course = Course.load(path)
    load = time.process_time() - start

    actions = np.zeros((STEPS, 3), np.float32)
    actions[::30, 2] = 1.0
    env, upcoming = gym.make(f"railgrind/{task}-v0", course=course), itertools.cycle(actions)
    with closing(SingleEnv(env, lambda _: next(upcoming))) as workload:
        return load, workload.run(STEPS).seconds / STEPS


def main() -> None:
    logging.getLogger("railgrind").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        files = list(cases(Path(folder)))
        rounds = [[measure(task, path) for _, task, path in files] for _ in range(ROUNDS)]
    print("| File | Load (ms) | Step (µs) |\n| --- | --- | --- |")
    for (label, _, _), (load, step) in zip(files, np.min(rounds, axis=0), strict=True):
        print(f"| {label} | {load * 1e3:,.0f} | {step * 1e6:,.0f} |")


if __name__ == "__main__":
    main()
