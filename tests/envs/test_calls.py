"""The compiled loops over PyBullet calls do what Python's would, and leak nothing."""

import sys

import numpy as np
import pybullet
import pytest

from railgrind.envs.sim.calls import Calls
from railgrind.envs.sim.world import World


@pytest.fixture
def world():
    world = World(3)
    yield world
    world.close()


def step_often(world):
    for tick in range(1000):
        world.step(np.full((3, 6), tick / 100))


def test_reports_are_what_pybullet_says(world):
    velocities = np.arange(18.0).reshape(3, 6) / 10
    world.step(velocities)
    for body, report in zip(world.bodies, world.reports, strict=True):
        pose = pybullet.getBasePositionAndOrientation(body, world.client)
        motion = pybullet.getBaseVelocity(body, world.client)
        assert report.tolist() == [number for part in pose + motion for number in part]
    assert world.reports[:, 7:] == pytest.approx(velocities - (0, 0, 9.8 / 60, 0, 0, 0))


def test_no_object_is_left_behind(world):
    step_often(world)
    before = sys.getallocatedblocks()
    step_often(world)
    assert sys.getallocatedblocks() < before + 100


def test_a_failed_call_raises_pybullets_own_error(world):
    with pytest.raises(pybullet.error, match="getBaseVelocity failed"):
        Calls([(0, world.client), (99, world.client)]).get(
            pybullet.getBaseVelocity, np.zeros((2, 6)), 0
        )
    world.close()
    with pytest.raises(pybullet.error, match="Not connected"):
        world.step(np.zeros((3, 6)))
