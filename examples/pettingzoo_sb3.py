"""One policy learns in every seat of a PettingZoo race, through SuperSuit and SB3: `[STEPS]`"""

import sys

import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import railgrind


def main(steps: int = 1_000_000, episodes: int = 40) -> None:
    # SuperSuit's vector env wants every racer to stay until the last has ended.
    race = supersuit.black_death_v3(railgrind.parallel_env(racers=4))
    seats = supersuit.pettingzoo_env_to_vec_env_v1(race)
    envs = VecNormalize(supersuit.concat_vec_envs_v1(seats, 8, base_class="stable_baselines3"))
    model = PPO("MlpPolicy", envs, 1e-3, n_steps=64, batch_size=512, n_epochs=4)
    model.learn(steps)

    score = railgrind.evaluate(model, "railgrind/Race-v0", episodes, opponent=model)
    print(f"Against itself: {score.success_rate:.0%} finished, return {score.mean_return:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
