"""Every feature of the built-in park can be ridden with the default settings."""

import math
from itertools import groupby

import numpy as np
import pytest
from rig import sandbox, started, stick

from railgrind import Course
from railgrind.courses.mesh import area_vectors

PARK = Course.load("skate-park")
HALF_LAP = [(118, 0), (157, 25), (126, 50), (77, 50), (-45, 50)]


def ride(waypoints, jumps=lambda now: False):
    """The telemetry at each step of a run from the start through the waypoints."""
    readings = []
    with started(sandbox(PARK.model_dump(), action_repeat=2)) as env:
        for x, y in waypoints:
            while math.dist((now := env.telemetry()).position[:2], (x, y)) > 3:
                assert now.time < 40
                readings.append(now)
                heading = math.atan2(y - now.position[1], x - now.position[0])
                env.step(stick(heading - now.camera_yaw, jump=jumps(now)))
    return readings


def test_the_middle_line_runs_over_the_kicker_the_funbox_and_the_stairs_without_a_stop():
    readings = ride(HALF_LAP[:1])
    xs, _, zs = np.transpose([now.position for now in readings])
    assert np.interp([52, 88], xs, zs) == pytest.approx([1.7, 2], abs=0.01)
    assert zs[xs < 40].max() > 2.5
    assert min(now.speed for now in readings if now.time > 2) > 11


def test_the_side_line_takes_every_rail_and_drops_from_the_zipline_into_the_bowl():
    readings = ride(
        [(20, 0), (45, 3), (60, 3), (100, 3), *HALF_LAP[:-1], (10, 50)],
        jumps=lambda now: now.rail == 3 and now.position[0] < 38,
    )
    assert [rail for rail, _ in groupby(now.rail for now in readings) if rail is not None] == [
        0,
        1,
        2,
        3,
    ]
    assert readings[-1].state == "locomotion"
    assert readings[-1].position[2] == pytest.approx(0.5, abs=0.01)


def test_the_bowl_is_nowhere_a_wall():
    areas = area_vectors(PARK.meshes[0].triangles)
    assert np.degrees(np.arccos(np.abs(areas[:, 2]) / np.linalg.norm(areas, axis=1))).max() < 40
