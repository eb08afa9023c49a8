"""Any number of scenes, stepped together. A scene is a course and the bodies on it."""

import math
import weakref
from collections.abc import Sequence
from copy import copy
from functools import cache
from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.directory import Directory, directory_of
from railgrind.common.compiled.kernels import awaits_caching
from railgrind.common.compiled.records import Table, as_bytes, as_table, layout
from railgrind.common.compiled.rotations import from_angles
from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Indices
from railgrind.common.worker import Worker, is_worker, usable_cores
from railgrind.config import Config
from railgrind.controllers.cheats import Cheat
from railgrind.controllers.server import Rules
from railgrind.courses.course import Course
from railgrind.courses.grid import start_line
from railgrind.sim.body import Body, TickLog
from railgrind.sim.building import build_geometry
from railgrind.sim.bullet.world import World, world_capacity
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.goals import GOALS, goal_on
from railgrind.sim.progress.standings import line_up
from railgrind.sim.riding import put_on_rail
from railgrind.sim.stepping import put_scenes, read_scene, run_ticks
from railgrind.sim.telemetry import Telemetry, as_telemetry, take_readings

_QUIET_TICK = np.zeros(1, layout(TickLog))
_QUIET_TICK["rail"] = -1


class Placement(NamedTuple):
    position: Vector  # of the centre, m
    yaw: float  # rad
    speed: float  # m/s along the facing
    camera_yaw: float  # rad
    rise: float = 0.0  # m/s upward
    left_at: float = 0.0  # m along the rail that a flight has just left


class RailPlacement(NamedTuple):
    """Riding in the direction of the rail's points."""

    rail: int
    s: float  # m of arc length
    level: int
    boost: float  # m/s


class SavedScenes(NamedTuple):
    """Courses, and all that the bodies on them need to go on from where they are."""

    courses: Sequence[Course]
    bodies: Table  # these two as lumps of bytes, by scene and seat
    logs: Table


class _Built(NamedTuple):
    geometry: Geometry
    config: Config  # that it was built for
    directory: Directory
    address: int  # of that


