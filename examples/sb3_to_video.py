"""Plain Stable-Baselines3, to a score, a policy file and a video: `[STEPS [FRAMES [RUN]]]`"""

import sys
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import railgrind

ENV_ID = "railgrind/RailGrind-v0"
GAMMA = 0.95


def main(steps: int = 500_000, filmed_steps: int = 300, run: int = 0) -> None:
    seed = 1_000_000 * run  # env i gets seed + i, so runs with nearby seeds would share levels
    envs = VecNormalize(railgrind.make_sb3_vec_env(ENV_ID, n_envs=32), gamma=GAMMA)
    tuning: dict[str, Any] = {
        "n_steps": 32,
        "batch_size": 512,
        "n_epochs": 4,
        "gamma": GAMMA,
        "gae_lambda": 0.9,
    }
    model = PPO("MlpPolicy", envs, 3e-3, **tuning, seed=seed)  # which seeds the envs too
    model.learn(steps)

    score = railgrind.evaluate(model, ENV_ID, episodes=20)
    print(f"{score.success_rate:.0%} finished, with a mean return of {score.mean_return:.1f}")
    railgrind.export_policy(model, ENV_ID, "policy.onnx", normalize=envs)
    railgrind.record(model, ENV_ID, "lap.mp4", max_episode_steps=filmed_steps)
    print("Saved lap.mp4, and policy.onnx for `railgrind watch policy.onnx`")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
