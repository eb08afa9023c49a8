"""What an agent is shown: a task's own features, or a raw sensor in their place."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from railgrind.common.compiled.records import Table
from railgrind.common.schema import Floats
from railgrind.envs.sensors.lidar import LIDAR, scan
from railgrind.envs.sensors.pixels import SIDE, photograph
from railgrind.envs.terms.blocks import Block
from railgrind.envs.terms.body import BODY, GRIND
from railgrind.envs.terms.observing import Observer, blocks_of
from railgrind.envs.terms.term import Observation
from railgrind.sim.addresses import Addresses

_OWN_STATE = BODY + tuple(term for term in GRIND if term.name in ("grinding", "boost"))
_UNSEEN = {Block.CAMERA, Block.CONDITIONS, Block.COMPASS}  # no ray could tell of these
PICTURE = (SIDE, SIDE, 3)


class Sensor(IntEnum):
    FEATURES = 0
    LIDAR = 1
    PIXELS = 2


def elements_shown(sensor: Sensor, features: tuple[Observation, ...]) -> tuple[Observation, ...]:
    """Lidar takes the place of the built-in features of the course. A picture has no elements."""
    if sensor is Sensor.LIDAR:
        return (*_OWN_STATE, *(term for term in features if blocks_of([term]) <= _UNSEEN), *LIDAR)
    return features if sensor is Sensor.FEATURES else ()


def observation_space(sensor: Sensor, elements: Sequence[Observation]) -> "spaces.Box[Any]":
    if sensor is Sensor.PIXELS:
        return spaces.Box(0, 255, PICTURE, np.uint8)
    low, high = np.array([(term.low, term.high) for term in elements], np.float32).T
    return spaces.Box(low, high)


class Sensing:
    def __init__(self, sensor: Sensor, elements: Sequence[Observation]) -> None:
        self._sensor, self._width = sensor, len(elements)
        self._observer = Observer(elements[: -len(LIDAR)] if sensor is Sensor.LIDAR else elements)

    def __call__(
        self, bodies: Table, addresses: Addresses, cards: Table, users: Floats
    ) -> NDArray[Any]:
        """A new array. `users` has a row for each of the users' terms."""
        if self._sensor is Sensor.PIXELS:
            pictures = np.empty((len(bodies), *PICTURE), np.uint8)
            photograph(bodies, addresses, pictures)
            return pictures
        out = np.empty((len(bodies), self._width), np.float32)
        self._observer.write(bodies, addresses, cards, users, out)
        if self._sensor is Sensor.LIDAR:
            scan(bodies, addresses, out)
        return out
