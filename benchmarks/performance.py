"""The tables of docs/performance.md, and the cost of a racer's step.

    python benchmarks/performance.py [speeds] [levels] [tasks] [races]

`speeds` needs two idle cores. `railgrind bench` takes more rounds of it, and times a cold start and
a training. The rest are in CPU time.
"""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from time import thread_time
from typing import Any

import gymnasium as gym
import numpy as np
from oracles.worlds import height_field  # type: ignore[import-not-found]

import railgrind
from railgrind.cli.bench.suite import FULL, benchmark
from railgrind.cli.bench.timing import Entry, time_by_turns
from railgrind.cli.bench.workloads import ENV_ID, VectorEnv

EFFORT = FULL._replace(rounds=5, episodes=32, launches=3, cold=False, trains=False)
BODIES, RACERS = 64, 4
HALF = 50.0  # m from the middle of a level to its side


def speeds() -> None:
    figures = benchmark(railgrind.load_policy(ENV_ID), EFFORT)
    print("{processor}, {cpus} CPUs\n".format(**figures["machine"]))
    print("| Workload | Steps a second | µs a step |\n| --- | --- | --- |")
    for each in figures["workloads"].values():
        rate = each["steps_per_second"]
        print(f"| {each['label']} | {round(rate, -2):,.0f} | {1e6 / rate:.0f} |")
    memory = figures["memory_mb"]
    print(
        "\n| Footprint | Measured |\n| --- | --- |\n"
        f"| A process with 64 envs | {memory['process_with_64_envs']:.0f} MB |\n"
        f"| Each further env | {memory['per_further_env']:.2f} MB |\n"
        f"| Growth over 1,000 resets | {memory['growth_per_1000_resets']:.0f} MB |\n"
        f"| Import, make and reset, once compiled | {figures['startup_s']['warm']:.1f} s |"
    )


def levels() -> None:
    """Does a step cost more on a large level?"""
    grounds = {
        "The floor": {},
        "2 platforms": tiles(2, 1),
        "1,000 platforms, flush": tiles(40, 25),
        "1,000 platforms, with steps of up to 0.2 m": tiles(40, 25, 0.2),
        "2,000 triangles, flat": triangles(2000),
        "200,000 triangles, flat": triangles(200_000),
        "200,000 triangles, in waves 1 m high": triangles(200_000, 1.0),
    }
    shares = shares_of_first({label: partial(laps, each) for label, each in grounds.items()}, 100)
    print("| Ground | Cost of a step, over the floor's |\n| --- | --- |")
    for label, share in shares.items():
        print(f"| {label} | {1 / share:.2f} |")


def tasks() -> None:
    cases = [("GrindRace", sensor) for sensor in ("features", "lidar", "pixels")]
    cases += [("HillRace", "features"), ("RailMaze", "features")]
    shares = shares_of_first({" | ".join(case): partial(scripted, *case) for case in cases}, 400)
    print("| Task | Observation | Steps a second, over GrindRace's |\n| --- | --- | --- |")
    for label, share in shares.items():
        print(f"| {label} | {share:.2f} |")


def races() -> None:
    """A race's step includes the shipped racer's decisions for all but one of its racers."""
    counts = {"GrindRace": BODIES, "Race": BODIES // RACERS}
    builds = {task: partial(shipped, task, count) for task, count in counts.items()}
    cost = 1 / (RACERS * shares_of_first(builds, 400)["Race"])
    print(f"A racer's step costs {cost:.2f} times a GrindRace step")


def shares_of_first(builds: Mapping[str, Callable[[], VectorEnv]], steps: int) -> dict[str, float]:
    """The steps a second of each of the rest, over the first's, in rounds of `steps` a body."""
    entries = {label: Entry(label, build, steps * BODIES) for label, build in builds.items()}
    first, *rest = time_by_turns(entries, EFFORT.rounds).values()
    return {each["label"]: each["steps_per_second"] / first["steps_per_second"] for each in rest}


def started(task: str, count: int = BODIES, **keywords: Any) -> tuple[Any, Any]:
    envs = railgrind.VectorServerValidation(gym.make_vec(f"railgrind/{task}-v0", count, **keywords))
    return envs, envs.reset(seed=0)[0]


def shipped(task: str, count: int) -> VectorEnv:
    return VectorEnv(*started(task, count), railgrind.load_policy(task), thread_time)


def scripted(task: str, sensor: str) -> VectorEnv:
    """The driver reads only features, so for another sensor it drives a twin that has them."""
    driver, (twin, seen) = railgrind.scripted_policy(task), started(task)
    if sensor == "features":
        return VectorEnv(twin, seen, driver, thread_time)

    def follow(_: Any) -> Any:
        nonlocal seen
        actions = driver(seen)
        seen = twin.step(actions)[0]
        return actions

    return VectorEnv(*started(task, observation=sensor), follow, thread_time)


def laps(ground: dict[str, Any]) -> VectorEnv:
    """The scripted driver on one circuit. Noise in its actions keeps the bodies on paths apart."""
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    points = np.column_stack([40 * np.cos(angles), 30 * np.sin(angles)])
    course = railgrind.Course.model_validate({"circuit": {"points": points, "width": 10}} | ground)
    driver, noise = railgrind.scripted_policy("Cornering"), np.random.default_rng(0)

    def drive(seen: Any) -> Any:
        return (driver(seen) + noise.normal(0.0, (0.2, 0.2, 0.0), (BODIES, 3))).clip(-1, 1)

    return VectorEnv(*started("Cornering", course=course), drive, thread_time)


def tiles(columns: int, rows: int, unevenness: float = 0.0) -> dict[str, Any]:
    """Platforms that pave the level, with tops up to `unevenness` metres high."""
    rng, size = np.random.default_rng(0), np.array([2 * HALF / columns, 2 * HALF / rows])
    platforms = [
        {
            "position": (*((cell + 0.5) * size - HALF), rng.uniform(0, unevenness) - 0.5),
            "size": (*size, 1.0),
        }
        for cell in map(np.array, np.ndindex(columns, rows))
    ]
    return {"ground": False, "platforms": platforms}


def triangles(count: int, height: float = 0.0) -> dict[str, Any]:
    """A mesh of about `count` triangles, with waves `height` metres high."""
    across = np.linspace(-HALF, HALF, round((count / 2) ** 0.5) + 1)
    heights = height / 2 * np.outer(np.sin(across / 5), np.cos(across / 4))
    return {"ground": False, "meshes": [height_field(heights, HALF)]}


TABLES = {table.__name__: table for table in (speeds, levels, tasks, races)}

if __name__ == "__main__":
    if not TABLES.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
        print()
