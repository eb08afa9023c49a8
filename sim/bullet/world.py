"""One Bullet world.

Up to 64 bodies share a world. Their courses lie over each other at the origin, which keeps every
rollout identical to a solo one, and collision filters keep the scenes apart.

Walls and ground reach Bullet as small flat plates, at the points where the body presses on them. A
whole mesh would kick the body at its inner edges, take long to build and never be freed.
"""

import math
import os
import warnings
import weakref
from collections.abc import Sequence

import numpy as np
import pybullet

from railgrind.common.compiled.rotations import from_angles
from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats
from railgrind.controllers.settings import Physics
from railgrind.courses.course import Course
from railgrind.sim.body import SOLVER_ITERATIONS
from railgrind.sim.bullet import stepping
from railgrind.sim.bullet.shapes import add_course, add_static, triangle_shape

_MOST_BODIES, _MOST_RACES = 64, 16

# Collision groups. The lowest bits are Bullet's defaults, so users' own bodies have them.
_USERS, _FLOOR = 0x3F, 0x80
_PLATE = [(0.0, -2.0, -1.0), (0.0, 2.0, -1.0), (0.0, 0.0, 2.0)]  # faces +x
_LEVEL = (0.0, 0.0, 0.0, 1.0)
_DYNAMICS = {
    "mass": 1.0,  # kg; Bullet takes a new inertia only with a mass
    "localInertiaDiagonal": (0.1, 0.1, 0.1),  # kg m²
    **dict.fromkeys(("lateralFriction", "restitution", "linearDamping", "angularDamping"), 0.0),
}


