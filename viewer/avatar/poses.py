"""The angles of the avatar's joints for what the body is doing."""

import math
from typing import NamedTuple

import numpy as np

from railgrind.common.schema import Floats
from railgrind.sim.telemetry import Telemetry

_ROLL, _PITCH, _YAW = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)

# The joints that are posed, and what a positive angle turns about: x is forward, y left, z up.
JOINT_AXES = {
    **dict.fromkeys(("torso", "head", "jaw", "wheel"), _PITCH),
    **{f"{side}_{part}": _PITCH for side in ("left", "right") for part in ("hip", "knee", "ankle")},
    **dict.fromkeys(("tail", "tail_tip"), _YAW),
    "left_arm": _ROLL,
    "right_arm": (-1.0, 0.0, 0.0),
}


class Posture(NamedTuple):
    """What eases from one state to the next. Angles are in radians."""

    stance: float = 0.0  # the turn side-on to the travel, as on a skateboard
    crouch: float = 0.3  # of each thigh from upright
    bow: float = 0.0  # of the torso, forward
    arms: float = 0.2  # raised sideways
    jaw: float = 0.1
    swing: float = 0.0  # of the legs in a stride
    tuck: float = 0.0  # of the legs in the air
    lean: float = 0.0  # -1..1; right is positive
    hang: float = 0.0  # 1 under a zipline


_RAIL_POSTURES = (
    Posture(stance=0.9, crouch=0.35, bow=-0.1, arms=1.5, jaw=0.15),  # Stand
    Posture(stance=0.75, crouch=0.7, bow=0.2, arms=1.2, jaw=0.3),  # Fast
    Posture(stance=0.6, crouch=1.0, bow=0.45, arms=0.8, jaw=0.5),  # Sprint
)
HANGING = Posture(crouch=0.0, bow=-0.3, arms=2.5, jaw=0.45, tuck=0.55, hang=1.0)


def posture_for(now: Telemetry, hanging: bool, size: float) -> Floats:
    """The `Posture` to ease toward, as an array. `size` is 1 for the modelled radius."""
    if hanging:
        return np.array(HANGING)
    if now.state == "grind":
        blend = [np.interp(now.vertical, (1, 2, 3), part) for part in np.transpose(_RAIL_POSTURES)]
        return np.array(Posture(*blend)._replace(lean=now.lean))
    if now.state in ("jump", "fall"):
        return np.array(Posture(bow=-0.15, arms=2.0, jaw=0.55, tuck=0.7))
    effort = min(now.speed / size / 14.0, 1.0)
    swing = min(now.speed / size / 3.0, 0.7) + 0.3 * effort
    return np.array(Posture(bow=0.4 * effort, jaw=0.1 + 0.2 * effort, swing=swing))


def stride_rate(speed: float) -> float:
    """Radians of the leg cycle per second. It levels off to stay readable at 15 frames a second."""
    return math.tau * 3.6 * speed / (speed + 3.5)


def rise_of(posture: Posture, stride: float, leg: float) -> float:
    """How far the hips are above where straight legs, of length `leg`, would hold them."""
    return leg * (math.cos(posture.crouch) - 1.0 + 0.09 * posture.swing * math.cos(2 * stride))


def joint_angles(posture: Posture, stride: float, tilt: float) -> dict[str, float]:
    """By the names in `JOINT_AXES`. `stride` is the phase of the leg cycle."""
    sway = posture.swing * math.sin(stride)
    joints = {
        "wheel": stride,
        "torso": posture.bow,
        "head": -0.9 * posture.bow,
        "jaw": posture.jaw,
        # The tail swings out against a lean.
        "tail": 0.2 * sway - 0.4 * posture.lean - 0.8 * tilt,
        "tail_tip": 0.3 * posture.swing * math.sin(stride - 1.0) - 0.4 * posture.lean,
    }
    for side, sign in (("left", 1.0), ("right", -1.0)):
        bend = posture.crouch + posture.tuck
        lift = posture.swing * max(sign * math.cos(stride), 0.0)
        joints[f"{side}_hip"] = -bend - sign * sway - 0.3 * lift
        joints[f"{side}_knee"] = 2 * bend + 1.1 * lift
        joints[f"{side}_ankle"] = -posture.crouch
        joints[f"{side}_arm"] = posture.arms + sign * (0.3 * sway + 0.5 * posture.lean)
    return joints
