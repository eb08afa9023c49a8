"""Rails that carry the body beneath them."""

import math

import numpy as np
import pytest
from rig import JUMP, NO_INPUT, bullet, events_of, run, run_until, sandbox, started, stick


def zipline(*points, **options):
    return {"ground": False, "rails": [{"points": points, "hang": True, **options}]}


@pytest.mark.parametrize(
    ("physics", "depth"),
    [({}, 1.0), ({"gravity": 54.9, "tick_rate": 120, "radius": 0.25}, 2.5)],
)
def test_the_body_hangs_upright_and_reaches_the_terminal_speed(physics, depth):
    grind = {"hang_depth": depth, "slope_friction": 2.0}
    env = started(sandbox(zipline((0, 0, 100), (240, 0, 0)), physics=physics, grind=grind))
    readings = run(env, NO_INPUT, 8 * env.config.physics.tick_rate, bullet)
    positions = np.array([now.position for now in readings])
    assert positions[:, 2] == pytest.approx(100 - positions[:, 0] * 100 / 240 - depth, abs=1e-6)
    assert readings[-1].up == pytest.approx((0, 0, 1), abs=1e-6)
    assert np.linalg.norm(readings[-1].velocity) == pytest.approx(6 + 9.8 * 5 / 13 / 2)


@pytest.mark.parametrize(("height", "catches"), [(0.0, False), (1.5, True), (3.5, False)])
def test_capture_is_tested_above_the_head(height, catches):
    course = zipline((10, 0, height), (40, 0, height)) | {"ground": True}
    env = started(sandbox(course), position=(0, 0, 0.5))
    assert ("enter" in events_of(run(env, stick(), 180))) == catches


def test_jump_only_lets_go():
    env = started(sandbox(zipline((0, 0, 9), (90, 0, 9), search_radius=2)))
    run(env, NO_INPUT, 30)
    readings = run(env, JUMP, 60)
    assert events_of(readings) == ["exit"]
    assert {now.state for now in readings} == {"fall"}
    assert readings[0].velocity == pytest.approx((6, 0, -9.8 / 60))


def test_the_end_is_left_along_the_cable():
    env = started(sandbox(zipline((0, 0, 20), (16, 0, 8))))
    *_, riding, left = run_until(env, NO_INPUT, lambda now: "exit" in now.events)
    vx, _, vz = left.velocity
    assert math.hypot(vx, vz + 9.8 / 60) == pytest.approx(riding.speed, abs=0.1)
    assert (vz + 9.8 / 60) / vx == pytest.approx(-0.75)
