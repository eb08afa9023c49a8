"""Where a body is put to practise an obstacle of a maze: on its way there, and able to pass."""

import math

import numpy as np

from railgrind.common.compiled.records import Table, by_attribute
from railgrind.common.compiled.vectors import (
    Vector,
    add,
    heading,
    load,
    mix,
    subtract,
    turned,
)
from railgrind.config import Config
from railgrind.controllers.kinematics import air_swerve, flight_distance, launch, speed_after
from railgrind.rails.exit_speed import sprint_along
from railgrind.rails.grind import FAST, SPRINT, STAND, level_speed
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.maze import maze_in
from railgrind.sim.progress.maze_obstacles import Hazard
from railgrind.sim.progress.ways import FINISH, Link, Way, gap_of, on_top, to_edge
from railgrind.sim.simulation import Placement, RailPlacement

_NEAR_SHARE = 0.4  # of the starts before a leap, where a random jump may pass
_NEAR, _FAR = (0.0, 3.0), (11.0, 29.0)  # m before a take-off
_BEFORE_EXIT = (2.0, 22.0)  # m
_ARRIVAL_SHARE, _RUN_UP_SHARE = 0.25, 0.15  # of the starts for a platform
_LANDED_SHARE = 0.3  # of the starts along a rail, which are at its beginning
_ARRIVAL = (1.0, 6.0)  # m before the take-off toward it
# An agent that makes for the nearest branch tries another only where it is torn between two.
_TORN_SHARE = 0.7  # of the starts at a fork with a dead end
_TURNED = (0.05, 0.6)  # of the way from that to its neighbour, where such a start heads
_FLOWN = 0.15  # s since the take-off, at a start in the air
_SUDDEN = 1e3  # m/s², in place of an infinite acceleration
_MARGIN = 0.5  # m from the end of a rail or the edge of a platform


