"""What the server does to one command, read back from Bullet and set against closed forms."""

import math

import gymnasium as gym
import numpy as np
import pybullet
import pytest

import railgrind

DT = 1 / 60
RAW_SCALE = np.array([25.0, 10.0, 10.0, 4.0])
LEVEL_RAIL = railgrind.Course(rails=[[(0, 0, 3), (200, 0, 3)]])


class Rig:
    """A raw client that sends commands in m/s and rad/s, one tick at a time."""

    def __init__(self, rules, config=None, **options):
        env = gym.make("railgrind/Sandbox-v0", controls="raw", action_repeat=1, config=config)
        self.env = railgrind.ServerValidation(env, rules)
        self.env.reset(seed=0, options=options)

    def send(self, forward, left=0.0, up=0.0, turn=0.0, *, armed=True):
        env, core = self.env if armed else self.env.env, self.env.unwrapped
        info = env.step(np.array([forward, left, up, turn]) / RAW_SCALE)[4]
        self.velocity, spin = pybullet.getBaseVelocity(core.body_id, core.client_id)
        self.speed, self.turn_rate = math.hypot(*self.velocity[:2]), spin[2]
        if armed:
            keys = ("violation_reasons", "violation_observed", "violation_limits")
            return tuple(info[key][0] for key in keys)
        return None


@pytest.mark.parametrize(("base", "decay"), [(4.0, 0.286), (2.5, 0.1), (3.0, 0.0)])
def test_turn_rule_follows_its_closed_form(base, decay):
    rig = Rig("turn", {"turning": {"base_rate": base, "speed_decay": decay}})
    corrected = 0
    for asked in (0.5, 6.0, 15.0, 24.0):
        for rate in (0.05, 0.11, -0.6, 1.7, -2.9, 3.9):
            if decay:
                limit = max(0.0, (base / abs(rate) - 1) / decay)
            else:
                limit = math.inf if abs(rate) <= base else 0.0
            reason, observed, cap = rig.send(asked, turn=rate)
            assert rig.speed == pytest.approx(min(asked, limit), abs=1e-9)
            assert rig.turn_rate == pytest.approx(rate)
            assert reason == ("turn" if asked > limit else "")
            if reason:
                corrected += 1
                assert (observed, cap) == pytest.approx((abs(rate), base / (1 + decay * asked)))
    assert corrected >= 4


def test_turn_rule_ignores_a_rate_of_up_to_a_tenth():
    rig = Rig("turn", {"turning": {"base_rate": 0.2, "speed_decay": 1.0}})
    assert rig.send(20.0, turn=0.1)[0] == ""
    assert rig.send(20.0, turn=0.101)[0] == "turn"


def test_turn_rule_leaves_its_known_holes_open():
    rig = Rig("turn", {"turning": {"base_rate": 2}})
    assert [rig.send(25.0)[0], rig.send(0.0, turn=4.0)[0], rig.send(0.0, left=10.0)[0]] == [""] * 3
    assert rig.speed == pytest.approx(10.0)


@pytest.mark.parametrize(
    ("speed", "command", "finding", "speed_after"),
    [
        (5.0, (5.1,), ("", 0, 0), 5.1),
        (5.0, (9.0,), ("acceleration", 9.0, 5 + 7 * DT), 5 + 7 * DT),
        (5.0, (0.0,), ("braking", 0.0, 5 - 7 * DT), 5 - 7 * DT),
        (15.4, (15.5,), ("speed", 15.5, 15.4), 15.4),
        (18.0, (18.0,), ("speed", 18.0, 18 - 7 * DT), 18 - 7 * DT),
        (18.0, (18 - 7 * DT,), ("", 0, 0), 18 - 7 * DT),
        (5.0, (3.0, 4.0), ("direction", math.atan2(4, 3), 0), 5.0),
        (5.0, (-5.0,), ("direction", math.pi, 0), 5.0),
        (5.0, (5.0, 0, 2.0), ("vertical", 2.0, 0), 5.0),
        (5.0, (5.0, 0, 5.0), ("", 0, 0), 5.0),
        (5.0, (5.0, 0, 9.0), ("vertical", 9.0, 5.0), 5.0),
        (5.0, (5.1, 0, 5.0), ("acceleration", 5.1, 5.0), 5.0),
    ],
)
def test_strict_on_the_ground(speed, command, finding, speed_after):
    rig = Rig("strict", speed=speed)
    assert rig.send(*command) == pytest.approx(finding, abs=1e-9)
    assert rig.velocity[:2] == pytest.approx((speed_after, 0.0), abs=1e-9)


