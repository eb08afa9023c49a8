"""What must hold on any ground, tried by random players on seeded random terrain."""

import gymnasium as gym
import numpy as np
import pytest
from oracles.terrain import hills, rubble
from rig import SANDBOX

import railgrind
from railgrind.courses.course import ground_of
from railgrind.courses.ground import clearances, heights_below

PLAYERS, TICKS = 8, 700
TERRAINS = {"hills": hills, "crags": lambda rng: hills(rng, 1.5, 600), "rubble": rubble}
SETTINGS = {
    "default": {},
    "large": {"physics": {"radius": 1.5, "gravity": 25, "tick_rate": 120}},
    "small": {"physics": {"radius": 0.1, "tick_rate": 20}},
    "fast": {"gait": {"run_speed": 60, "sprint_speed": 100, "acceleration": 300}},
}


@pytest.fixture(scope="module", params=[(t, s) for t in TERRAINS for s in SETTINGS], ids="-".join)
def played(request):
    """The ground, the settings, and each field of the telemetry by tick and player."""
    terrain, settings = request.param
    rng = np.random.default_rng(len(terrain + settings))
    course, config = railgrind.Course(**TERRAINS[terrain](rng)), SETTINGS[settings]
    envs = railgrind.VectorServerValidation(
        gym.make_vec(
            SANDBOX, PLAYERS, course=course, controls="stick", action_repeat=1, config=config
        )
    )
    envs.reset(seed=0)
    readings = []
    for tick in range(TICKS):
        if tick % 35 == 0:
            actions = rng.uniform(-1.5, 1.5, (PLAYERS, 4)) * (rng.random((PLAYERS, 1)) < 0.9)
        actions[:, 3] = rng.random(PLAYERS) < 0.02
        envs.step(actions)
        readings.append([envs.unwrapped.telemetry(player) for player in range(PLAYERS)])
    envs.close()
    fields = {
        name: np.array([[getattr(now, name) for now in row] for row in readings])
        for name in ("position", "velocity", "state", "speed")
    }
    fields["corrections"] = sum(len(now.corrections) for row in readings for now in row)
    return ground_of(course), railgrind.Config(**config), fields


def test_no_body_gets_into_or_under_the_ground(played):
    ground, config, fields = played
    centres = fields["position"].reshape(-1, 3)
    assert np.isfinite([fields["position"], fields["velocity"]]).all()
    assert clearances(ground, centres, config.physics.radius)[0].min() > 0
    assert np.isfinite(heights_below(ground, centres)).all()
    assert np.abs(centres[:, :2]).max() < (30 if ground.has_floor else 38)


def test_no_body_hangs_in_the_air(played):
    _, _, fields = played
    is_still = np.linalg.norm(np.diff(fields["position"], axis=0), axis=-1) < 1e-4
    is_stuck = is_still & np.isin(fields["state"][1:], ["fall", "jump"])
    assert not np.lib.stride_tricks.sliding_window_view(is_stuck, 20, axis=0).all(axis=-1).any()


def test_a_flight_gains_no_energy(played):
    """A contact or a ledge may lift the body, but only once, and neither adds to its speed."""
    _, config, fields = played
    physics, velocity = config.physics, fields["velocity"]
    energy = physics.gravity * fields["position"][..., 2] + np.vecdot(velocity, velocity) / 2
    is_flying = np.isin(fields["state"], ["fall", "jump"])
    assert is_flying.mean() > 0.1
    falling = np.linalg.norm(velocity[:-1] - (0, 0, physics.gravity * physics.dt), axis=-1)
    gained = np.linalg.norm(velocity[1:], axis=-1) - np.maximum(
        falling, np.linalg.norm(velocity[:-1], axis=-1)
    )
    assert gained[is_flying[:-1] & is_flying[1:]].max() < 1e-3
    least, lift = energy[0], physics.gravity * (physics.radius + config.ground.step_height)
    for tick in range(1, TICKS):
        goes_on = is_flying[tick - 1] & is_flying[tick]
        assert (energy[tick] - least)[goes_on].max(initial=0) < lift
        least = np.where(goes_on, np.minimum(least, energy[tick]), energy[tick])


def test_running_gains_speed_only_as_the_gait_allows(played):
    _, config, fields = played
    is_running, speed = fields["state"] == "locomotion", fields["speed"]
    most = speed[:-1] + config.gait.acceleration * config.physics.dt
    most = np.minimum(most, np.maximum(speed[:-1], config.gait.top_speed))
    assert is_running.mean() > 0.05
    assert (speed[1:] - most)[:-1][is_running[1:-1] & is_running[2:]].max() < 1e-3


def test_no_honest_player_is_corrected(played):
    assert played[2]["corrections"] == 0
