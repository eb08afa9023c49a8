"""A released id keeps its dynamics, observations and rewards. A change needs a new id."""

import numpy as np
import pytest
from golden.traces import SCENARIOS, play, recorded

import railgrind

DEFAULTS = railgrind.Config().model_dump()
OTHER_CHOICES = {"model": "banking", "curve_look_ahead_metres": 1.0, "air_acceleration": 0.1}


def differences(name, config=None):
    """The parts of a trace that a replay does not match. The tolerance is for other CPUs."""
    trace = recorded(name)
    replay = play(name, trace["actions"], config)

    def same(new, old):
        if new.shape != old.shape or old.dtype.kind != "f":
            return np.array_equal(new, old)
        return np.allclose(new, old, rtol=1e-5, atol=1e-4)

    return [part for part in trace if not same(replay[part], trace[part])]


def nudged_defaults():
    """Each setting, moved by 1% or to another choice."""
    for table, settings in DEFAULTS.items():
        for key, value in settings.items():
            if isinstance(value, tuple):
                others = [np.where(np.arange(len(value)) == k, 1.01, 1) * value for k in range(3)]
            elif isinstance(value, bool):
                others = [not value]
            elif isinstance(value, int):
                others = [value % 3 + 1 if key.endswith("_index") else value + 1]
            else:
                others = [OTHER_CHOICES.get(key) or value * 1.01]
            for other in others:
                other = other.tolist() if isinstance(other, np.ndarray) else other
                yield pytest.param({table: {key: other}}, id=f"{table}.{key}={other}")


@pytest.mark.parametrize("name", SCENARIOS)
def test_an_episode_is_as_released(name):
    assert differences(name) == []


def test_the_traces_hold_every_ending():
    outcomes = {str(recorded(name)["outcome"]) for name in SCENARIOS}
    assert outcomes == {"finished", "off_course", "fell", "kicked", "time_limit", "None"}


@pytest.mark.parametrize("config", list(nudged_defaults()))
def test_a_change_to_any_default_fails_a_trace(config):
    assert any(differences(name, config) for name in SCENARIOS)
