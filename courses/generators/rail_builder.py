"""Building a rail piece by piece."""

import math
from typing import NamedTuple

from railgrind.common.compiled.vectors import smoothstep

_STEP = 2.0  # m between points
_CURVE_STEP = 3.0  # likewise, on a wide curve


class Waypoint(NamedTuple):
    """A point and a level heading."""

    x: float
    y: float
    z: float
    yaw: float

    def moved(self, forward: float, left: float = 0.0, up: float = 0.0) -> "Waypoint":
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        x, y = self.x + forward * cos - left * sin, self.y + forward * sin + left * cos
        return Waypoint(x, y, self.z + up, self.yaw)

    def turned(self, angle: float) -> "Waypoint":
        return Waypoint(self.x, self.y, self.z, self.yaw + angle)

    def along_arc(self, length: float, turn: float) -> "Waypoint":
        chord = length * math.sin(turn / 2) / (turn / 2) if turn else length
        return self.turned(turn / 2).moved(chord).turned(turn / 2)

    def sees(self, other: "Waypoint") -> tuple[float, float]:
        """How far `other` lies forward, and to the left."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        x, y = other.x - self.x, other.y - self.y
        return x * cos + y * sin, y * cos - x * sin


class RailBuilder:
    """The points of a rail so far, and the heading at its end. Each piece begins level."""

    def __init__(self, x: float, y: float, z: float, yaw: float) -> None:
        self.points = [(x, y, z)]
        self.yaw = yaw

    @property
    def place(self) -> Waypoint:
        return Waypoint(*self.points[-1], self.yaw)

    @property
    def length(self) -> float:
        return sum(map(math.dist, self.points, self.points[1:]))

    def move(self, forward: float, left: float, up: float) -> None:
        x, y, z = self.points[-1]
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        self.points.append((x + forward * cos - left * sin, y + forward * sin + left * cos, z + up))

    def run(self, length: float, turn: float = 0.0, rise: float = 0.0) -> None:
        steps = math.ceil(length / _STEP)
        if not steps:
            return
        (x, y, z), stride, half_turn = self.points[-1], length / steps, turn / steps / 2
        for k in range(steps):
            self.yaw += half_turn
            x, y = x + stride * math.cos(self.yaw), y + stride * math.sin(self.yaw)
            if rise:
                z += (
                    rise * (math.cos(math.pi * k / steps) - math.cos(math.pi * (k + 1) / steps)) / 2
                )
            self.points.append((x, y, z))
            self.yaw += half_turn

    def ramp(self, pitch: float, length: float) -> None:
        """Curves up to `pitch` and goes straight on for `length` metres. It does not end level."""
        steps = math.ceil(length / _STEP)
        for angle in (pitch / 4, pitch / 2, pitch * 3 / 4):
            self.move(_STEP * math.cos(angle), 0.0, _STEP * math.sin(angle))
        for _ in range(steps):
            self.move(length / steps * math.cos(pitch), 0.0, length / steps * math.sin(pitch))

    def loop(self, radius: float, drift: float) -> None:
        steps = math.ceil(math.tau * radius / _STEP)
        chord = 2 * radius * math.sin(math.pi / steps)
        for k in range(steps):
            pitch = math.tau * (k + 0.5) / steps
            aside = drift * (1 - math.cos(pitch)) / steps
            self.move(chord * math.cos(pitch), aside, chord * math.sin(pitch))

    def curve_to(self, end: Waypoint) -> None:
        """A cubic that arrives along `end`'s heading."""
        start = self.place
        x, y = end.sees(start)
        span, angle = math.hypot(x, y), start.yaw - end.yaw
        cos, sin = math.cos(end.yaw), math.sin(end.yaw)
        dx, dy = span * math.cos(angle), span * math.sin(angle)
        steps = math.ceil(span / _CURVE_STEP)
        for k in range(1, steps + 1):
            u = k / steps
            come, leaving, arriving = smoothstep(u), u * (1 - u) ** 2, u * u * (u - 1)
            forward = x * (1 - come) + dx * leaving + span * arriving
            left = y * (1 - come) + dy * leaving
            self.points.append(
                (
                    end.x + forward * cos - left * sin,
                    end.y + forward * sin + left * cos,
                    start.z + (end.z - start.z) * come,
                )
            )
        self.yaw = end.yaw
