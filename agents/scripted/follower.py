"""The scripted follower of the graph's way. Like the other drivers, it sees what an agent sees."""

from typing import NamedTuple

import numpy as np

from railgrind.agents.scripted.observed import Action, Seen, as_observed, brakes_of, unsquashed
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.controllers.kinematics import corner_speed, flight_distance, speed_after, turn_radius
from railgrind.envs.terms.blocks import CLEARANCE_UNIT, DISTANCE_UNIT, OFFSET_UNIT, SPEED_UNIT
from railgrind.envs.terms.way import LEAP_SIGHT, LEAST_PACE, NEAREST, SIGHTS

_LEAST_RADIUS = 0.4  # m, of the bends that it slows for
_LOCK_USED = 0.5  # of the turn cap in a bend; the rest is for corrections
_PAST_THE_EDGE = 0.7  # m beyond a landing's node at which it means to come down
_LINING_UP = 1.5  # m before a take-off, from which it faces the landing
_SHARP_TURN = 0.7  # rad, for which it all but stops
_SLOWING = 8.0  # m before a rail ends on the ground
_CATCH = 0.9  # m below a rail from which running gets onto it


class _Leap(NamedTuple):
    """The next one. Places are seen from above, as complex numbers of metres."""

    landing: Floats
    length: Floats  # m
    up: Floats  # m
    ahead: Floats  # m along the way to its take-off; infinite if none is in sight
    seconds: Floats  # that a jump onto its landing takes
    overshoot: Floats  # m
    onto_rail: Mask
    is_lined_up: Mask


def follower(seen: Seen, config: Config, step_time: float) -> Action:
    """Steer for a near point, brake for bends, and take each leap at the speed that it needs."""
    config, speed = as_observed(seen, config), seen["speed"] * SPEED_UNIT
    pace, is_riding = np.maximum(speed, LEAST_PACE), seen["grinding"] > 0
    is_flying, leap = ~is_riding & (seen["supported"] == 0), _next_leap(seen, config, pace)
    points = np.array(
        [(seen[f"way_forward_{s:g}s"] + 1j * seen[f"way_left_{s:g}s"]) * s * pace for s in SIGHTS]
    )
    is_at_leap = leap.ahead < _LINING_UP + speed * step_time
    near = np.where(is_flying, points[1], (points[0] + points[1]) / 2)
    bearing = np.angle(np.where(is_at_leap, leap.landing, near))
    steps_to_turn, moving = np.where(is_flying, 0.7, 1.5), np.maximum(speed, 1e-6)
    steer = bearing * turn_radius(moving, config.turning) / (moving * step_time * steps_to_turn)

    wanted = np.where(abs(bearing) > _SHARP_TURN, 1.0, _running_speed(points, leap, config, pace))
    falls_short = leap.overshoot < _PAST_THE_EDGE
    wanted = np.where(is_flying & np.isfinite(leap.ahead), np.where(falls_short, 1e3, 0.0), wanted)
    to_exit = np.where(is_riding, seen["to_rail_exit"] * DISTANCE_UNIT, np.inf)
    level = np.where((to_exit < _SLOWING) & ~leap.onto_rail, -1.0, 1.0)
    throttle = np.where(is_riding, level, 2 * wanted / config.gait.sprint_speed - 1)

    is_in_range = ~falls_short & (leap.ahead < 3.0 + speed * leap.seconds / 2)
    is_at_edge = (abs(seen["height_0_0.1s"]) > 0.4) | (seen["low_ray_0"] > 0.6)
    is_last_chance = is_at_leap & np.where(is_riding, to_exit < 1.2 * step_time * speed, is_at_edge)
    is_time = leap.is_lined_up & (is_in_range | is_last_chance)
    return steer, throttle, is_time & _takes_a_jump(leap, speed, to_exit, config)


def _next_leap(seen: Seen, config: Config, pace: Floats) -> _Leap:
    start, landing = _place(seen, "leap_start"), _place(seen, "leap")
    span, nearness = landing - start, seen["leap_nearness"]
    ahead = np.where(nearness > 0, (NEAREST - nearness) * LEAP_SIGHT * pace, np.inf)
    # At the take-off's own node, the way no longer says how far off that is.
    ahead = np.where(ahead < 1e-3, (start * span.conj()).real / (abs(span) + 1e-9), ahead)
    up, overshoot = (unsquashed(seen[f"leap_{k}"]) * CLEARANCE_UNIT for k in ("up", "overshoot"))
    seconds = flight_distance(np.ones(len(up)), config.jump.speed, -up, config.physics.gravity)
    is_lined_up = abs(np.angle(landing)) < np.where(seen["grinding"] > 0, 0.8, 0.35)
    onto_rail = seen["leap_onto_rail"] > 0
    return _Leap(landing, abs(span), up, ahead, seconds, overshoot, onto_rail, is_lined_up)


def _running_speed(points: Floats, leap: _Leap, config: Config, pace: Floats) -> Floats:
    """In m/s. A leap that is straight ahead gets its speed, whatever bend comes after it."""
    needed = 1.1 * (leap.length + _PAST_THE_EDGE) / np.maximum(leap.seconds, 0.1)
    most = speed_after(np.maximum(needed, 2.5), brakes_of(config), np.maximum(leap.ahead - 2, 0))
    least = np.where(leap.is_lined_up & (leap.ahead < 2 * pace), needed, 0.0)
    return np.asarray(np.clip(_safe_speed(points, config), least, most))


def _takes_a_jump(leap: _Leap, speed: Floats, to_exit: Floats, config: Config) -> Mask:
    fall = flight_distance(speed, 0.0, np.maximum(-leap.up, 0.0), config.physics.gravity)
    walks_off = (leap.up < -config.ground.step_height) & (fall > leap.length - 1.5)
    runs_on = leap.onto_rail & np.isinf(to_exit) & (leap.up < _CATCH) & (leap.length < 2.0)
    rides_off = ~leap.onto_rail & (leap.length < 4.0) & (to_exit < leap.ahead + 3.0)
    return np.asarray(~(walks_off | runs_on | rides_off))


def _place(seen: Seen, name: str) -> Floats:
    forward, left = (unsquashed(seen[f"{name}_{side}"]) for side in ("forward", "left"))
    return (forward + 1j * left) * OFFSET_UNIT


def _safe_speed(points: Floats, config: Config) -> Floats:
    """The most, in m/s, from which each bend between the points can be taken."""
    chords = np.diff(points, axis=0, prepend=0.0)
    lengths, turns = abs(chords), abs(np.angle(chords[1:] * chords[:-1].conj()))
    radii = np.maximum((lengths[1:] + lengths[:-1]) / (2 * turns + 1e-9), _LEAST_RADIUS)
    limits = corner_speed(_LOCK_USED * radii, config.turning)
    room = lengths.cumsum(axis=0)[:-1] - lengths[:-1] / 2
    return np.asarray(speed_after(limits, brakes_of(config), room).min(axis=0))
