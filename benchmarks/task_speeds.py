"""A step of each task and sensor, over GrindRace's: `python benchmarks/task_speeds.py`

64 validated envs repeat the scripted driver's actions, with resets included. Times are CPU time,
and the cases take turns, so that a busy spell hits them all alike.
"""

import time
from typing import Any

import gymnasium as gym

import railgrind
from railgrind.common.progress import track

ENVS, STEPS = 64, 1000
CASES = (
    *(("GrindRace", sensor) for sensor in ("features", "lidar", "pixels")),
    *((task, "features") for task in ("HillRace", "RailMaze")),
)


def started(task: str, sensor: str) -> tuple[Any, Any]:
    envs = gym.make_vec(f"railgrind/{task}-v0", ENVS, observation=sensor)
    validated = railgrind.VectorServerValidation(envs)
    return validated, validated.reset(seed=0)[0]


def main() -> None:
    envs, seen = {}, {}
    for case in CASES:
        envs[case], seen[case] = started(*case)
    drivers = {task: railgrind.scripted_policy(task) for task, _ in CASES}
    seconds = dict.fromkeys(CASES, 0.0)
    for step in track(range(-20, STEPS), STEPS + 20, "stepping"):  # the first ones compile
        actions = {task: drivers[task](seen[task, "features"]) for task in drivers}
        for case in CASES:
            began = time.thread_time()
            seen[case] = envs[case].step(actions[case[0]])[0]
            seconds[case] += (time.thread_time() - began) * (step >= 0)
    print("| Task | Observation | Steps a second, over GrindRace's |\n| --- | --- | --- |")
    for task, sensor in CASES[1:]:
        print(f"| {task} | {sensor} | {seconds[CASES[0]] / seconds[task, sensor]:.2f} |")


if __name__ == "__main__":
    main()
