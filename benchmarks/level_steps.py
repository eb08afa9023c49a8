"""Does a step cost more on a large level? `python benchmarks/level_steps.py`

64 envs lap one circuit with the scripted driver, on each kind of ground. Times are CPU time. The
cases take turns, so that a busy spell hits them all alike, and each keeps its best round.
"""

import time
from typing import Any

import gymnasium as gym
import numpy as np
from oracles.worlds import height_field  # type: ignore[import-not-found]

import railgrind

CORNERING = "railgrind/Cornering-v0"
ENVS, STEPS, ROUNDS = 64, 100, 7
HALF = 50.0  # m from the middle of the level to its side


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


class Laps:
    def __init__(self, ground: dict[str, Any]) -> None:
        angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        points = np.column_stack([40 * np.cos(angles), 30 * np.sin(angles)])
        course = railgrind.Course.model_validate(
            {"circuit": {"points": points, "width": 10}} | ground
        )
        self._envs = railgrind.VectorServerValidation(gym.make_vec(CORNERING, ENVS, course=course))
        self._observations, _ = self._envs.reset(seed=0)
        self._driver, self._noise = railgrind.scripted_policy(CORNERING), np.random.default_rng(0)

    def step_time(self) -> float:
        """Seconds for each env's step. Noise in the steering keeps the bodies on paths apart."""
        seconds = 0.0
        for _ in range(STEPS):
            actions = self._driver(self._observations)
            actions[:, :2] += self._noise.normal(0.0, 0.2, (ENVS, 2))
            began = time.thread_time()
            self._observations = self._envs.step(actions.clip(-1, 1))[0]
            seconds += time.thread_time() - began
        return seconds / (STEPS * ENVS)


def main() -> None:
    cases = {
        "The floor": Laps({}),
        "2 platforms": Laps(tiles(2, 1)),
        "1,000 platforms, flush": Laps(tiles(40, 25)),
        "1,000 platforms, with steps of up to 0.2 m": Laps(tiles(40, 25, 0.2)),
        "2,000 triangles, flat": Laps(triangles(2000)),
        "200,000 triangles, flat": Laps(triangles(200_000)),
        "200,000 triangles, in waves 1 m high": Laps(triangles(200_000, 1.0)),
    }
    best = np.min([[laps.step_time() for laps in cases.values()] for _ in range(ROUNDS)], axis=0)
    print("| Ground | Cost of a step, over the floor's |\n| --- | --- |")
    for label, seconds in list(zip(cases, best, strict=True))[1:]:
        print(f"| {label} | {seconds / best[0]:.2f} |")


if __name__ == "__main__":
    main()
