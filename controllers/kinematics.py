"""What the laws come to, in closed form: for drivers, generators and the audit.

Python may call them with arrays of numbers.
"""

from typing import Any, TypeVar

import numpy as np

from railgrind.common.compiled.kernels import law
from railgrind.controllers.air import air_turn_cap
from railgrind.controllers.ground import turn_cap
from railgrind.controllers.settings import Jump, Turning

Number = TypeVar("Number", bound=Any)  # a float, or an array of them


@law
def turn_radius(speed: Number, turning: Turning) -> Number:
    """The tightest circle, in metres, at `speed` m/s."""
    radius: Number = speed / turn_cap(speed, turning)
    return radius


@law
def corner_speed(radius: Number, turning: Turning) -> Number:
    """The highest speed, in m/s, that holds a circle of `radius` metres."""
    at_base_rate = radius * turning.base_rate
    root = np.sqrt(1.0 + 4.0 * turning.speed_decay * at_base_rate)
    speed: Number = 2.0 * at_base_rate / (1.0 + root)
    return speed


@law
def speed_after(speed: Number, acceleration: float, distance: Any) -> Number:
    """The speed, in m/s, after `distance` metres; or the most from which brakes get to `speed`."""
    reached: Number = np.sqrt(speed**2 + 2 * acceleration * distance)
    return reached


@law
def flight_distance(speed: Number, rise: Any, drop: Any, gravity: float) -> Number:
    """Metres flown at a level `speed`, rising at `rise` m/s, until `drop` metres below the start.

    A height that the flight never reaches counts as its apex.
    """
    sinking = np.sqrt(np.maximum(rise**2 + 2 * gravity * drop, 0.0))
    distance: Number = speed * (rise + sinking) / gravity
    return distance


@law
def launch(speed: Number, slope: Any, jump: Any) -> tuple[Number, Number]:
    """The level and the upward speed, in m/s, off an unbanked rail that rises `slope` m a metre."""
    level = np.sqrt(np.maximum(1.0 - slope**2, 0.0))
    return speed * level - jump * slope, speed * slope + jump * level


@law
def air_swerve(speed: Any, length: Number, turning: Turning, jump: Jump) -> Number:
    """Metres to the side that a flight can come in `length` metres."""
    swerve: Number = air_turn_cap(speed, turning, jump) * length**2 / (2 * np.maximum(speed, 1e-9))
    return swerve


def flight_time(rise: float, drop: float, gravity: float) -> float:
    """The seconds that the flight of `flight_distance` takes."""
    return float(flight_distance(1.0, rise, drop, gravity))


def fall_time(drop: float, gravity: float) -> float:
    """Seconds to fall `drop` metres from rest."""
    return float(np.sqrt(2 * drop / gravity))


@law
def jump_height(jump: Jump, gravity: float) -> float:
    """Metres, from level ground."""
    return jump.speed**2 / (2 * gravity)


def launch_speed(rail_speed: float, jump: Jump) -> float:
    """The most, in m/s, that a jump off a banked rail adds up to."""
    return float(np.hypot(rail_speed, jump.speed))
