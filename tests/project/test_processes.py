"""What only a process of its own can show: imports, output and workers."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from rig import ENV_IDS, FULL_THROTTLE, RACE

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


def test_plain_use_prints_nothing_loads_no_heavy_library_and_compiles_only_once(tmp_path):
    heavy = ("torch", "stable_baselines3", "matplotlib", "casadi", "onnxruntime", "ray", "PIL")
    done = plain_use(tmp_path, *heavy)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    if "compiling" in done.stderr:  # so this was the first start
        done = plain_use(tmp_path)
    assert done.returncode == 0, done.stderr
    assert "compiling" not in done.stderr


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
