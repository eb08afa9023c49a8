"""What an agent is shown: a task's own features, or a raw sensor in their place."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from railgrind.common.compiled.records import Table
from railgrind.common.schema import Floats, Indices
from railgrind.envs.sensors.lidar import LIDAR, RACE_LIDAR, scan
from railgrind.envs.sensors.pixels import SIDE, photograph
from railgrind.envs.terms.blocks import Block
from railgrind.envs.terms.body import BODY, GRIND
from railgrind.envs.terms.observing import Observer, blocks_of
from railgrind.envs.terms.term import Observation
from railgrind.sim.addresses import Addresses

_OWN_STATE = BODY + tuple(term for term in GRIND if term.name in ("grinding", "boost"))
_UNSEEN = {
    Block.CAMERA,
    Block.CONDITIONS,
    Block.COMPASS,
    Block.STANDING,
    Block.ABILITIES,
    Block.GOAL,
}  # by any ray
PICTURE = (SIDE, SIDE, 3)


class Sensor(IntEnum):
    FEATURES = 0
    LIDAR = 1
    PIXELS = 2


def elements_shown(
    sensor: Sensor, features: tuple[Observation, ...], is_race: bool
) -> tuple[Observation, ...]:
    """Lidar takes the place of the built-in features of the course. A picture has no elements."""
    if sensor is Sensor.LIDAR:
        unseen = (term for term in features if blocks_of([term]) <= _UNSEEN)
        return (*_OWN_STATE, *unseen, *(RACE_LIDAR if is_race else LIDAR))
    return features if sensor is Sensor.FEATURES else ()


def observation_space(sensor: Sensor, elements: Sequence[Observation]) -> "spaces.Box[Any]":
    if sensor is Sensor.PIXELS:
        return spaces.Box(0, 255, PICTURE, np.uint8)
    low, high = np.array([(term.low, term.high) for term in elements], np.float32).T
    return spaces.Box(low, high)


class Sensing:
    def __init__(
        self, sensor: Sensor, elements: Sequence[Observation], shows_goal: bool = False
    ) -> None:
        """`shows_goal` is for a picture, which has no elements."""
        self._shows_goal = shows_goal
        features = [term for term in elements if blocks_of([term]) != {Block.LIDAR}]
        self._sensor, self._width, self._first_ray = sensor, len(elements), len(features)
        self._observer = Observer(features)

    def __call__(
        self, bodies: Table, addresses: Addresses, cards: Table, users: Floats, rows: Indices
    ) -> NDArray[Any]:
        """A new array, of what the bodies in `rows` see. `users` has a row for each user's term."""
        if self._sensor is Sensor.PIXELS:
            pictures = np.empty((len(rows), *PICTURE), np.uint8)
            photograph(bodies, addresses, rows, self._shows_goal, pictures)
            return pictures
        out = np.empty((len(rows), self._width), np.float32)
        self._observer.write(bodies, addresses, cards, users, rows, out)
        if self._sensor is Sensor.LIDAR:
            scan(bodies, addresses, rows, self._first_ray, out)
        return out
