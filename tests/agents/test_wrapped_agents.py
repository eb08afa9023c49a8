"""Scoring an agent that has wrappers or observations of its own, and summing up runs."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from rig import CORNERING, RAIL_GRIND, variant

import railgrind

DRIVER = railgrind.scripted_policy(RAIL_GRIND)


@pytest.fixture(scope="module")
def plain():
    return railgrind.evaluate(DRIVER, RAIL_GRIND, 2)


def test_wrappers_change_what_an_agent_sees_and_does_but_not_its_score(plain):
    chain = [
        lambda env: wrappers.TransformReward(env, lambda reward: 100 * reward),
        lambda env: wrappers.FrameStackObservation(env, 3),
        lambda envs: wrappers.vector.TransformAction(envs, np.negative),
    ]
    score = railgrind.evaluate(lambda seen: -DRIVER(seen[:, -1]), RAIL_GRIND, 2, wrappers=chain)
    assert score.score == plain.score > 0.8
    assert score.mean_return == pytest.approx(plain.mean_return)


def test_an_episode_that_a_wrapper_ends_is_not_finished():
    class Boasting(gym.Wrapper):
        def step(self, action):
            seen, reward, _, _, info = self.env.step(action)
            return seen, reward, info["time"] > 3, False, info | {"is_success": True}

    score = railgrind.evaluate(DRIVER, RAIL_GRIND, 2, wrappers=[Boasting])
    assert (score.score, score.success_rate) == (0, 0)
    assert 0 < score.mean_completion < 0.3
    assert sum(score.obstacles.values()) == 2


def test_a_saved_policy_must_fit_behind_wrappers_too():
    turned = variant(CORNERING, observations=railgrind.get_task(CORNERING).observations[::-1])
    with pytest.raises(ValueError, match="observations differ"):
        railgrind.evaluate(railgrind.load_policy(CORNERING), turned, 1, wrappers=[gym.Wrapper])


def test_a_task_that_only_sees_and_pays_otherwise_has_the_protocols_score(plain):
    tilt = railgrind.Observation("tilt", lambda s: s.tilt)
    seeing = variant(RAIL_GRIND, tilt, railgrind.Reward("speed", lambda s: s.speed))
    assert railgrind.evaluate(lambda seen: DRIVER(seen[:, :-1]), seeing, 2).score == plain.score
    eased = variant(RAIL_GRIND, railgrind.Ending("far", lambda s: s.progress > 9, "success"))
    assert railgrind.evaluate(DRIVER, eased, 2).score is None
    quick = variant(RAIL_GRIND, config={"gait": {"acceleration": 30}})
    assert railgrind.evaluate(DRIVER, quick, 2).score is None


def test_aggregate_takes_only_whole_evaluations_and_counts_a_copy_once(plain):
    with pytest.raises(ValueError, match="not of the protocol's 200 test episodes"):
        railgrind.aggregate([plain])
    whole = railgrind.evaluate(railgrind.load_policy(RAIL_GRIND), RAIL_GRIND)
    summed = railgrind.aggregate([whole, whole])
    assert (summed.runs, summed.interval, summed.tasks[RAIL_GRIND].mean) == (1, None, whole.score)
    both = railgrind.aggregate({RAIL_GRIND: [whole], CORNERING: [0.5]})
    assert both.mean == pytest.approx((whole.score + 0.5) / 2)


@pytest.mark.parametrize("scores", [[], {}, {"a": []}, [np.nan], ["0.5"], 0.5])
def test_aggregate_refuses_what_is_no_scores(scores):
    with pytest.raises(ValueError, match=r"^aggregate"):
        railgrind.aggregate(scores)
