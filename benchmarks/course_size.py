"""How load time and step time grow with a course's points and rails.

Run `python benchmarks/course_size.py`. Times are CPU time, the best of three.
"""

import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np

from railgrind import Course
from railgrind.common.schema import Floats

STEPS = 500
POINT_SPACING = 0.1  # m, so that ten times the points is also ten times the length
RAIL_POINTS = 1000
GAP = 5.0  # m


def wave(count: int, start: float = 0.0) -> Floats:
    x = np.arange(count) * POINT_SPACING
    return np.column_stack([start + x, 3 * np.sin(x / 20), 5 + np.sin(x / 30)])


def ring(count: int) -> Floats:
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)]) * count * POINT_SPACING / (2 * np.pi)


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
    for count in (10_000, 100_000):
        points = f"{count:,} points"
        yield f"Circuit table, {points}", "Cornering", write_table(folder / "a.csv", ring(count))
        yield f"Rail table, {points}", "RailGrind", write_table(folder / "a.csv", wave(count))
        Course(ground=False, rails=[wave(count)]).save(folder / "a.toml")
        yield f"Course file, {points}", "RailGrind", folder / "a.toml"
    for count in (10, 100):
        rails = [wave(RAIL_POINTS, k * (RAIL_POINTS * POINT_SPACING + GAP)) for k in range(count)]
        yield f"OBJ, {count} rails", "RailGrind", write_obj(folder / "a.obj", rails)


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def step_seconds(task: str, course: Course) -> float:
    """For one env that runs or grinds ahead, jumping now and then so that rails are searched."""
    env = gym.make(f"railgrind/{task}-v0", course=course)
    actions = np.zeros((STEPS, 3), np.float32)
    actions[::30, 2] = 1.0

    def run() -> None:
        env.reset(seed=0)
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()

    best = seconds(run)
    env.close()
    return best / STEPS


def main() -> None:
    logging.getLogger("railgrind").setLevel(logging.ERROR)
    print("| File | Load (ms) | Step (µs) |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for label, task, path in cases(Path(folder)):
            load, step = seconds(partial(Course.load, path)), step_seconds(task, Course.load(path))
            print(f"| {label} | {load * 1e3:,.0f} | {step * 1e6:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
