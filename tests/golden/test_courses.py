"""A released id keeps its generated courses, and what a fixed script of actions does on them.

If a change fails these, it needs a new id. The tolerance allows for other CPUs' rounding.
"""

import gymnasium as gym
import numpy as np
import pytest
from rig import (
    CORNERING,
    ENV_IDS,
    GRIND_RACE,
    HILL_RACE,
    PARKOUR,
    RACE,
    RAIL_GRIND,
    RAIL_MAZE,
    SANDBOX,
    TASKS,
)

# A checksum of the courses of seeds 0 to 4, in the train split and in the test split.
COURSES = {
    CORNERING: (-12.6642, -205.1272),
    RAIL_GRIND: (-357.5112, 32.5511),
    GRIND_RACE: (103.1657, -86.417),
    HILL_RACE: (-396.868, -99.0372),
    RACE: (103.1657, -86.417),
    PARKOUR: (-60.5505, -132.5748),
    RAIL_MAZE: (-1732.4715, -2655.082),
}
# Where a fixed script of actions ends (x, y, z), its return, and a checksum of its observations.
ROLLOUTS = {
    CORNERING: (0.2446, 54.0755, 0.5183, -13.4767, 1.5662),
    RAIL_GRIND: (70.2455, 9.8462, -7.0471, -5.3173, -2.7381),
    GRIND_RACE: (-38.5063, 14.1826, 0.5, -10.0085, 42.222),
    HILL_RACE: (38.5017, -33.3257, -0.1883, 0.417, 1.8488),
    RAIL_MAZE: (65.2264, -21.0704, -33.7373, -9.0963, 6.1681),
    RACE: (-38.0706, 14.4311, 0.3518, -11.0854, 0.5126),
    PARKOUR: (73.1632, -64.116, -6.7541, -9.3731, -1.7865),
    SANDBOX: (32.265, 34.7904, 0.5183, 0.0, -5.1423),
}


def checksum(arrays):
    """A sum with uneven weights, so that order counts too."""
    values = np.concatenate([np.ravel(array) for array in arrays], dtype=np.float64)
    return values @ np.sin(np.arange(1, len(values) + 1))


def course_checksum(env_id, split):
    env, numbers = gym.make(env_id, split=split).unwrapped, []
    for seed in range(5):
        env.reset(seed=seed)
        course = env.course
        numbers += [*course.start_pose(), *(rail.points for rail in course.rails)]
        numbers += [(*box.position, *box.size) for box in course.platforms]
        if circuit := course.circuit:
            numbers += [circuit.points, circuit.left_widths, circuit.right_widths]
    return checksum(numbers)


def scripted_rollout(env_id):
    """Weaves and jumps from the start, then again from the first rail if there is one."""
    env = gym.make(env_id).unwrapped
    observations, total, states, hits = [env.reset(seed=0)[0]], 0.0, set(), 0
    starts, jump_at = [{}], {RAIL_MAZE: 14, PARKOUR: 4}.get(env_id, 30)  # before an edge comes
    for rail in env.course.rails[:1]:
        (x, y, z), (dx, dy, _) = rail.curve.positions[0], rail.curve.tangents[0]
        starts.append({"position": (x, y, z + 0.5), "yaw": np.arctan2(dy, dx)})
    for options in starts:
        env.reset(seed=0, options=options)
        for step in range(90):
            action = (0.7 * np.cos(step / 9), np.cos(step / 40), step % 45 == jump_at)
            observation, reward, terminated, _, info = env.step(action)
            observations.append(observation)
            total += reward
            states.add(env.telemetry().state)
            if terminated:
                break
        hits += info["wall_hits"]
    assert states >= {"locomotion", "jump", "fall"}
    assert ("grind" in states, hits > 0) == (len(starts) > 1, env.course.circuit is not None)
    return (*env.telemetry().position, total, checksum(observations))


@pytest.mark.parametrize("env_id", TASKS)
def test_generated_courses_are_as_released(env_id):
    found = [course_checksum(env_id, split) for split in ("train", "test")]
    assert found == pytest.approx(COURSES[env_id], abs=1e-3)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_a_rollout_is_as_released(env_id):
    assert scripted_rollout(env_id) == pytest.approx(ROLLOUTS[env_id], abs=1e-3)
