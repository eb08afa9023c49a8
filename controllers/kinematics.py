"""What the laws come to, in closed form: for drivers, generators, `check` and the audit.

Python may call them with arrays of numbers.
"""

from typing import Any, TypeVar

import numpy as np

from railgrind.common.compiled.kernels import law
from railgrind.controllers.air import air_turn_cap
from railgrind.controllers.ground import turn_cap
from railgrind.controllers.settings import Jump, Turning

Number = TypeVar("Number", bound=Any)  # a float, or an array of them

_AT_ONCE = 1e12  # m/s²; as good as infinite, but it may be multiplied by 0
_TINY = 1e-12  # stands in for a divisor of 0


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

    A height that the flight never reaches counts as its apex. For a flight that gains speed, see
    `air_distance`.
    """
    sinking = np.sqrt(np.maximum(rise**2 + 2 * gravity * drop, 0.0))
    distance: Number = speed * (rise + sinking) / gravity
    return distance


@law
def air_speed(speed: Any, wanted: Any, acceleration: float, seconds: Number) -> Number:
    """The level speed, in m/s, `seconds` into a flight that gains from `speed` toward `wanted`."""
    gained = speed + min(acceleration, _AT_ONCE) * seconds
    reached: Number = np.maximum(speed, np.minimum(gained, wanted))
    return reached


@law
def air_distance(speed: Any, wanted: Any, acceleration: float, seconds: Number) -> Number:
    """The metres that the flight of `air_speed` has covered by then."""
    reached = air_speed(speed, wanted, acceleration, seconds)
    distance: Number = reached * seconds - _lag(reached - speed, acceleration)
    return distance


@law
def air_time(speed: float, wanted: float, acceleration: float, distance: float) -> float:
    """The seconds in which the flight of `air_speed` covers `distance` metres."""
    reached = max(speed, min(speed_after(speed, min(acceleration, _AT_ONCE), distance), wanted))
    return (distance + _lag(reached - speed, acceleration)) / max(reached, _TINY)


@law
def air_speed_for(speed: float, acceleration: float, distance: float, seconds: float) -> float:
    """The `wanted` at which `air_distance` is `distance`, where that is within its reach."""
    further = max(distance - speed * seconds, 0.0)
    cruising = np.sqrt(max(seconds**2 - 2 * further / max(acceleration, _TINY), 0.0))
    return speed + 2 * further / max(seconds + float(cruising), _TINY)


@law
def _lag(gain: Number, acceleration: float) -> Number:
    """Metres lost by gaining `gain` m/s at this rate, and not at once."""
    lag: Number = gain**2 / (2 * max(acceleration, _TINY))
    return lag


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


def jump_height(jump: Jump, gravity: float) -> float:
    """Metres, from level ground."""
    return jump.speed**2 / (2 * gravity)


def launch_speed(rail_speed: float, jump: Jump) -> float:
    """The most, in m/s, that a jump off a banked rail adds up to."""
    return float(np.hypot(rail_speed, jump.speed))
