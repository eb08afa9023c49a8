"""Whether a jump can get from a rail to another, or to a goal.

Flights are tried over take-off places, speeds and steering, with the tick's own laws. The jump gets
the benefit of the doubt: perfect timing, a full run-up, and no walls in its way.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from railgrind.common.compiled.vectors import UP, ZERO, Vector, advance, horizontal, load, scale
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.air import air_turn_cap, jump_is_over
from railgrind.controllers.kinematics import air_distance, flight_time
from railgrind.courses.check.moves import LONGEST_FLIGHT
from railgrind.rails.constraint import feet_below_zipline
from railgrind.rails.grind import (
    FAST,
    SPRINT,
    STAND,
    clamped_boost,
    entry_boost,
    next_base,
    sloped_boost,
)
from railgrind.rails.rail import SAMPLE_SPACING, Rail

_TAKE_OFFS = 24  # places tried along a rail
_TAKE_OFF_SPAN = 30.0  # m either way from where a rail is nearest to the target
_MOST_DROPS = 100  # places along a rail from which the ground is jumped to
_DROP_SPACING = 1.5  # m
_SPEED_STEP = 1.0  # m/s
_AIMS = np.array([0, 12, 40, 100, -12, -40])  # samples past a rail's nearest one


class Launch(NamedTuple):
    feet: Vector  # where they would be with the body upright
    velocity: Vector
    jump: Vector | None  # its direction; None when the body just runs off
    sample: int  # of the rail
    wanted: float = 0.0  # m/s; the level speed that it gains toward in the air

    @property
    def fastest(self) -> float:
        """The level speed, in m/s, that the flight comes to at most."""
        return max(horizontal(self.velocity), self.wanted)


class FinishBall:
    """A ball for the body's centre to pass through, held as the place of the feet."""

    def __init__(self, centre: Floats, radius: float, config: Config) -> None:
        self.centre, self.search_radius = centre, radius
        self.low = self.high = centre - (0.0, 0.0, config.physics.radius)

    def distances(self, points: Floats, within: float) -> Floats:
        return np.asarray(np.linalg.norm(points - self.low, axis=1))

    def aims(self, origin: Vector) -> Floats:
        return self.low[None]

    @property
    def centres(self) -> Floats:
        """Where the body's centre has to come near."""
        return self.centre[None]


