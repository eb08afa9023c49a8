"""Both tilt models. Positive is to the right."""

import math

import numpy as np
import pytest
from rig import DT, NO_INPUT, bullet, ring, run, sandbox, started, stick

CAP = 4 / (1 + 0.286 * 11.76)  # rad/s at a run


def circling(angle, magnitude=1.0, **tilt):
    env = started(sandbox(tilt=tilt, turning={"brake_sensitivity": 0}), speed=11.76)
    return env, run(env, lambda env: stick(env.telemetry().yaw + angle, magnitude), 40)


@pytest.mark.parametrize(
    ("angle", "magnitude", "tilt", "target"),
    [
        (1.0, 1, {}, -0.4 * CAP),
        (-1.0, 1, {"sensitivity": 0.1, "smoothing": 2}, 0.1 * CAP),
        (-1.0, 1, {"sensitivity": 3, "max_deg": 10}, math.radians(10)),
        (1.0, 1, {"smoothing": 500}, -0.4 * CAP),
        (-math.pi / 2, 1, {"model": "banking"}, math.radians(25)),
        (math.pi / 6, 0.8, {"model": "banking", "max_deg": 40}, -0.4 * math.radians(40)),
        (math.pi, 1, {"model": "banking"}, 0),
    ],
)
def test_tilt_follows_its_models_target(angle, magnitude, tilt, target):
    _, path = circling(angle, magnitude, **tilt)
    kept = 1 - min(tilt.get("smoothing", 6) * DT, 1)
    assert [reading.tilt for reading in path] == pytest.approx(
        target * (1 - kept ** np.arange(1, 41))
    )


def test_tilt_never_changes_the_motion():
    upright, _ = circling(1.0, max_deg=0)
    for model in ("turn_rate", "banking"):
        tilted, path = circling(1.0, model=model, max_deg=80)
        assert path[-1].tilt < -0.3
        assert np.array_equal(bullet(tilted), bullet(upright))
        assert bullet(tilted).up == pytest.approx([0, 0, 1])


@pytest.mark.parametrize("model", ["turn_rate", "banking"])
def test_on_a_rail_tilt_follows_the_lean(model):
    rail = {"points": ring(10, 3, clockwise=True), "closed": True}
    env = started(sandbox({"rails": [rail]}, action_repeat=120, tilt={"model": model}))
    assert run(env, NO_INPUT, 1)[0].tilt == pytest.approx(0.6 * math.radians(25), abs=1e-3)
