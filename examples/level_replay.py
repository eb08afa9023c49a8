"""Prioritised level replay (Jiang and others, 2021), with `set_levels`: `[STEPS [RUN]]`

A level is drawn more often the more the critic erred on it, and the longer ago it was played.
"""

import sys
from typing import Any

import numpy as np
from scipy.stats import rankdata
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecNormalize

import railgrind

ENV_ID = "railgrind/Cornering-v0"
LEVELS = 100
TEMPERATURE = 0.5  # lower favours the top ranks more
STALE_SHARE = 0.3  # of the draws, which go by the time since a level was played
GAMMA = 0.95


class LevelReplay(BaseCallback):
    def __init__(self) -> None:
        super().__init__()
        self.errors = np.full(LEVELS, np.inf)  # so that levels not yet played rank first
        self.waits = np.zeros(LEVELS)  # rollouts since each was played
        self.played: list[list[int]] = []  # the levels of this rollout, by step and env

    def _on_step(self) -> bool:
        self.played.append([info["level"] for info in self.locals["infos"]])
        return True

    def _on_rollout_end(self) -> None:
        played, self.played = np.array(self.played), []
        advantages = self.locals["rollout_buffer"].advantages
        self.waits += 1
        for level in np.unique(played):
            self.errors[level], self.waits[level] = np.abs(advantages[played == level]).mean(), 0
        by_error = rankdata(-self.errors) ** (-1 / TEMPERATURE)
        weights = (1 - STALE_SHARE) * by_error / by_error.sum()
        weights += STALE_SHARE * self.waits / self.waits.sum()
        self.locals["env"].set_levels(weights=weights)


def main(steps: int = 500_000, run: int = 0) -> None:
    envs = VecNormalize(railgrind.make_sb3_vec_env(ENV_ID, n_envs=32, levels=LEVELS), gamma=GAMMA)
    tuning: dict[str, Any] = {"n_steps": 32, "batch_size": 256, "n_epochs": 4, "gamma": GAMMA}
    model = PPO("MlpPolicy", envs, 3e-3, **tuning, seed=1_000_000 * run)
    model.learn(steps, LevelReplay())
    score = railgrind.evaluate(model, ENV_ID, episodes=20)
    print(f"{score.success_rate:.0%} finished on unseen levels, {score.clean_rate:.0%} cleanly")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
