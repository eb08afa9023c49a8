"""Any number of scenes, stepped together. A scene is a course and the bodies on it: one, so far."""

import math
import weakref
from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.records import Table, as_bytes, copied, layout
from railgrind.common.compiled.rotations import from_angles
from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.cheats import Cheat
from railgrind.controllers.server import Rules
from railgrind.courses.course import Course
from railgrind.sim.addresses import ADDRESS_SHAPE, Addresses, addresses_of
from railgrind.sim.body import Body, State, TickLog
from railgrind.sim.bullet.world import WORLD_CAPACITY, World
from railgrind.sim.geometry import Geometry, Goal, build_geometry
from railgrind.sim.telemetry import Telemetry, as_telemetry, take_readings
from railgrind.sim.tick import PLACED, REREAD, STEPPED, command_bodies, read_bodies

_QUIET_TICK = np.zeros((), layout(TickLog))
_QUIET_TICK["rail"] = -1


class Placement(NamedTuple):
    position: Vector  # of the centre, m
    yaw: float  # rad
    speed: float  # m/s along the facing
    camera_yaw: float  # rad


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


def new_scene(
    course: Course, placement: Placement, config: Table, armed: int, steep_is_wall: bool
) -> Scene:
    """`config` is the body's row of settings, and `armed` has a bit for each trigger."""
    position, yaw, speed, camera_yaw = placement
    bodies = np.zeros(1, layout(Body))
    bodies["position"], bodies["orientation"] = position, from_angles(yaw, 0.0, 0.0)
    bodies["reported_velocity"] = (speed * math.cos(yaw), speed * math.sin(yaw), 0.0)
    bodies["camera_yaw"], bodies["armed"], bodies["steep_is_wall"] = (
        camera_yaw,
        armed,
        steep_is_wall,
    )
    as_bytes(bodies["config"])[:] = as_bytes(config)
    return Scene(course, bodies, _QUIET_TICK)


class Simulation:
    def __init__(self, size: int, config: Config, ticks: int, cheat: Cheat, goal: Goal) -> None:
        """`ticks` is the number in one step. Every body has the tick and radius of `config`."""
        self.bodies = np.zeros(size, layout(Body))
        self.logs = np.full((size, ticks), _QUIET_TICK)
        self.addresses = np.zeros((size, *ADDRESS_SHAPE), np.intp)
        self.courses: dict[int, Course] = {}  # by scene
        self._config, self._physics, self._goal = config, config.physics, goal
        self._ticks, self._cheat = range(ticks), int(cheat)
        self._geometries: dict[int, Geometry] = {}  # keeps alive what `addresses` points to
        self._known: dict[int, Geometry] = {}  # by the id of each course still in use
        self._lent = False
        self._groups = [self._group(first) for first in range(0, size, WORLD_CAPACITY)]

    def _group(self, first: int) -> _Group:
        rows = slice(first, first + WORLD_CAPACITY)
        size = len(self.bodies[rows])
        arrays = (self.bodies[rows], self.addresses[rows], self.logs[rows], np.zeros((size, 6)))
        return _Group(World(size, self._physics), first, *arrays)

    @property
    def is_populated(self) -> bool:
        """Whether every scene has been loaded."""
        return len(self.courses) == len(self.bodies)

    def geometry(self, course: Course) -> Geometry:
        """Built once, and kept for as long as the course lives."""
        if id(course) not in self._known:
            geometry = build_geometry(course, self._goal, self._config)
            self._known[id(course)] = geometry
            weakref.finalize(course, _forget, weakref.ref(self), id(course))
        return self._known[id(course)]

    def begin(self, index: int, scene: Scene) -> None:
        """Load a `new_scene`."""
        self.load(index, scene)
        self._read(index, PLACED)

    def load(self, index: int, scene: Scene, *, keep_world: bool = False) -> None:
        """With `keep_world`, what a user added to a lent world stays if the course does."""
        group, rows = self._groups[index // WORLD_CAPACITY], _bodies_of(index)
        same_course = keep_world and self.courses.get(index) is scene.course
        geometry = self.geometry(scene.course)
        self.courses[index], self._geometries[index] = scene.course, geometry
        self.addresses[rows] = addresses_of(geometry)
        as_bytes(self.bodies)[rows] = as_bytes(scene.bodies)
        as_bytes(self.logs)[rows] = as_bytes(scene.logs)
        if self._lent and not same_course:
            self._rebuild(group)
        else:
            self._put_in_world(index)

    def reconfigure(self, index: int, config: Table) -> None:
        """Give the bodies of a scene another row of settings."""
        as_bytes(self.bodies["config"])[_bodies_of(index)] = as_bytes(config)

    def scene(self, index: int) -> Scene:
        self.notice_users_changes()
        rows = _bodies_of(index)
        return Scene(self.courses[index], copied(self.bodies[rows]), copied(self.logs[rows]))

    def step(self, rules: Rules) -> None:
        """Hold each body's intent for a step. A world runs all its ticks while in cache."""
        gravity, cheat, rule_set = self._physics.gravity, self._cheat, int(rules)
        for world, first, bodies, addresses, logs, velocities in self._groups:
            for tick in self._ticks:
                if command_bodies(
                    bodies, addresses, gravity, cheat, rule_set, logs, tick, velocities
                ):
                    for slot in bodies["colliders_changed"].nonzero()[0].tolist():
                        self._update_colliders(first + slot)
                world.step(velocities)
                read_bodies(bodies, addresses, world.reports, STEPPED, logs, tick)

    def telemetry(self, index: int) -> Telemetry:
        self.notice_users_changes()
        (reading,) = take_readings(self.bodies[_bodies_of(index)])
        return as_telemetry(reading, self.logs[index], self.courses[index])

    def lend_world(self) -> World:
        """Hand a lone body's world to the user. From then on each reset builds it anew."""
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

    def _read(self, index: int, occasion: int) -> None:
        world, slot = self._groups[index // WORLD_CAPACITY].world, index % WORLD_CAPACITY
        world.read(slot)
        rows, report = _bodies_of(index), world.reports[slot : slot + 1]
        read_bodies(self.bodies[rows], self.addresses[rows], report, occasion, self.logs[rows], 0)

    def _rebuild(self, group: _Group) -> None:
        group.world.rebuild()
        for index in range(group.first, group.first + len(group.bodies)):
            if index in self.courses:
                self._put_in_world(index)
                if self._lent:
                    group.world.add_scenery(self.courses[index])

    def _put_in_world(self, index: int) -> None:
        world, slot = self._groups[index // WORLD_CAPACITY].world, index % WORLD_CAPACITY
        body = self.bodies[index]
        world.forget_filter(slot)
        report = [body[field] for field in ("position", "orientation", "reported_velocity", "spin")]
        world.place(slot, np.concatenate(report).tolist())
        self._update_colliders(index)

    def _update_colliders(self, index: int) -> None:
        world, slot = self._groups[index // WORLD_CAPACITY].world, index % WORLD_CAPACITY
        body = self.bodies[index]
        contacts = body["contacts"][: body["contact_count"]].tolist()
        world.set_plates(
            slot,
            [(point.tolist(), normal.tolist()) for _, point, normal, *_, has in contacts if has],
        )
        world.set_solid(slot, int(body["state"]) != State.GRIND, self.courses[index].ground)
        body["colliders_changed"] = False


def _bodies_of(scene: int) -> slice:
    return slice(scene, scene + 1)


def _forget(simulation: weakref.ref[Simulation], course_id: int) -> None:
    if (alive := simulation()) is not None:
        alive._known.pop(course_id, None)
