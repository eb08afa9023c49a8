"""One Bullet world.

Up to 64 bodies share a world. Their courses lie over each other at the origin, which keeps every
rollout identical to a solo one, and collision filters keep the scenes apart.
"""

import math
import os
import warnings
import weakref
from functools import partial

import numpy as np
import pybullet

from railgrind.common.compiled.directory import directory_of
from railgrind.common.compiled.kernels import kernel
from railgrind.common.compiled.records import layout
from railgrind.controllers.settings import Physics
from railgrind.courses.course import Course
from railgrind.sim.body import SOLVER_ITERATIONS
from railgrind.sim.bullet import c_api, calls
from railgrind.sim.bullet.calls import Connection, Slot, WorldTables
from railgrind.sim.bullet.colliders import FLOOR, USERS, parking_place
from railgrind.sim.bullet.shapes import add_course, add_static, triangle_shape

_MOST_BODIES, _MOST_RACES = 64, 16
_PLATE = [(0.0, -2.0, -1.0), (0.0, 2.0, -1.0), (0.0, 0.0, 2.0)]  # faces +x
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
        self.client_id: int = pybullet.connect(pybullet.DIRECT)
        if self.client_id < 0:
            raise RuntimeError("PyBullet has no free client; close some envs")
        # Ids are reused, so only the process that connected may disconnect, and only once.
        self.close = weakref.finalize(self, _disconnect, self.client_id, os.getpid())
        self.tables = WorldTables(
            np.zeros(1, layout(Connection)),
            np.zeros(size, layout(Slot)),
            np.zeros((size, 6)),
            np.zeros((size, c_api.REPORT_SIZE)),
        )
        self.directory, self._server = directory_of(self.tables), partial(calls.serve, self.tables)
        self._connection = self.tables.connection[0]
        self._connection["client_id"], self._connection["server"] = self.client_id, id(self._server)
        self._build()
        if c_api.HAS_C_API:
            self._open_fast_path()

    def _open_fast_path(self) -> None:
        """Find where Bullet answers, and prove it against PyBullet's own calls."""
        rng = np.random.default_rng()  # unseeded, or a dead client's memory could hold these poses
        connection, tables = self._connection, self.tables
        rng.random(out=tables.velocities)
        step_world(tables)
        answers = c_api.find_answers(self.client_id, self.bodies[0])
        connection["status"], connection["pose"], connection["velocities"] = answers
        connection["margin"] = c_api.MARGIN_ADDRESS if len(self.bodies) > 1 else 0
        rng.random(out=tables.velocities)
        step_world(tables)
        public = [calls.read_body(self.client_id, body) for body in self.bodies]
        if not (connection["status"] and np.array_equal(tables.reports, public)):
            connection["status"] = 0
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
        self._filter(self._floor, FLOOR, -1)
        self._connection["plate_shape"] = triangle_shape(self.client_id, _PLATE)
        # Not from a file: on Windows, Bullet cannot open one in a folder with a non-ASCII name.
        sphere = pybullet.createCollisionShape(
            pybullet.GEOM_SPHERE, self._physics.radius, physicsClientId=self.client_id
        )
        self.bodies = [self._add_character(slot, sphere) for slot in range(len(self.tables.slots))]
        self._fill_slots()
        self._scenery = set(_bodies_in(self.client_id))

    def _fill_slots(self) -> None:
        """A pair collides only if each one's group meets the other's mask.

        The slots are set out in rows, and a bit for the column with one for the row tells them
        apart. A race is one row.
        """
        slots, length = self.tables.slots, self._racers
        length = math.isqrt(_MOST_BODIES) if length == 1 else length
        rows, columns = np.divmod(np.arange(len(slots)), length)
        slots[:] = 0
        slots["body"], slots["group"] = self.bodies, 1 << (8 + length + rows)
        slots["plate_group"] = 1 << (8 + columns)

    def users_bodies(self) -> list[int]:
        """The bodies that a user has added."""
        plates = (slot["plates"]["body"][: slot["plates_made"]] for slot in self.tables.slots)
        ours = self._scenery.union(*plates)
        return [body for body in _bodies_in(self.client_id) if body not in ours]

    def add_scenery(self, course: Course) -> None:
        """The whole course, for users' own rays and bodies to meet. The character does not."""
        if not course.ground:
            self._filter(self._floor, FLOOR, 0)
        for body in add_course(self.client_id, course):
            self._filter(body, 2, USERS)
            self._scenery.add(body)

    def _add_character(self, slot: int, sphere: int) -> int:
        body: int = pybullet.createMultiBody(
            _DYNAMICS["mass"],
            sphere,
            basePosition=parking_place(slot, 0),
            useMaximalCoordinates=True,
            physicsClientId=self.client_id,
        )
        pybullet.changeDynamics(body, -1, **_DYNAMICS, physicsClientId=self.client_id)
        return body

    def _filter(self, body: int, group: int, mask: int) -> None:
        pybullet.setCollisionFilterGroupMask(body, -1, group, mask, self.client_id)


@kernel
def step_world(tables: WorldTables) -> None:
    calls.step(tables)


def _bodies_in(client_id: int) -> list[int]:
    count = pybullet.getNumBodies(client_id)
    return [pybullet.getBodyUniqueId(serial, client_id) for serial in range(count)]


def _disconnect(client_id: int, owner: int) -> None:
    if os.getpid() == owner and pybullet.isConnected(client_id):
        pybullet.disconnect(client_id)
