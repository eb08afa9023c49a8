"""The numbers on the HUD."""

import math
from typing import NamedTuple

from railgrind.common.compiled.rotations import up_of
from railgrind.common.files.units import METRES_IN
from railgrind.config import Config
from railgrind.controllers.ground import turn_cap
from railgrind.sim.telemetry import Telemetry

# By seat. The first is the dinosaur's own.
RACER_COLOURS = {
    "green": (0.13, 0.74, 0.55),
    "red": (0.95, 0.25, 0.2),
    "blue": (0.25, 0.5, 1.0),
    "yellow": (1.0, 0.85, 0.15),
    "purple": (0.68, 0.4, 0.95),
    "pink": (1.0, 0.6, 0.78),
    "white": (0.92, 0.92, 0.95),
    "brown": (0.68, 0.47, 0.28),
}
_SYMBOLS = {
    "metres": "m",
    "centimetres": "cm",
    "millimetres": "mm",
    "kilometres": "km",
    "feet": "ft",
    "inches": "in",
}


class Readout(NamedTuple):
    """What the HUD says."""

    time: float  # s
    speed: float  # m/s
    state: str
    turn_rate: float  # rad/s; left is positive
    turn_cap: float | None  # rad/s
    correction: str  # the server's latest reason, or nothing
    seat: int = 0
    standings: tuple[int, ...] = ()  # the seats of a race, from first place to last

    def speed_text(self, unit: str = "metres") -> str:
        """`unit` is a key of `METRES_IN`."""
        return f"{self.speed / METRES_IN[unit]:.1f} {_SYMBOLS.get(unit, unit)}/s"

    @property
    def time_text(self) -> str:
        minutes, tenths = divmod(round(self.time * 10), 600)
        return f"{minutes}:{tenths / 10:04.1f}"

    @property
    def turn_text(self) -> str:
        cap = "" if self.turn_cap is None else f" of {self.turn_cap:.2f}"
        return f"turn {abs(self.turn_rate):.2f}{cap} rad/s"

    @property
    def correction_text(self) -> str:
        return self.correction and f"SERVER CORRECTED: {self.correction.replace('_', ' ')}"

    @property
    def standing_lines(self) -> list[tuple[str, tuple[float, float, float]]]:
        """Each racer's place and colour. An arrow marks the one that the camera follows."""
        colours = list(RACER_COLOURS.items())
        return [
            (f"{place} {colours[seat][0]}{' <' * (seat == self.seat)}", colours[seat][1])
            for place, seat in enumerate(self.standings, 1)
        ]


def turning(before: Telemetry | None, now: Telemetry, config: Config) -> tuple[float, float | None]:
    """The mean turn rate since `before`, and its cap, in rad/s. A rail has no cap.

    `now.yaw_rate` is that of one tick, and a gentle turn is over before a step's last tick.
    """
    if now.state == "grind":
        return now.yaw_rate, None
    if before is None or min(up_of(each.orientation)[2] for each in (before, now)) < 0.5:
        return now.yaw_rate, _cap(now, config)  # the yaw flips as an upturned body rights itself
    rate = math.remainder(now.yaw - before.yaw, math.tau) / (now.time - before.time)
    return rate, max(_cap(before, config), _cap(now, config))


def _cap(now: Telemetry, config: Config) -> float:
    share = config.jump.air_control if now.state in ("jump", "fall") else 1.0
    return share * turn_cap(now.speed, config.turning)
