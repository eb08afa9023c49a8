"""From the world's metres to the units that the scene is drawn in."""

import math
from typing import Any, NamedTuple

import numpy as np

from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.urdf import MODELLED_RADIUS

_USUAL_SPEED = 25.0  # m/s; the most that the plain tiles and range of sight suit


class Scale(NamedTuple):
    """How a game's magnitudes compare with the defaults'."""

    size: float = 1.0  # of the body
    pace: float = 1.0  # a power of two, so that small changes of speed keep the scenery


def scale_of(config: Config) -> Scale:
    fastest = max(config.gait.top_speed, config.grind.max_speed)
    pace = 2.0 ** math.ceil(math.log2(fastest / _USUAL_SPEED))
    return Scale(config.physics.radius / MODELLED_RADIUS, pace)


class Space(NamedTuple):
    """In it a body has the modelled radius, so one lens and one HUD serve every size.

    Its origin is near the course, since renderers work in single precision.
    """

    origin: Floats  # m
    unit: float  # m

    def local(self, points: Any) -> Floats:
        return np.asarray((points - self.origin) / self.unit)

    def shifted(self, shift: Floats) -> "Space":
        """In which everything lies further by `shift`."""
        return Space(self.origin - shift * self.unit, self.unit)