class RunUps:
    def __init__(
        self, geometry: Geometry, config: Config, row: Table, rng: np.random.Generator
    ) -> None:
        """`row` is `config` as a table."""
        self._rails, self._config, self._row, self._rng = geometry.rails, config, row, rng
        self._ways, self._links = maze_in(geometry)

    def along_rail(self, rail: int) -> RailPlacement:
        """Anywhere short of the approach to its end, or to a finish that lies along it."""
        length, link = self._rails.paths[rail]["length"], self._links[self._way(rail).first_link]
        if link["target"] == FINISH:
            length = min(length, link["take_off_s"])
        s = self._rng.uniform(-_LANDED_SHARE, 1 - _LANDED_SHARE) / (1 - _LANDED_SHARE)
        return self._riding(rail, s * max(length - _FAR[0], 1.0), SPRINT)

    def to_exit(self, rail: int) -> RailPlacement:
        path = self._rails.paths[rail]
        event = self._rails.exits[path["first_exit"] + self._rng.integers(path["exits"])]
        return self._riding(rail, event - self._rng.uniform(*_BEFORE_EXIT), SPRINT)

    def to_leap(self, rail: int) -> Placement | RailPlacement:
        """Near the take-off there is no time to slow down, so it starts at the level that suits."""
        way, link = self._way(rail), self._any_open_link(rail)
        if way.hazard == Hazard.FORK and (aim := self._between_branches(way)):
            return self._swerving(way, link, aim)
        take_off_s, level, before = link.take_off_s, SPRINT, _FAR
        if way.is_zipline:  # its link drops straight down, but a rider must let go sooner
            take_off_s -= max(self._rolled(way, link, SPRINT) - gap_of(link), 0.0)
        if self._rng.random() < _NEAR_SHARE:
            before, level = _NEAR, SPRINT if way.is_zipline else self._fastest_level(way, link)
        return self._riding(rail, take_off_s - self._rng.uniform(*before), level)

    def to_platform(self, platform: int) -> Placement | RailPlacement:
        """About to land on it, or on a run-up from its far side, or anywhere on it."""
        way, link, draw = self._way(platform), self._any_open_link(platform), self._rng.random()
        rows = np.flatnonzero((self._links["target"] == platform) & self._links["is_open"])
        source = source_of(self._ways, rows[0]) if len(rows) else platform
        if draw < _ARRIVAL_SHARE and not self._ways[source]["is_platform"]:
            take_off_s = self._links[rows[0]]["take_off_s"]
            return self._riding(source, take_off_s - self._rng.uniform(*_ARRIVAL), SPRINT)
        if draw > 1 - _RUN_UP_SHARE and gap_of(link) > self._config.physics.radius:
            return self._running(way, link)
        if len(rows) and (aim := self._between_branches(way)):
            return self._veering(way, load(self._links[rows[0]]["entry"]), aim)
        return self._roaming(way)

    def _between_branches(self, way: Way) -> Vector | None:
        """For some starts at a fork with a dead end, a point between that and its neighbour."""
        own = self._links[way.first_link :][: way.links]
        leads_on = np.isfinite(own["to_go"])
        if leads_on.all() or self._rng.random() > _TORN_SHARE:
            return None
        dead = self._rng.choice(own[~leads_on])
        good = min(own[leads_on], key=lambda link: math.dist(link["entry"], dead["entry"]))
        if not way.is_platform and abs(dead["aside"]) > abs(good["aside"]) - _MARGIN:
            return None  # a flight cannot swerve back from the far side
        return mix(load(dead["entry"]), load(good["entry"]), self._rng.uniform(*_TURNED))

    def _swerving(self, way: Way, link: Link, aim: Vector) -> Placement:
        """Just after the jump."""
        config, take_off = self._config, load(link.take_off)
        yaw = heading(subtract(aim, take_off))
        speed, rise = launch(way.top_speed, link.slope, config.jump.speed)
        sunk = config.physics.gravity * _FLOWN
        flown = (speed * _FLOWN, 0.0, (rise - sunk / 2) * _FLOWN + config.physics.radius)
        return Placement(
            add(take_off, turned(flown, yaw)), yaw, speed, 0.0, rise - sunk, link.take_off_s
        )

    def _veering(self, way: Way, landing: Vector, aim: Vector) -> Placement:
        """Some way across from where a rider lands."""
        share = self._rng.uniform(0.1, 1.0)
        feet = on_top(way, mix(landing, load(way.centre), share))
        speed = self._config.gait.top_speed * self._rng.uniform(0.2, 1.0 - share / 2)
        centre = add(feet, (0.0, 0.0, self._config.physics.radius))
        return Placement(centre, heading(subtract(aim, feet)), speed, 0.0)

    def _running(self, way: Way, link: Link) -> Placement:
        take_off, gait = load(link.take_off), self._config.gait
        yaw = heading(subtract(load(link.entry), take_off))
        room = max(to_edge(way, take_off, yaw + math.pi) - 2 * _MARGIN, 0.0)
        run = room * self._rng.random()
        speed = min(speed_after(0.0, min(gait.acceleration, _SUDDEN), run), gait.top_speed)
        offset = turned((run - room - _MARGIN, 0.0, self._config.physics.radius), yaw)
        return Placement(add(take_off, offset), yaw, speed, 0.0)

    def _roaming(self, way: Way) -> Placement:
        """Facing any way, at a speed from which it can stop."""
        rng = self._rng
        reach = np.maximum((way.half_length - _MARGIN, way.half_width - _MARGIN), 0.0)
        x, y = rng.uniform(-reach, reach)
        centre = add(load(way.centre), turned((x, y, self._config.physics.radius), way.yaw))
        yaw, gait = rng.uniform(-math.pi, math.pi), self._config.gait
        room = max(to_edge(way, centre, yaw) - 4 * _MARGIN, 0.0)
        most = min(speed_after(0.0, min(gait.deceleration, _SUDDEN), room), gait.top_speed)
        return Placement(centre, yaw, most * rng.random(), 0.0)

    def _riding(self, rail: int, s: float, level: int) -> RailPlacement:
        """With the boost of a sprint from the rail's start."""
        path = self._rails.paths[rail]
        length = float(path["length"])
        if s < 0.0 and not path["closed"]:  # as just after a landing
            s, level = 0.0, STAND
        on_it = max(min(s, length - _MARGIN), min(_MARGIN, length / 2))
        s = s % length if path["closed"] else on_it
        ridden = self._rails.samples[path["first"] :][: round(s / length * path["intervals"]) + 1]
        _, boost = sprint_along(ridden["position"].copy(), self._row["grind"])
        return RailPlacement(rail, float(s), level, boost)

    def _way(self, number: int) -> Way:
        way: Way = by_attribute(self._ways[number])
        return way

    def _any_open_link(self, number: int) -> Link:
        own = self._links[self._ways[number]["first_link"] :][: self._ways[number]["links"]]
        rows = np.flatnonzero(np.isfinite(own["to_go"]))
        link: Link = by_attribute(own[rows[self._rng.integers(len(rows))]])
        return link

    def _fastest_level(self, way: Way, link: Link) -> int:
        """At which a rider neither overshoots nor fails to turn in time."""
        if link.target == FINISH:
            return SPRINT
        is_platform = self._ways[link.target]["is_platform"]
        catch = 0.0 if is_platform else self._rails.paths[link.target]["search_radius"]
        gap, config = gap_of(link), self._config
        for level in (SPRINT, FAST):
            swerve = air_swerve(self._exit_speed(way, level), gap, config.turning, config.jump)
            if (
                self._rolled(way, link, level) < gap + link.room
                and abs(link.aside) <= swerve + catch
            ):
                return level
        return STAND

    def _exit_speed(self, way: Way, level: int) -> float:
        grind = self._config.grind
        return way.top_speed - grind.sprint_speed + level_speed(level, grind)

    def _rolled(self, way: Way, link: Link, level: int) -> float:
        """Metres flown from the take-off with no jump, down to the height of the entry."""
        speed, rise = launch(self._exit_speed(way, level), link.slope, 0.0)
        drop = load(link.take_off)[2] - load(link.entry)[2]
        return flight_distance(speed, rise, drop, self._config.physics.gravity)


def source_of(ways: Table, link: int) -> int:
    """The way that a link leaves."""
    return int(ways["first_link"].searchsorted(link, side="right")) - 1
