"""What only a process of its own can show: imports, output, memory and workers."""

import gc
import subprocess
import sys

import gymnasium as gym
import numpy as np
import psutil
import pytest
from rig import CORNERING, ENV_IDS, FULL_THROTTLE, GRIND_RACE, RACE, RAIL_GRIND, SANDBOX

import railgrind

QUIET_USE = f"""
import sys
import gymnasium as gym
import railgrind

for env_id in {sorted(ENV_IDS, key=RACE.__eq__)}:
    for env in (gym.make(env_id, render_mode="rgb_array"), gym.make_vec(env_id, 2)):
        env.reset(seed=0)
        env.step(env.action_space.sample())
        env.close()
    needed = {{"onnxruntime"}} if env_id == "{RACE}" else set()  # which drives the rivals
    if unwanted := set(sys.argv[1:]) & set(sys.modules) - needed:
        sys.exit(", ".join(unwanted))
"""


def plain_use(folder, *unwanted_modules):
    command = [sys.executable, "-c", QUIET_USE, *unwanted_modules]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)


def test_plain_use_prints_nothing_and_loads_no_heavy_library(tmp_path):
    heavy = ("torch", "stable_baselines3", "matplotlib", "casadi", "onnxruntime", "ray", "PIL")
    done = plain_use(tmp_path, *heavy)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_a_warm_start_compiles_nothing(tmp_path):
    plain_use(tmp_path)
    done = plain_use(tmp_path)
    assert done.returncode == 0, done.stderr
    assert "compiling" not in done.stderr


@pytest.mark.parametrize(
    ("env_id", "resets"),
    [(CORNERING, 10_000), (RAIL_GRIND, 300), (GRIND_RACE, 300)],
)
def test_memory_is_flat_over_resets_that_change_course(env_id, resets):
    def resident_after(count):
        for _ in range(count):
            env.reset()
        gc.collect()
        return psutil.Process().memory_info().rss

    env = gym.make(env_id)
    env.reset(seed=0)
    settled = resident_after(50)
    # The smallest thing to leak, a Bullet shape or a course's tables, takes several kB.
    assert resident_after(resets) - settled < 2e6 + 300 * resets


def test_memory_is_flat_over_platforms_of_ever_new_sizes():
    def resident_after(rounds):
        for _ in range(rounds):
            boxes = [{"position": (0, 0, -9), "size": size} for size in rng.uniform(1, 2, (300, 3))]
            env.reset(options={"course": railgrind.Course(platforms=boxes)})
        return psutil.Process().memory_info().rss

    env, rng = gym.make(SANDBOX), np.random.default_rng(0)
    settled = resident_after(10)
    assert resident_after(20) - settled < 10e6


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.parametrize("library", ["gymnasium", "sb3"])
def test_ids_are_known_in_workers(library, start):
    from stable_baselines3.common.vec_env import SubprocVecEnv

    def make():
        return gym.make("railgrind:railgrind/Cornering-v0")

    local = make()
    local.reset(seed=3)
    if library == "sb3":
        envs = SubprocVecEnv([make], start)
        envs.seed(3)
        envs.reset()
    else:
        envs = gym.vector.AsyncVectorEnv([make], context=start)
        envs.reset(seed=3)
    observations = envs.step(np.array([FULL_THROTTLE]))[0]
    envs.close()
    assert np.array_equal(observations[0], local.step(FULL_THROTTLE)[0])
