"""Any number of scenes, stepped together. A scene is a course and the bodies on it."""

import math
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.directory import Directory, directory_of
from railgrind.common.compiled.records import Table, as_bytes, copied, layout
from railgrind.common.compiled.rotations import from_angles
from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.cheats import Cheat
from railgrind.controllers.server import Rules
from railgrind.courses.course import Course
from railgrind.courses.grid import start_line
from railgrind.sim.addresses import Addresses
from railgrind.sim.body import Body, State, TickLog
from railgrind.sim.building import build_geometry
from railgrind.sim.bullet.world import World, world_capacity
from railgrind.sim.character.racer_collisions import settle_shoves
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.standings import line_up, rank_all
from railgrind.sim.riding import put_on_rail
from railgrind.sim.telemetry import Telemetry, as_telemetry, take_readings
from railgrind.sim.tick import PLACED, REREAD, STEPPED, command_bodies, read_bodies

_QUIET_TICK = np.zeros((), layout(TickLog))
_QUIET_TICK["rail"] = -1


class Placement(NamedTuple):
    position: Vector  # of the centre, m
    yaw: float  # rad
    speed: float  # m/s along the facing
    camera_yaw: float  # rad


class RailPlacement(NamedTuple):
    """Riding at Sprint, in the direction of the rail's points."""

    rail: int
    s: float  # m of arc length
    boost: float  # m/s


class Scene(NamedTuple):
    """A course, and all that the bodies on it need to go on from where they are."""

    course: Course
    bodies: Table
    logs: Table


class _Group(NamedTuple):
    """A world and its share of the simulation's arrays."""

    world: World
    first: int
    bodies: Table
    addresses: Addresses
    logs: Table
    velocities: Floats