class RailSurface:
    """A rail, ridden from its first point."""

    def __init__(self, rail: Rail, config: Config) -> None:
        self.rail, self._config = rail, config
        self.search_radius = rail.search_radius
        self._points, self._ups = rail.curve.positions, rail.ups  # of the feet
        if rail.hang:
            self._ups = np.broadcast_to(UP, self._points.shape)
            self._points = self._points - self._ups * feet_below_zipline(
                config.grind, config.physics
            )
        self._spacing = rail.length / (len(self._points) - 1)
        self.low, self.high = self._points.min(axis=0), self._points.max(axis=0)

    @cached_property
    def _tree(self) -> Any:
        return KDTree(self._points)

    def distances(self, points: Floats, within: float) -> Floats:
        """To the rail; infinite where more than `within`."""
        return np.asarray(self._tree.query(points, distance_upper_bound=within)[0])

    def aims(self, origin: Vector) -> Floats:
        nearest = self._tree.query(origin)[1]
        return np.asarray(self._points.take(nearest + _AIMS, axis=0, mode="clip"))

    @property
    def centres(self) -> Floats:
        """Where the body's centre has to come near to be captured."""
        return np.add(self._points, (0.0, 0.0, self._config.physics.radius))

    def passes(self, goal: FinishBall) -> bool:
        """Whether a rider goes through `goal`, before any exit that it cannot jump over."""
        rail, end = self.rail, len(self._points)
        jumps = rail.jump_off and not rail.hang and self._config.jump.speed > 0
        if rail.cooldown > 0 and not jumps:
            end = min((round(e.at * end) + 1 for e in rail.events if e.exit), default=end)
        centres = (self._points + self._config.physics.radius * self._ups)[:end]
        nearest = np.linalg.norm(centres - goal.centre, axis=1).min()
        return bool(nearest <= math.hypot(goal.search_radius, SAMPLE_SPACING / 2))

    @property
    def end(self) -> Floats:
        """The centre of a rider at the last point."""
        return np.asarray(self._points[-1] + self._config.physics.radius * self._ups[-1])

    def exits(self) -> Iterator[Launch]:
        """The launches from where the rail sets the body free, the last and fastest first."""
        last = len(self._points) - 1
        exits = sorted(round(event.at * last) for event in self.rail.events if event.exit)
        exits += [] if self.rail.closed else [last]
        # A jump can carry the body over an exit and back onto the rail.
        exits = exits if self.rail.jump_off and not self.rail.hang else exits[:1]
        for index in exits[::-1][:_TAKE_OFFS]:
            yield from self._launches_at(index, runs_off=True)

    def jumps(self, target: "Target | None" = None) -> Iterator[Launch]:
        """The launches from along the rail: from the part nearest to `target`, or from all."""
        last = len(self._points) - 1
        places = np.linspace(last, 0, min(math.ceil(self.rail.length / _DROP_SPACING), _MOST_DROPS))
        if target is not None:
            step = max(len(self._points) // 2000, 1)
            nearest = step * int(target.distances(self._points[::step], math.inf).argmin())
            span = _TAKE_OFF_SPAN / self._spacing
            places = np.linspace(min(nearest + span, last), max(nearest - span, 0), _TAKE_OFFS)
        for index in places.astype(int).tolist() if self.rail.jump_off else []:
            yield from self._launches_at(index, runs_off=False)

    def _launches_at(self, index: int, *, runs_off: bool) -> Iterator[Launch]:
        tangent, up = load(self.rail.curve.tangents[index]), load(self._ups[index])
        radius = self._config.physics.radius
        feet = advance(advance(load(self._points[index]), up, radius), UP, -radius)
        reached = [float(np.interp(index * self._spacing, *run)) for run in self._runs]
        velocities = [scale(tangent, speed) for speed in _speeds(min(reached), max(reached))]
        if runs_off:
            yield from self._with_gains([Launch(feet, each, None, index) for each in velocities])
        if self.rail.jump_off and (push := self._config.jump.speed) > 0:
            up = ZERO if self.rail.hang else up  # a jump only lets go of a zipline
            jumps = [Launch(feet, advance(each, up, push), up, index) for each in velocities]
            yield from self._with_gains(jumps)

    def _with_gains(self, launches: list[Launch]) -> Iterator[Launch]:
        """The `launches`; then the fastest and the slowest, with each speed that the air adds."""
        yield from launches
        top = self._config.gait.top_speed
        for launch in dict.fromkeys((launches[0], launches[-1])):
            if self._config.jump.air_acceleration > 0 and launch.fastest < top:
                yield from (launch._replace(wanted=v) for v in _speeds(launch.fastest, top)[:-1])

    @cached_property
    def _runs(self) -> list[tuple[list[float], list[float]]]:
        """Arc lengths and speeds with the slowest and the fastest level held all the way."""
        grind = self._config.grind
        speeds = {STAND: grind.stand_speed, FAST: grind.fast_speed, SPRINT: grind.sprint_speed}
        slowest, *_, fastest = sorted(speeds, key=speeds.__getitem__)
        return [self._run(slowest, ZERO), self._run(fastest, (grind.max_speed, 0.0, 0.0))]

    def _run(self, level: int, arrival: Vector) -> tuple[list[float], list[float]]:
        grind, tangents = self._config.grind, self.rail.curve.tangents.tolist()
        base, boost = grind.stand_speed, entry_boost(arrival, tangents[0], grind)
        s, dt = 0.0, self._config.physics.dt
        places: list[float] = []
        speeds: list[float] = []
        while not places or places[-1] < self.rail.length:
            if len(places) * dt >= grind.mount_time:
                tangent = tangents[min(int(s / self._spacing), len(tangents) - 1)]
                boost = sloped_boost(boost, tangent, grind, dt)
            base = next_base(base, level, grind, dt)
            boost = clamped_boost(boost, base, grind)
            speeds.append(base + boost)
            places.append(s)
            s += max(base + boost, 1.0) * dt  # a stall must still end
        return places, speeds


Target = RailSurface | FinishBall


def crossing(source: RailSurface, target: Target, config: Config) -> str | None:
    """How `target` is reached from `source`: by a "run" off its end, by a "jump", or not."""
    speed = max(config.grind.max_speed, config.gait.top_speed) + config.jump.speed
    apart = np.maximum(np.maximum(target.low - source.high, source.low - target.high), 0.0)
    reach = speed * _flight_time(
        speed, source.high[2] - target.low[2] + target.search_radius, config
    )
    if horizontal(load(apart)) > reach + target.search_radius:
        return None
    for launch in chain(source.exits(), source.jumps(target)):
        if _arrives(launch, target, config):
            return "run" if launch.jump is None else "jump"
    return None


def _speeds(low: float, high: float) -> list[float]:
    return list(np.linspace(high, low, math.ceil((high - low) / _SPEED_STEP) + 1).tolist())


def _flight_time(rise: float, drop: float, config: Config) -> float:
    return min(max(flight_time(rise, drop, config.physics.gravity), 0.0), LONGEST_FLIGHT)


def _arrives(launch: Launch, target: Target, config: Config) -> bool:
    (x, y, z), velocity, jump, _, wanted = launch
    gravity, dt = config.physics.gravity, config.physics.dt
    duration = _flight_time(velocity[2], z - target.low[2] + target.search_radius, config)
    apart = horizontal(load(np.clip(launch.feet, target.low, target.high) - launch.feet))
    if apart > launch.fastest * (duration + dt) + target.search_radius + SAMPLE_SPACING:
        return False
    first = 0
    while jump is not None and not isinstance(target, FinishBall):  # only a fall is captured
        now = advance(velocity, UP, -gravity * dt * first)
        if first and jump_is_over(now, jump, first * dt, config.jump, gravity):
            break
        first += 1
    times = np.arange(first, max(duration / dt, first) + 1, 0.25) * dt
    # Bullet takes a tick of gravity off before it moves the body.
    heights = z + velocity[2] * times - gravity * times * (times + dt) / 2

    # Each flight is the arc toward one aim, as tight as air control allows. Places are x + iy.
    level, speed = complex(*velocity[:2]), max(launch.fastest, 1e-9)
    heading = level / abs(level) if level else 1.0
    aims = (target.aims(launch.feet)[:, :2] @ (1, 1j) - complex(x, y)) / heading
    tightest = air_turn_cap(speed, config.turning, config.jump) / speed  # rad/m
    bends = np.clip(2 * aims.imag / np.maximum(np.abs(aims) ** 2, 1e-9), -tightest, tightest)
    lengths = air_distance(abs(level), wanted, config.jump.air_acceleration, times)
    half_turns = np.unique(np.append(bends, 0.0))[:, None] * lengths / 2
    chords = lengths * np.sinc(half_turns / np.pi) * np.exp(1j * half_turns)
    places = complex(x, y) + heading * chords

    points = np.stack(np.broadcast_arrays(places.real, places.imag, heights), axis=-1)
    within = math.hypot(target.search_radius, SAMPLE_SPACING / 2)  # both paths are samples
    return bool(target.distances(points.reshape(-1, 3), within).min() < within)
