"""How the avatar and the chase camera follow a body."""

from contextlib import closing
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pybullet
import pytest

import railgrind
from railgrind import scripted_policy
from railgrind.agents.evaluation.episodes import EpisodeSet
from railgrind.agents.evaluation.recording import record_lap
from railgrind.viewer.avatar.figure import dinosaur
from railgrind.viewer.racers import Avatar
from railgrind.viewer.scene.cameras import Camera
from railgrind.viewer.scene.scale import Space
from railgrind.viewer.scene.stage import Stage
from railgrind.viewer.shots import Follower, Reel

CONFIG = railgrind.Config()
RAIL = railgrind.Course(rails=[[(0, 0, 0.3), (90, 0, 0.3)]])


@pytest.fixture(scope="module")
def place_of():
    """Where a link of the posed dinosaur is, from the body's centre and in the body's frame."""
    client = pybullet.connect(pybullet.DIRECT)
    avatar = Avatar(Stage(client), dinosaur())
    count = pybullet.getNumJoints(avatar.body, client)
    links = {pybullet.getJointInfo(avatar.body, k, client)[12].decode(): k for k in range(count)}

    def find(link, shot):
        avatar.pose(shot._replace(orientation=(0, 0, 0, 1)), Space(shot.position, shot.size))
        state = pybullet.getLinkState(avatar.body, links[link], 0, 1, client)
        return np.array(state[4])

    yield find
    pybullet.disconnect(client)


def drive(action, seconds=2, **keywords):
    with closing(gym.make("railgrind/Sandbox-v0", **keywords)) as env:
        env.reset()
        moments = [env.unwrapped.telemetry()]
        for _ in range(round(seconds * env.metadata["render_fps"])):
            env.step(np.array(action, np.float32))
            moments.append(env.unwrapped.telemetry())
        return Reel(env.unwrapped.course, moments, CONFIG).shots


def test_the_dinosaur_rolls_about_its_feet_by_the_tilt(place_of):
    shot = drive([-1, 1, -1])[-1]
    assert shot.tilt > 0.3
    for link in ("torso", "head"):
        _, left, up = place_of(link, shot) - (0, 0, -0.5)
        assert np.arctan2(-left, up) == pytest.approx(shot.tilt, abs=1e-4)


def test_the_legs_move_more_and_faster_with_speed(place_of):
    def strides(throttle):
        shots = drive([0, throttle, -1], 4, action_repeat=2)[60:]
        lead = [place_of("left_shoe", s)[0] - place_of("right_shoe", s)[0] for s in shots]
        return np.ptp(lead), np.count_nonzero(np.diff(np.sign(lead)))

    still, slow, fast = map(strides, (-1, -0.8, 1))
    assert still == (0, 0)
    assert 0 < slow[0] < fast[0]
    assert 0 < slow[1] < fast[1]


def test_each_level_on_a_rail_is_a_lower_crouch(place_of):
    shots = [drive([0, throttle, -1], course=RAIL)[-1] for throttle in (-1, 0, 1)]
    assert {shot.readout.state for shot in shots} == {"grind"}
    assert np.diff([place_of("head", shot)[2] for shot in shots]).max() < -0.1
    assert np.ptp([place_of("left_shoe", shot)[2] for shot in shots]) < 1e-3


def test_the_dinosaur_leans_on_a_rail(place_of):
    left, right = (drive([steer, 0, -1], course=RAIL)[-1] for steer in (1, -1))
    assert place_of("head", left)[1] > place_of("head", right)[1] + 0.5


def test_the_hud_reports_a_gentle_turn_and_the_cap():
    readout = drive([0.25, 0, -1], 3)[-1].readout
    cap = 4 / (1 + 0.286 * readout.speed)
    assert readout.turn_cap == pytest.approx(cap, rel=1e-3)
    assert readout.turn_rate == pytest.approx(cap / 4, rel=1e-3)


def test_the_chase_camera_is_smooth_through_a_loop():
    env_id = "railgrind/RailGrind-v0"
    episodes = EpisodeSet(env_id, {"course": ["coaster"]}, "strict", 1)
    lap = record_lap(episodes, scripted_policy(env_id), 0)
    ups = [pybullet.getMatrixFromQuaternion(now.orientation)[8] for now in lap.moments]
    assert min(ups) < -0.95
    reel = lap.reel()
    views = [reel.at(time).view(Camera.CHASE) for time in np.arange(0, lap.time, 1 / 60)]
    turns = np.linalg.norm(np.diff([view.axes[2] for view in views], axis=0), axis=1)
    assert turns.max() * 60 < 2.5  # rad/s
    moves = np.linalg.norm(np.diff([view.eye for view in views], axis=0), axis=1)
    assert moves.max() * 60 < 30  # m/s


def test_the_camera_eases_by_simulated_time_not_by_frames():
    with closing(gym.make("railgrind/Sandbox-v0")) as env:
        env.reset()
        start = env.unwrapped.telemetry()
    turned = replace(start, orientation=pybullet.getQuaternionFromEuler((0, 0, 1.0)))

    def yaw_after(frames):
        follower = Follower(RAIL)
        follower.shoot(start, CONFIG)
        times = np.linspace(0, 0.4, frames + 1)[1:]
        shots = [follower.shoot(replace(turned, time=time), CONFIG) for time in times]
        return shots[-1].view(Camera.CHASE).yaw

    assert 0.3 < yaw_after(2) < 0.9
    assert yaw_after(24) == pytest.approx(yaw_after(2))
