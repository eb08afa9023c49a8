"""Telling Bullet where a body is, and what it collides with.

Walls and ground reach Bullet as small flat plates, at the points where the body presses on them. A
whole mesh would kick the body at its inner edges, take long to build and never be freed.
"""

import math

from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.rotations import Quaternion, from_angles, load_rotation
from railgrind.common.compiled.vectors import ZERO, Vector, load, store
from railgrind.sim.body import Body, is_solid
from railgrind.sim.bullet import calls
from railgrind.sim.bullet.calls import Connection, Slot, WorldTables

# Collision groups. The lowest bits are Bullet's defaults, so users' own bodies have them.
USERS, FLOOR, _NOTHING = 0x3F, 0x80, 1 << 30
_LEVEL = (0.0, 0.0, 0.0, 1.0)


@law
def parking_place(slot: int, index: int) -> Vector:
    return (-3e7 + 20.0 * slot, 20.0 * index, 10.0)


@law
def put_in_world(world: WorldTables, slot: int, body: Body, has_floor: bool) -> None:
    """Filtering the body again puts it last in Bullet's pair order, whatever came before."""
    position, orientation = load(body.position), load_rotation(body.orientation)
    motion = load(body.reported_velocity), load(body.spin)
    _place(world.connection[0], world.slots[slot].body, position, orientation, motion)
    world.slots[slot].mask = 0
    update_colliders(world.connection[0], world.slots, slot, body, has_floor)


@law
def put_back(world: WorldTables, slot: int) -> None:
    """Make Bullet's body agree with a report that was changed."""
    connection: Connection = world.connection[0]
    for k in range(len(connection.report)):
        connection.report[k] = world.reports[slot, k]
    calls.place(connection, world.slots[slot].body)


@subroutine
def update_colliders(
    connection: Connection, slots: Table, slot: int, body: Body, has_floor: bool
) -> None:
    own: Slot = slots[slot]
    used = 0
    for k in range(body.contact_count):
        used += body.contacts[k].has_plate
    while own.plates_made < used:
        own.plates[own.plates_made].body = plate = calls.add_plate(connection)
        own.plates_made += 1
        calls.set_filter(connection, plate, own.plate_group, own.group)
        if body.racing.racers > 1:
            _filter_scene(connection, slots, slot, body)
    _set_plates(connection, own, slot, body)
    meets = own.plate_group | USERS | FLOOR * has_floor | own.group * (body.racing.racers > 1)
    mask = meets if is_solid(body) else _NOTHING
    if mask != own.mask:
        own.mask = mask
        _filter_scene(connection, slots, slot, body)
    body.colliders_changed = False


@law
def _set_plates(connection: Connection, own: Slot, slot: int, body: Body) -> None:
    """Put a plate at each contact that has one, and the others out of the way."""
    used = 0
    for k in range(body.contact_count):
        if body.contacts[k].has_plate:
            x, y, z = load(body.contacts[k].normal)
            attitude = from_angles(math.atan2(y, x), math.atan2(-z, math.hypot(x, y)), 0.0)
            point = load(body.contacts[k].point)
            _place(connection, own.plates[used].body, point, attitude, (ZERO, ZERO))
            used += 1
    for k in range(used, own.plates_in_use):
        _place(connection, own.plates[k].body, parking_place(slot, k + 1), _LEVEL, (ZERO, ZERO))
    own.plates_in_use = used


@law
def _filter_scene(connection: Connection, slots: Table, slot: int, body: Body) -> None:
    """All of its bodies, so that Bullet resolves their contacts in the order of the seats."""
    first = slot - body.racing.seat
    for each in range(first, first + body.racing.racers):
        calls.set_filter(connection, slots[each].body, slots[each].group, slots[each].mask)


@law
def _place(
    connection: Connection,
    body: int,
    point: Vector,
    turn: Quaternion,
    motion: tuple[Vector, Vector],
) -> None:
    report = connection.report
    store(report, point)
    report[3], report[4], report[5], report[6] = turn
    report[7], report[8], report[9] = motion[0]
    report[10], report[11], report[12] = motion[1]
    calls.place(connection, body)
