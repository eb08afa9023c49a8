"""One policy learns in every seat of a race, through SuperSuit and SB3: `[STEPS [RACES [RUN]]]`"""

import sys

import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecNormalize

import railgrind


def main(steps: int = 1_000_000, episodes: int = 40, run: int = 0) -> None:
    seed = 1_000_000 * run  # race i gets seed + i, so runs with nearby seeds would share levels
    set_random_seed(seed)
    # SuperSuit's vector env wants every racer to stay until the last has ended.
    race = supersuit.black_death_v3(railgrind.parallel_env(racers=4))
    seats = supersuit.pettingzoo_env_to_vec_env_v1(race)
    envs = supersuit.concat_vec_envs_v1(seats, 8, base_class="stable_baselines3")
    envs.venv.reset(seed=seed)  # SuperSuit's wrapper cannot pass on a seed of SB3's
    model = PPO("MlpPolicy", VecNormalize(envs), 1e-3, n_steps=64, batch_size=512, n_epochs=4)
    model.learn(steps)

    score = railgrind.evaluate(model, "railgrind/Race-v0", episodes, opponent=model)
    print(f"Against itself: {score.success_rate:.0%} finished, return {score.mean_return:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