class Simulation:
    def __init__(
        self, scenes: int, config: Config, ticks: int, cheats: Sequence[Cheat], goal: str | None
    ) -> None:
        """A scene has a body for each of `cheats`, and a step has so many `ticks`.

        Every body has the tick and radius of `config`.
        """
        _compile_on_spare_core()
        self.racers, size = len(cheats), scenes * len(cheats)
        self.bodies = np.zeros(size, layout(Body))
        self.logs = np.full((size, ticks), _QUIET_TICK)
        self.addresses = np.zeros(size, np.intp)
        self.courses: dict[int, Course] = {}  # by body
        self._config, self._physics, self._goal = config, config.physics, goal
        self._ticks, self._cheats = range(ticks), np.array(cheats, np.int64)
        self._known: dict[int, _Built] = {}  # by the id of each course still in use
        self._lent, capacity = False, world_capacity(self.racers)
        self._worlds = [
            World(min(capacity, size - first), self._physics, self.racers)
            for first in range(0, size, capacity)
        ]
        self._directories = np.array([world.directory.ctypes.data for world in self._worlds])
        self._everyone = np.arange(scenes)
        self._bodies_by_scene, self._logs_by_scene = (
            as_bytes(table).reshape(scenes, -1) for table in (self.bodies, self.logs)
        )

    @property
    def is_populated(self) -> bool:
        """Whether every scene has been loaded."""
        return len(self.courses) == len(self.bodies)

    def bodies_of(self, scene: int) -> slice:
        return slice(scene * self.racers, (scene + 1) * self.racers)

    def course(self, scene: int) -> Course:
        return self.courses[scene * self.racers]

    def geometry(self, course: Course) -> Geometry:
        return self._built(course).geometry

    def prepare(self, course: Course, config: Config | None) -> Course:
        """Build it for an episode's settings. Gives a copy if it was built for others already."""
        own = config if config and GOALS[self._goal].follows_settings else self._config
        built_for = self._built(course, own).config
        return course if built_for is own or built_for == own else self.prepare(copy(course), own)

    def _built(self, course: Course, config: Config | None = None) -> _Built:
        """Built once, and kept for as long as the course lives."""
        if id(course) not in self._known:
            geometry = build_geometry(course, self._goal, config or self._config)
            directory = directory_of(geometry)
            built = _Built(geometry, config or self._config, directory, directory.ctypes.data)
            self._known[id(course)] = built
            weakref.finalize(course, _forget, weakref.ref(self), id(course))
        return self._known[id(course)]

    def begin(
        self,
        index: int,
        course: Course,
        placements: Sequence[Placement | RailPlacement],
        config: Table,
        armed: int,
        steep_is_wall: bool,
        keeps_best: bool = False,
        is_practice: bool = False,
    ) -> None:
        """`config` is the bodies' row of settings, and `armed` has a bit for each trigger."""
        geometry, bodies = self.geometry(course), np.zeros(self.racers, layout(Body))
        as_bytes(bodies["config"])[:] = as_bytes(config)
        for seat, placement in enumerate(placements):
            body = bodies[seat]
            if isinstance(placement, RailPlacement):
                put_on_rail(bodies, seat, geometry.rails, *placement)
            else:
                position, yaw, speed, body["camera_yaw"], rise, body["ride"]["s"] = placement
                body["position"], body["orientation"] = position, from_angles(yaw, 0.0, 0.0)
                body["reported_velocity"] = (speed * math.cos(yaw), speed * math.sin(yaw), rise)
            body["armed"], body["steep_is_wall"], racing = armed, steep_is_wall, body["racing"]
            body["route"]["keeps_best"], body["route"]["is_practice"] = keeps_best, is_practice
            racing["seat"], racing["racers"] = seat, self.racers
            racing["place"] = racing["first_place"] = 1
        indices = self._everyone[index : index + 1]
        self.load(indices, SavedScenes([course], as_bytes(bodies), as_bytes(_QUIET_TICK)))
        self._read(index, is_new=True)
        if self.racers > 1:
            lap = float(geometry.facts["length"][0])
            line_up(self.bodies[self.bodies_of(index)], start_line(course), lap)

    def load(self, indices: Indices, scenes: SavedScenes, *, keep_world: bool = False) -> None:
        """Put saved scenes in the places of those at `indices`. Any may go in any place.

        With `keep_world`, what a user added to a lent world stays if the course does.
        """
        racers, courses, has_moved = self.racers, self.courses, False
        for index, course in zip(indices.tolist(), scenes.courses, strict=True):
            if courses.get(index * racers) is not course:
                rows, has_moved = self.bodies_of(index), True
                self.addresses[rows] = self._built(course).address
                courses |= dict.fromkeys(range(rows.start, rows.stop), course)
        self._bodies_by_scene[indices], self._logs_by_scene[indices] = scenes.bodies, scenes.logs
        is_rebuilt = self._lent and (has_moved or not keep_world)  # it holds this one scene
        if is_rebuilt:
            self._worlds[0].rebuild()
        self.put_in_worlds(indices)
        if is_rebuilt:
            self._worlds[0].add_scenery(courses[0])

    def put_in_worlds(self, indices: Indices) -> None:
        """Tell Bullet of scenes whose bodies were written over, on the courses that they had."""
        put_scenes(self._directories, self.bodies, self.addresses, indices, self.racers)

    def reconfigure(self, index: int, config: Table) -> None:
        """Give the bodies of a scene another row of settings."""
        as_bytes(self.bodies["config"])[self.bodies_of(index)] = as_bytes(config)

    def save(self, indices: Indices) -> SavedScenes:
        self.notice_users_changes()
        courses = [self.courses[index * self.racers] for index in indices.tolist()]
        return SavedScenes(courses, self._bodies_by_scene[indices], self._logs_by_scene[indices])

    def step(self, rules: Rules, ticks: range | None = None) -> None:
        """Hold each body's intent for a step, or some `ticks` of it."""
        ticks, gravity = ticks or self._ticks, self._physics.gravity
        arrays = self._directories, self.bodies, self.addresses, self.logs, self._cheats
        run_ticks(*arrays, gravity, int(rules), ticks.start, ticks.stop)

    def telemetry(self, row: int) -> Telemetry:
        """Of one body."""
        self.notice_users_changes()
        (reading,) = take_readings(self.bodies[row : row + 1])
        return as_telemetry(reading, self.logs[row], self.courses[row])

    def obstacle_at(self, row: int) -> str:
        """The kind that a body is at."""
        course = self.courses[row]
        goal = GOALS[goal_on(course, self._goal)]
        return goal.obstacle_at(self.bodies[row], self.geometry(course))

    def lend_world(self) -> World:
        """Hand a lone scene's world to the user. From then on each reset builds it anew."""
        world = self._worlds[0]
        if not self._lent and self.courses:
            world.add_scenery(self.courses[0])
        self._lent = True
        return world

    @property
    def lent_world(self) -> World | None:
        return self._worlds[0] if self._lent else None

    def notice_users_changes(self) -> None:
        """A user who holds the world may have moved or pushed the body since the last step."""
        if self._lent and self.courses:
            self._read(0, is_new=False)

    def close(self) -> None:
        for world in self._worlds:
            world.close()

    def _read(self, index: int, *, is_new: bool) -> None:
        read_scene(self._directories, self.bodies, self.addresses, index, self.racers, is_new)


@cache
def _compile_on_spare_core() -> Worker | None:
    """The tick compiles there, while this process compiles what makes and observes courses."""
    if not awaits_caching(run_ticks) or usable_cores() < 2 or is_worker():
        return None
    helper = Worker(quiet=True)
    helper.send(_run_first_tick)
    return helper


def _run_first_tick() -> None:
    config, start = Config(), Placement((0.0, 0.0, 1.0), 0.0, 0.0, 0.0)
    simulation = Simulation(1, config, 1, [Cheat.NONE], None)
    simulation.begin(0, Course(), [start], as_table(config), 0, False)
    simulation.step(Rules.NONE)


def _forget(simulation: weakref.ref[Simulation], course_id: int) -> None:
    if (alive := simulation()) is not None:
        alive._known.pop(course_id, None)
