"""Asking one env of a vector env, against Gymnasium's and SB3's own vector envs."""

import os
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from rig import CORNERING, FULL_THROTTLE, RAIL_GRIND

import railgrind
from railgrind.common.errors import WorkerError

NAMES = (
    "observation_space",
    "action_space",
    "render_mode",
    "config",
    "course",
    "observation_names",
)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.usefixtures("spare_workers")
def test_call_and_get_attr_answer_as_a_sync_vector_env_does(workers):
    keywords = {"render_mode": "rgb_array", "randomize": {"jump.speed": (1, 5)}}
    theirs = gym.make_vec(RAIL_GRIND, 2, "sync", **keywords)
    ours = railgrind.VectorServerValidation(
        gym.make_vec(RAIL_GRIND, 2, workers=workers, **keywords)
    )
    with closing(ours), closing(theirs):
        for envs in (ours, theirs):
            envs.reset(seed=0)
            envs.set_attr("tag", ["a", "b"])
        for name in (*NAMES, "telemetry", "tag"):
            assert ours.get_attr(name) == theirs.get_attr(name)
        assert np.array_equal(ours.call("render"), theirs.call("render"))


def test_what_one_env_cannot_do_raises():
    envs = gym.make_vec(CORNERING, 2)
    for name in ("step", "client_id", "absent"):
        with pytest.raises(AttributeError, match=name):
            envs.call(name)
    for name in ("config", "latency", "render_mode"):
        with pytest.raises(AttributeError, match=f"{name} cannot be set"):
            envs.set_attr(name, None)
    with pytest.raises(ValueError, match="3 values"):
        envs.set_attr("tag", [1, 2, 3])


def test_the_sb3_env_answers_as_a_dummy_vec_env_does():
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.monitor import Monitor

    keywords = {"render_mode": "rgb_array", "action_repeat": 60}
    ours = railgrind.make_sb3_vec_env(RAIL_GRIND, 2, seed=0, **keywords)
    theirs = make_vec_env(
        RAIL_GRIND, 2, 0, env_kwargs=keywords, wrapper_class=railgrind.ServerValidation
    )
    for venv in (ours, theirs):
        venv.reset()
        venv.set_attr("tag", 1)
        venv.set_attr("tag", 2, indices=1)
    for name in (*NAMES, "tag"):
        assert ours.get_attr(name) == theirs.get_attr(name)
    assert ours.env_method("get_wrapper_attr", "tag", indices=[1]) == [2]
    assert np.array_equal(
        ours.env_method("render", indices=1), theirs.env_method("render", indices=1)
    )
    for wrapper in (Monitor, railgrind.ServerValidation, gym.wrappers.ClipAction):
        assert ours.env_is_wrapped(wrapper) == theirs.env_is_wrapped(wrapper)
    assert (ours.has_attr("config"), ours.has_attr("action_masks")) == (True, False)
    levels = set()
    for _ in range(12):
        for got, wanted in zip(ours.reset_infos, theirs.reset_infos, strict=True):
            assert got.keys() == wanted.keys()
            assert all(np.array_equal(got[key], wanted[key]) for key in got)
            levels.add(got["level"])
        infos = [venv.step(np.array([FULL_THROTTLE] * 2))[3] for venv in (ours, theirs)]
        assert data_equivalence(*([(i["cost"], i["level"]) for i in each] for each in infos))
    assert len(levels) > 2
    unserved = railgrind.make_sb3_vec_env(RAIL_GRIND, 1, rules=None)
    assert unserved.env_is_wrapped(railgrind.ServerValidation) == [False]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_cannot_use_its_parents_workers():
    with closing(gym.make_vec(CORNERING, 2, workers=2)) as envs:
        envs.reset(seed=0)
        if (child := os.fork()) == 0:
            refusals = 0
            try:
                for use in (
                    lambda: envs.step([FULL_THROTTLE] * 2),
                    envs.reset,
                    lambda: envs.call("telemetry"),
                ):
                    with pytest.raises(WorkerError, match="fork"):
                        use()
                    refusals += 1
                envs.close()
            finally:
                os._exit(refusals)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
        assert envs.step([FULL_THROTTLE] * 2)[4]["time"] == pytest.approx([1 / 15] * 2)
