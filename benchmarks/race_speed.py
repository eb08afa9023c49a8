"""A racer's step over a GrindRace step: `python benchmarks/race_speed.py`

16 validated races of four take turns with 64 GrindRace envs, so that a busy spell hits both alike.
Times are CPU time, with resets included. A race's includes the shipped racer's decisions for three
of its racers, and neither includes the agent's own.
"""

import time

import gymnasium as gym

import railgrind
from railgrind.common.progress import track

BODIES, STEPS = 64, 3000
ENVS = {"GrindRace": BODIES, "Race": BODIES // 4}


def main() -> None:
    envs = {
        task: railgrind.VectorServerValidation(gym.make_vec(f"railgrind/{task}-v0", count))
        for task, count in ENVS.items()
    }
    seen = {task: envs[task].reset(seed=0)[0] for task in ENVS}
    policies = {task: railgrind.load_policy(task) for task in ENVS}
    seconds = dict.fromkeys(ENVS, 0.0)
    for step in track(range(-20, STEPS), STEPS + 20, "stepping"):  # the first ones compile
        for task in ENVS:
            actions = policies[task](seen[task])
            began = time.thread_time()
            seen[task] = envs[task].step(actions)[0]
            seconds[task] += (time.thread_time() - began) * (step >= 0)
    for task, spent in seconds.items():
        print(f"{task}: {spent / (BODIES * STEPS) * 1e6:.1f} µs for each body's step")
    print(f"Ratio: {seconds['Race'] / seconds['GrindRace']:.2f}")


if __name__ == "__main__":
    main()