def world_capacity(racers: int) -> int:
    """The most bodies in one world, in whole scenes of so many."""
    return _MOST_BODIES if racers == 1 else racers * min(_MOST_BODIES // racers, _MOST_RACES)


class World:
    def __init__(self, size: int, physics: Physics, racers: int = 1) -> None:
        """The slots come in scenes of `racers`."""
        self._physics, self._racers = physics, racers
        self._row_length = math.isqrt(_MOST_BODIES) if racers == 1 else racers
        self.client_id: int = pybullet.connect(pybullet.DIRECT)
        if self.client_id < 0:
            raise RuntimeError("PyBullet has no free client; close some envs")
        # Ids are reused, so only the process that connected may disconnect, and only once.
        self.close = weakref.finalize(self, _disconnect, self.client_id, os.getpid())
        self.reports = np.zeros((size, stepping.REPORT_SIZE))
        self._build()
        self._answers = (0, 0)  # where the fast path reads; zeros for PyBullet's own calls
        if stepping.HAS_C_API:
            self._open_fast_path()

    def _open_fast_path(self) -> None:
        """Find where Bullet answers, and prove it against PyBullet's own calls."""
        rng = np.random.default_rng()  # unseeded, or a dead client's memory could hold these poses
        motions = rng.uniform(-1.0, 1.0, (2, len(self.bodies), 6))
        self.step(motions[0])
        self._answers = stepping.find_answers(self.client_id, self.bodies[0])
        self.step(motions[1])
        public = [stepping.read_body(self.client_id, body) for body in self.bodies]
        if not (self._answers[0] and np.array_equal(self.reports, public)):
            self._answers = (0, 0)
            warnings.warn(
                "railgrind's fast way to read PyBullet fails its check with this build, so the "
                "slower public calls are used; the results are the same",
                RuntimeWarning,
                stacklevel=1,
            )

    def rebuild(self) -> None:
        """Start again with nothing but the floor and the bodies."""
        pybullet.resetSimulation(physicsClientId=self.client_id)
        self._build()

    def _build(self) -> None:
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=self._physics.dt,
            collisionFilterMode=0,
            # A contact's outcome depends on the pose alone: not on the past or on other bodies.
            deterministicOverlappingPairs=1,
            solverResidualThreshold=0,
            warmStartingFactor=0,
            numSolverIterations=SOLVER_ITERATIONS,
            minimumSolverIslandSize=1024,  # one call of the solver for all bodies is faster
            # Penetration is undone in one tick, without adding to the velocity.
            useSplitImpulse=1,
            splitImpulsePenetrationThreshold=0,
            contactERP=1,
            physicsClientId=self.client_id,
        )
        pybullet.setGravity(0, 0, -self._physics.gravity, self.client_id)
        floor = pybullet.createCollisionShape(pybullet.GEOM_PLANE, physicsClientId=self.client_id)
        self._floor = add_static(self.client_id, floor)
        self._filter(self._floor, _FLOOR, -1)
        self._plate_shape = triangle_shape(self.client_id, _PLATE)
        # Not from a file: on Windows, Bullet cannot open one in a folder with a non-ASCII name.
        sphere = pybullet.createCollisionShape(
            pybullet.GEOM_SPHERE, self._physics.radius, physicsClientId=self.client_id
        )
        self.bodies = [self._add_character(slot, sphere) for slot in range(len(self.reports))]
        self._body_ids = np.array(self.bodies, np.intc)
        self._masks = [0] * len(self.bodies)
        self._plates: list[list[int]] = [[] for _ in self.bodies]
        self._scenery = set(_bodies_in(self.client_id))

    def users_bodies(self) -> list[int]:
        """The bodies that a user has added."""
        ours = self._scenery.union(*self._plates)
        return [body for body in _bodies_in(self.client_id) if body not in ours]

    def forget_filter(self, slot: int) -> None:
        """Filtering a body again puts it last in Bullet's pair order, whatever came before."""
        self._masks[slot] = 0

    def add_scenery(self, course: Course) -> None:
        """The whole course, for users' own rays and bodies to meet. The character does not."""
        if not course.ground:
            self._filter(self._floor, _FLOOR, 0)
        for body in add_course(self.client_id, course):
            self._filter(body, 2, _USERS)
            self._scenery.add(body)

    def place(self, slot: int, report: Sequence[float]) -> None:
        """Write a pose and then the velocities, which writing a pose zeroes."""
        body = self.bodies[slot]
        pybullet.resetBasePositionAndOrientation(body, report[:3], report[3:7], self.client_id)
        pybullet.resetBaseVelocity(body, report[7:10], report[10:], self.client_id)

    def set_solid(self, slot: int, solid: bool, ground: bool) -> None:
        """A body that is not solid passes through everything."""
        rivals = self._body_group(slot) if self._racers > 1 else 0
        meets = self._plate_group(slot) | rivals | _USERS | (_FLOOR if ground else 0)
        if (mask := meets if solid else 1 << 30) != self._masks[slot]:
            self._masks[slot] = mask
            self._filter_scene(slot)

    def set_plates(self, slot: int, contacts: Sequence[tuple[Vector, Vector]]) -> None:
        """Put a plate at each (point, normal), and the slot's other plates out of the way."""
        plates = self._plates[slot]
        while len(plates) < len(contacts):
            plates.append(add_static(self.client_id, self._plate_shape))
            self._filter(plates[-1], self._plate_group(slot), self._body_group(slot))
            if self._racers > 1:
                self._filter_scene(slot)
        for index, plate in enumerate(plates):
            point, attitude = _parking_place(slot, index + 1), _LEVEL
            if index < len(contacts):
                point, (x, y, z) = contacts[index]
                attitude = from_angles(math.atan2(y, x), math.atan2(-z, math.hypot(x, y)), 0.0)
            pybullet.resetBasePositionAndOrientation(plate, point, attitude, self.client_id)

    def step(self, velocities: Floats) -> None:
        """Give each body its linear and angular velocity, step Bullet once and read them back."""
        client_id, answers, reports = self.client_id, self._answers, self.reports
        if not answers[0]:
            stepping.step_through_python(client_id, self.bodies, velocities, reports)
        elif not stepping.step_through_c(client_id, *answers, self._body_ids, velocities, reports):
            for slot in range(len(self.bodies)):  # PyBullet raises the error for what is missing
                self.read(slot)

    def read(self, slot: int) -> None:
        """Fill one row of `reports`."""
        self.reports[slot] = stepping.read_body(self.client_id, self.bodies[slot])

    def _add_character(self, slot: int, sphere: int) -> int:
        body: int = pybullet.createMultiBody(
            _DYNAMICS["mass"],
            sphere,
            basePosition=_parking_place(slot, 0),
            useMaximalCoordinates=True,
            physicsClientId=self.client_id,
        )
        pybullet.changeDynamics(body, -1, **_DYNAMICS, physicsClientId=self.client_id)
        return body

    def _filter(self, body: int, group: int, mask: int) -> None:
        pybullet.setCollisionFilterGroupMask(body, -1, group, mask, self.client_id)

    def _filter_scene(self, slot: int) -> None:
        """All of its bodies, so that Bullet resolves their contacts in the order of the seats."""
        first = slot - slot % self._racers
        for each in range(first, first + self._racers):
            self._filter(self.bodies[each], self._body_group(each), self._masks[each])

    # A pair collides only if each group meets the other's mask. The slots are set out in rows, and
    # a bit for the column with one for the row tells them apart. A race is one row.

    def _plate_group(self, slot: int) -> int:
        return 1 << (8 + slot % self._row_length)

    def _body_group(self, slot: int) -> int:
        return 1 << (8 + self._row_length + slot // self._row_length)


def _bodies_in(client_id: int) -> list[int]:
    count = pybullet.getNumBodies(client_id)
    return [pybullet.getBodyUniqueId(serial, client_id) for serial in range(count)]


def _parking_place(slot: int, index: int) -> Vector:
    return (-3e7 + 20.0 * slot, 20.0 * index, 10.0)


def _disconnect(client_id: int, owner: int) -> None:
    if os.getpid() == owner and pybullet.isConnected(client_id):
        pybullet.disconnect(client_id)