def test_too_tight_a_turn_is_no_free_brake():
    rig = Rig("strict", speed=15.0)
    for tick in range(150):
        was = max(15.0 - 7 * DT * tick, (4 / 2.5 - 1) / 0.286)
        rig.send(was, turn=2.5)
        assert rig.speed == pytest.approx(max(was - 7 * DT, (4 / 2.5 - 1) / 0.286))
        assert rig.turn_rate == pytest.approx(4 / (1 + 0.286 * was))


def test_in_the_air_the_velocity_may_only_be_turned():
    rig = Rig("strict", position=(0, 0, 50), speed=10.0)
    cap = 0.5 * 4 / (1 + 0.286 * 10)
    assert rig.send(10.0, turn=cap)[0] == ""
    for tick in range(2, 30):
        assert rig.send(25.0, 10.0, 10.0, -4.0) == pytest.approx(("turn", 4.0, cap))
        assert (rig.speed, rig.turn_rate) == pytest.approx((10.0, -cap))
        assert rig.velocity[2] == pytest.approx(-9.8 * DT * tick)


@pytest.mark.parametrize("ground_time", [0.0, 0.2, 0.5])
def test_a_jump_waits_after_a_landing(ground_time):
    rig = Rig("strict", {"jump": {"ground_time": ground_time}}, position=(0, 0, 0.6))
    waited = 0
    while rig.send(0.0, up=5.0) and rig.velocity[2] < 1.0:
        waited += rig.env.unwrapped.telemetry().state in ("idle", "locomotion")
    assert waited == round(ground_time * 60)


def test_a_landing_client_may_stop_its_own_fall():
    rig = Rig("strict", position=(0, 0, 1.5))
    reasons = [rig.send(0.0)[0] for _ in range(40)]
    falling = math.ceil(math.sqrt(2 * 1.0 / 9.8) / DT - 0.5)
    assert reasons == [""] + ["vertical"] * (falling - 1) + [""] * (40 - falling)


def test_with_jumping_off_no_command_keeps_a_rails_speed():
    rig = Rig("strict", {"jump": {"speed": 0}}, speed=18.0)
    for _ in range(30):
        rig.send(18.0)
    assert rig.speed == pytest.approx(15.4)


@pytest.mark.parametrize(("asked", "level"), [(25.0, 16.0), (-25.0, 6.0)])
def test_on_a_level_rail_speed_follows_the_extreme_level_at_best(asked, level):
    rig = Rig("strict", course=LEVEL_RAIL)
    rig.send(16.0)
    start = rig.env.unwrapped.telemetry().speed
    for tick in range(1, 120):
        due = level + (start - level) * (1 - 4 * DT) ** tick
        assert rig.send(asked) == pytest.approx(("rail_speed", asked, due))
    assert rig.velocity[0] == pytest.approx(due)


def test_on_a_rail_the_command_keeps_to_the_path():
    rig = Rig("strict", course=LEVEL_RAIL)
    assert rig.send(6.0, up=5.0) == pytest.approx(("rail_path", 5.0, 0))  # still mounting
    for _ in range(15):
        assert rig.send(6.0)[0] == ""
    assert rig.send(6.0, left=3.0) == pytest.approx(("rail_path", 3.0, 0))
    assert rig.send(6.0, turn=1.0) == pytest.approx(("turn", 1.0, 0))
    assert rig.send(25.0, 10.0, 10.0)[0] == "rail_speed"
    assert rig.velocity == pytest.approx((6 + 10 * 4 * DT, 0.0, 5 - 9.8 * DT))


def test_speed_stolen_before_the_server_was_armed_is_shed():
    rig = Rig("strict", course=LEVEL_RAIL)
    for _ in range(20):
        rig.send(25.0, armed=False)
    rig.send(25.0)
    assert rig.speed == pytest.approx(18.0)
    for _ in range(400):
        rig.send(25.0)
    assert rig.speed == pytest.approx(16.0, abs=0.02)