class Simulation:
    def __init__(
        self, scenes: int, config: Config, ticks: int, cheats: Sequence[Cheat], goal: str | None
    ) -> None:
        """A scene has a body for each of `cheats`, and a step has so many `ticks`.

        Every body has the tick and radius of `config`.
        """
        self.racers, size = len(cheats), scenes * len(cheats)
        self.bodies = np.zeros(size, layout(Body))
        self.logs = np.full((size, ticks), _QUIET_TICK)
        self.addresses = np.zeros(size, np.intp)
        self.courses: dict[int, Course] = {}  # by body
        self._config, self._physics, self._goal = config, config.physics, goal
        self._ticks, self._cheats = range(ticks), np.array(cheats, np.int64)
        # By the id of each course still in use. It keeps alive what `addresses` points to.
        self._known: dict[int, tuple[Geometry, Directory]] = {}
        self._lent, self._capacity = False, world_capacity(self.racers)
        self._groups = [self._group(first) for first in range(0, size, self._capacity)]

    def _group(self, first: int) -> _Group:
        rows = slice(first, first + self._capacity)
        size = len(self.bodies[rows])
        arrays = (self.bodies[rows], self.addresses[rows], self.logs[rows], np.zeros((size, 6)))
        return _Group(World(size, self._physics, self.racers), first, *arrays)

    @property
    def is_populated(self) -> bool:
        """Whether every scene has been loaded."""
        return len(self.courses) == len(self.bodies)

    def bodies_of(self, scene: int) -> slice:
        return slice(scene * self.racers, (scene + 1) * self.racers)

    def course(self, scene: int) -> Course:
        return self.courses[scene * self.racers]

    def geometry(self, course: Course) -> Geometry:
        return self._built(course)[0]

    def _built(self, course: Course) -> tuple[Geometry, Directory]:
        """Built once, and kept for as long as the course lives."""
        if id(course) not in self._known:
            geometry = build_geometry(course, self._goal, self._config)
            self._known[id(course)] = geometry, directory_of(geometry)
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
    ) -> None:
        """`config` is the bodies' row of settings, and `armed` has a bit for each trigger."""
        geometry, bodies = self.geometry(course), np.zeros(self.racers, layout(Body))
        as_bytes(bodies["config"])[:] = as_bytes(config)
        for seat, placement in enumerate(placements):
            body = bodies[seat]
            if isinstance(placement, RailPlacement):
                put_on_rail(bodies, seat, geometry.rails, *placement)
            else:
                position, yaw, speed, body["camera_yaw"] = placement
                body["position"], body["orientation"] = position, from_angles(yaw, 0.0, 0.0)
                body["reported_velocity"] = (speed * math.cos(yaw), speed * math.sin(yaw), 0.0)
            body["armed"], body["steep_is_wall"], racing = armed, steep_is_wall, body["racing"]
            body["route"]["keeps_best"] = keeps_best
            racing["seat"], racing["racers"] = seat, self.racers
            racing["place"] = racing["first_place"] = 1
        self.load(index, Scene(course, bodies, _QUIET_TICK))
        self._read(index, PLACED)
        if self.racers > 1:
            lap = float(geometry.facts["length"][0])
            line_up(self.bodies[self.bodies_of(index)], start_line(course), lap)

    def load(self, index: int, scene: Scene, *, keep_world: bool = False) -> None:
        """With `keep_world`, what a user added to a lent world stays if the course does."""
        rows = self.bodies_of(index)
        same_course = keep_world and self.courses.get(rows.start) is scene.course
        self.addresses[rows] = self._built(scene.course)[1].ctypes.data
        self.courses |= dict.fromkeys(range(rows.start, rows.stop), scene.course)
        as_bytes(self.bodies)[rows] = as_bytes(scene.bodies)
        as_bytes(self.logs)[rows] = as_bytes(scene.logs)
        if self._lent and not same_course:  # a lent world holds this one scene
            self._groups[0].world.rebuild()
        for row in range(rows.start, rows.stop):
            self._put_in_world(row)
        if self._lent and not same_course:
            self._groups[0].world.add_scenery(scene.course)

    def reconfigure(self, index: int, config: Table) -> None:
        """Give the bodies of a scene another row of settings."""
        as_bytes(self.bodies["config"])[self.bodies_of(index)] = as_bytes(config)

    def scene(self, index: int) -> Scene:
        self.notice_users_changes()
        rows = self.bodies_of(index)
        return Scene(self.course(index), copied(self.bodies[rows]), copied(self.logs[rows]))

    def step(self, rules: Rules, ticks: range | None = None) -> None:
        """Hold each body's intent for a step, or some `ticks` of it.

        A world runs them all while it is in cache.
        """
        gravity, cheats, rule_set = self._physics.gravity, self._cheats, int(rules)
        is_race = self.racers > 1
        for world, first, bodies, addresses, logs, velocities in self._groups:
            for tick in ticks or self._ticks:
                if command_bodies(
                    bodies, addresses, gravity, cheats, rule_set, logs, tick, velocities
                ):
                    for slot in bodies["colliders_changed"].nonzero()[0].tolist():
                        self._update_colliders(first + slot)
                world.step(velocities)
                if is_race and settle_shoves(bodies, addresses, velocities, world.reports):
                    for slot in bodies["racing"]["is_put_back"].nonzero()[0].tolist():
                        world.place(slot, world.reports[slot].tolist())
                read_bodies(bodies, addresses, world.reports, STEPPED, logs, tick)
        if is_race:
            rank_all(self.bodies)

    def telemetry(self, row: int) -> Telemetry:
        """Of one body."""
        self.notice_users_changes()
        (reading,) = take_readings(self.bodies[row : row + 1])
        return as_telemetry(reading, self.logs[row], self.courses[row])

    def lend_world(self) -> World:
        """Hand a lone scene's world to the user. From then on each reset builds it anew."""
        world = self._groups[0].world
        if not self._lent and self.courses:
            world.add_scenery(self.courses[0])
        self._lent = True
        return world

    @property
    def lent_world(self) -> World | None:
        return self._groups[0].world if self._lent else None

    def notice_users_changes(self) -> None:
        """A user who holds the world may have moved or pushed the body since the last step."""
        if self._lent and self.courses:
            self._read(0, REREAD)

    def close(self) -> None:
        for group in self._groups:
            group.world.close()

    def _slot_of(self, row: int) -> tuple[World, int]:
        """A body's world, and its slot there."""
        return self._groups[row // self._capacity].world, row % self._capacity

    def _read(self, index: int, occasion: int) -> None:
        rows = self.bodies_of(index)
        world, first = self._slot_of(rows.start)
        for slot in range(first, first + self.racers):
            world.read(slot)
        reports = world.reports[first : first + self.racers]
        read_bodies(self.bodies[rows], self.addresses[rows], reports, occasion, self.logs[rows], 0)

    def _put_in_world(self, row: int) -> None:
        (world, slot), body = self._slot_of(row), self.bodies[row]
        world.forget_filter(slot)
        report = [body[field] for field in ("position", "orientation", "reported_velocity", "spin")]
        world.place(slot, np.concatenate(report).tolist())
        self._update_colliders(row)

    def _update_colliders(self, row: int) -> None:
        (world, slot), body = self._slot_of(row), self.bodies[row]
        contacts = body["contacts"][: body["contact_count"]].tolist()
        world.set_plates(
            slot,
            [(point.tolist(), normal.tolist()) for _, point, normal, *_, has in contacts if has],
        )
        is_solid = int(body["state"]) != State.GRIND and not body["racing"]["is_out"]
        world.set_solid(slot, is_solid, self.courses[row].ground)
        body["colliders_changed"] = False


def _forget(simulation: weakref.ref[Simulation], course_id: int) -> None:
    if (alive := simulation()) is not None:
        alive._known.pop(course_id, None)
