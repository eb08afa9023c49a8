"""What compiled code asks of a Bullet world.

Each call goes through the C API where that can be used. Otherwise it is written down as a request,
and `serve` makes it through PyBullet's Python functions, with the same result. So does a call that
fails, since a user may have removed a body or disconnected, and PyBullet then raises its own error.
"""

from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np
import pybullet

from railgrind.common.compiled.callbacks import call_back
from railgrind.common.compiled.directory import floats_at
from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.records import Array13, Record, RowsOf, Table, TableOf
from railgrind.common.schema import Floats
from railgrind.sim.body import MOST_CONTACTS
from railgrind.sim.bullet import c_api
from railgrind.sim.bullet.c_api import POSE_SIZE, REPORT_SIZE
from railgrind.sim.bullet.shapes import add_static

# Contacts kept from tick to tick make results depend on the past, so steps run without. The setting
# is process-wide, hence Bullet's default is put back for users' other clients.
_CONTACT_BREAKING, _DEFAULT_CONTACT_BREAKING = 1e-9, 0.02  # m
# By default the broadphase finds a new place in its tree for every running body in every tick.
_BROADPHASE_MARGIN = 3.0  # m


class _Call(IntEnum):
    PLACE = 0
    FILTER = 1
    ADD_PLATE = 2
    STEP = 3
    READ = 4


class Connection(Record):
    client_id: int
    plate_shape: int
    # Addresses in Bullet's memory; 0 where the C API is not used.
    status: int
    pose: int
    velocities: int
    margin: int  # also 0 for a lone body, which gains nothing and may be among a user's own
    # A request, and the address of the Python function that serves it.
    server: int
    call: int
    body: int
    group: int
    mask: int
    report: Array13


class _Plate(Record):
    body: int


class Slot(Record):
    """What a world holds for one character."""

    body: int
    group: int  # these two are for collision filters
    plate_group: int
    mask: int  # as Bullet has it; 0 if it must be given again
    plates_made: int
    plates_in_use: int
    plates: Annotated[Table, TableOf(_Plate, MOST_CONTACTS)]


class WorldTables(NamedTuple):
    """A world as compiled code has it. All but the first have a row for each slot."""

    connection: Annotated[Table, RowsOf(Connection)]  # one row
    slots: Annotated[Table, RowsOf(Slot)]
    velocities: Annotated[Floats, RowsOf(6)]  # linear and angular, for the next step
    reports: Annotated[Floats, RowsOf(REPORT_SIZE)]


@subroutine
def place(connection: Connection, body: int) -> None:
    """Give a body the pose and the velocities in `connection.report`."""
    handle = _handle(connection)
    if handle:
        c_api.place(handle, body, connection.report)
    else:
        _request(connection, _Call.PLACE, body)


@subroutine
def set_filter(connection: Connection, body: int, group: int, mask: int) -> None:
    handle = _handle(connection)
    if handle:
        c_api.set_filter(handle, body, group, mask)
    else:
        connection.group, connection.mask = group, mask
        _request(connection, _Call.FILTER, body)


@law
def add_plate(connection: Connection) -> int:
    _request(connection, _Call.ADD_PLATE, 0)
    return connection.body


@law
def step(world: WorldTables) -> None:
    """Give each body its velocities, step Bullet once, and fill the reports."""
    connection: Connection = world.connection[0]
    handle = _handle(connection)
    if not handle:
        _request(connection, _Call.STEP, 0)
        return
    usual_margin = _swap_margin(connection, _BROADPHASE_MARGIN)
    for slot in range(len(world.slots)):
        c_api.set_velocities(handle, world.slots[slot].body, world.velocities[slot].ctypes.data)
    c_api.break_contacts_at(handle, _CONTACT_BREAKING)
    c_api.step(handle)
    c_api.break_contacts_at(handle, _DEFAULT_CONTACT_BREAKING)
    _swap_margin(connection, usual_margin)
    for slot in range(len(world.slots)):
        _read(world, handle, slot)


@law
def read(world: WorldTables, slot: int) -> None:
    """Fill one of the reports."""
    _read(world, _handle(world.connection[0]), slot)


@law
def _read(world: WorldTables, handle: int, slot: int) -> None:
    connection: Connection = world.connection[0]
    body, pose, velocities = world.slots[slot].body, connection.pose, connection.velocities
    if not (handle and c_api.ask_for_state(handle, body, connection.status)):
        _request(connection, _Call.READ, body)
        pose, velocities = connection.report.ctypes.data, connection.report[POSE_SIZE:].ctypes.data
    for k in range(POSE_SIZE):
        world.reports[slot, k] = floats_at(pose, POSE_SIZE)[k]
    for k in range(REPORT_SIZE - POSE_SIZE):
        world.reports[slot, POSE_SIZE + k] = floats_at(velocities, REPORT_SIZE - POSE_SIZE)[k]


@law
def _handle(connection: Connection) -> int:
    return c_api.handle_of(connection.client_id) if connection.status else 0


@law
def _swap_margin(connection: Connection, margin: float) -> float:
    if connection.margin:
        setting = floats_at(connection.margin, 1)
        setting[0], margin = margin, setting[0]
    return margin


@law
def _request(connection: Connection, call: _Call, body: int) -> None:
    connection.call, connection.body = call.value, body
    call_back(connection.server)


def serve(world: WorldTables) -> None:
    """Make the call that the connection holds."""
    (request,) = world.connection
    client_id, call, body = int(request["client_id"]), int(request["call"]), int(request["body"])
    if call == _Call.PLACE:  # writing a pose zeroes the velocities, so they come second
        position, orientation, linear, angular = np.split(request["report"], (3, 7, 10))
        pybullet.resetBasePositionAndOrientation(body, position, orientation, client_id)
        pybullet.resetBaseVelocity(body, linear, angular, client_id)
    elif call == _Call.FILTER:
        group, mask = int(request["group"]), int(request["mask"])
        pybullet.setCollisionFilterGroupMask(body, -1, group, mask, client_id)
    elif call == _Call.ADD_PLATE:
        request["body"] = add_static(client_id, int(request["plate_shape"]))
    elif call == _Call.STEP:
        _step_through_python(client_id, world)
    else:
        request["report"] = read_body(client_id, body)


def read_body(client_id: int, body: int) -> tuple[float, ...]:
    position, orientation = pybullet.getBasePositionAndOrientation(body, client_id)
    linear, angular = pybullet.getBaseVelocity(body, client_id)
    return (*position, *orientation, *linear, *angular)


def _step_through_python(client_id: int, world: WorldTables) -> None:
    bodies, velocities = world.slots["body"].tolist(), world.velocities.reshape(-1, 2, 3).tolist()
    for body, (linear, angular) in zip(bodies, velocities, strict=True):
        pybullet.resetBaseVelocity(body, linear, angular, client_id)
    configure = pybullet.setPhysicsEngineParameter
    try:
        configure(contactBreakingThreshold=_CONTACT_BREAKING, physicsClientId=client_id)
        pybullet.stepSimulation(client_id)
    finally:
        configure(contactBreakingThreshold=_DEFAULT_CONTACT_BREAKING, physicsClientId=client_id)
    world.reports[:] = [read_body(client_id, body) for body in bodies]
