"""Playing given courses side by side, which costs far less than one at a time."""

import gymnasium as gym
import numpy as np

import railgrind

_KEYS = ("is_success", "time", "wall_hits", "grind_time", "episode_violations")


def on_each(env_id, courses, policy, played_with=None, **keywords):
    """The last `info` of an episode on each course, under the server's rules, as arrays."""
    # With a course of its own, an env that ends early generates none for its next episode.
    envs = gym.make_vec(env_id, len(courses), course=courses[0], **keywords)
    envs, ended = railgrind.VectorServerValidation(envs), {}
    observations, _ = envs.reset(seed=0, options={"course": list(courses), "config": played_with})
    while len(ended) < len(courses):
        observations, _, terminated, truncated, infos = envs.step(policy(observations))
        for index in np.flatnonzero(terminated | truncated):
            ended.setdefault(index, {key: infos[key][index] for key in _KEYS})
    envs.close()
    return {key: np.array([ended[i][key] for i in range(len(courses))]) for key in _KEYS}
