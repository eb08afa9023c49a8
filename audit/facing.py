"""Engines disagree on which way a yaw of zero faces, and on which way it grows."""

import math
import re

import numpy as np

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.controllers.constants import TURN

# The axes faced at a yaw of 0 and of a quarter turn. The first is railgrind's own, made Y-up.
USUAL_AXES = {"z": ("x,y", "x,-y", "y,x", "y,-x", "-y,x"), "y": ("x,-z", "-z,-x", "z,x", "x,z")}

_AGREEMENT = math.cos(0.3)
_CLEARLY_BETTER = 0.2  # more of the steps, as a share of them all


def upright(positions: Floats, up: str) -> Floats:
    """The same points with z up."""
    return positions if up == "z" else positions[..., [0, 2, 1]] * (1.0, -1.0, 1.0)


def world_yaw(angles: Floats, axes: str, up: str) -> Floats:
    """Logged angles in radians, as yaws counter-clockwise from the upright +x."""
    level = "xyz".replace(up, "")
    found = re.fullmatch(rf"([-+]?)([{level}]),([-+]?)(?!\2)([{level}])", axes)
    if found is None:
        raise InputError(
            f"--yaw-axes must name the two level axes, such as {USUAL_AXES[up][0]}; "
            f"not {axes!r:.40}"
        )
    zero, quarter = (
        upright(np.eye(3)["xyz".index(axis)] * float(f"{sign}1"), up)
        for sign, axis in (found.group(1, 2), found.group(3, 4))
    )
    return math.atan2(zero[1], zero[0]) + float(np.cross(zero, quarter)[2]) * angles


def settle_yaw(
    angles: Floats, headings: Floats, up: str, degrees: bool | None, axes: str | None
) -> tuple[bool, str, str | None]:
    """Whether the `angles` are degrees, their axes, and any axes that would fit clearly better.

    What was not given is judged by how often the body then faces its `headings` of travel. Z-up
    axes are never changed on that evidence alone, or a steady strafe would pass as a convention.
    """
    if degrees is None and np.abs(angles).max(initial=0.0) <= TURN + 0.01:
        degrees = False

    def fit(reading: tuple[bool, str]) -> float:
        yaws = world_yaw(np.radians(angles) if reading[0] else angles, reading[1], up)
        return float(np.sum(np.cos(yaws - headings) > _AGREEMENT)) / max(len(angles), 1)

    units = (True, False) if degrees is None else (degrees,)
    allowed = (axes,) if axes else USUAL_AXES[up][: 1 if up == "z" else None]
    chosen = max(((unit, each) for unit in units for each in allowed), key=fit)
    best = max(((chosen[0], each) for each in USUAL_AXES[up]), key=fit)
    return *chosen, best[1] if fit(best) > fit(chosen) + _CLEARLY_BETTER else None
