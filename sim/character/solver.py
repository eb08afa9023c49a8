"""What Bullet's solver will make of a body's plates, worked out before it runs."""

from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import (
    ZERO,
    Vector,
    add,
    advance,
    cross,
    dot,
    load,
    norm,
    scale,
    square_to,
    subtract,
    unit,
)
from railgrind.sim.body import RESTING_SPEED, SOLVER_ITERATIONS, Body, Contact, ContactKind
from railgrind.sim.character.snap import SLOP


@subroutine
def after_contacts(body: Body, velocity: Vector) -> tuple[Vector, Vector]:
    """The position and velocity that Bullet will go on from once it has resolved the plates."""
    radius, push = body.config.physics.radius, ZERO
    for _ in range(SOLVER_ITERATIONS if body.contact_count else 0):
        for k in range(body.contact_count):
            contact: Contact = body.contacts[k]
            if _presses(body, contact):
                normal, depth = load(contact.normal), radius - SLOP - contact.distance
                push = advance(push, normal, max(depth - dot(push, normal), 0.0))
                velocity = advance(velocity, normal, max(-dot(velocity, normal), 0.0))
    return add(load(body.position), push), velocity


@subroutine
def jam_correction(body: Body, velocity: Vector) -> Vector:
    """What to add to `velocity` where the solver would give up, as it does in a narrowing gap.

    The body may then only slide along one face, or along the groove between two, or else stops.
    """
    is_on_ground = False
    for k in range(body.contact_count):
        is_on_ground |= body.contacts[k].has_plate and body.contacts[k].surface != ContactKind.WALL
    if not is_on_ground or _is_free(body, after_contacts(body, velocity)[1]):
        return ZERO
    best = ZERO
    for i in range(body.contact_count):
        for j in range(i + 1):
            first, second = load(body.contacts[i].normal), load(body.contacts[j].normal)
            groove = unit(cross(first, second))
            way = square_to(velocity, first) if i == j else groove
            sliding = scale(way, dot(velocity, way))
            if norm(sliding) > norm(best) and _is_free(body, sliding):
                best = sliding
    return subtract(best, velocity)


@law
def would_meet_plates(body: Body, move: Vector) -> bool:
    """Whether `move` has a part across any plate, either way."""
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        if contact.has_plate and abs(dot(move, load(contact.normal))) > SLOP:
            return True
    return False


@law
def withdraw_plates(body: Body) -> None:
    for k in range(body.contact_count):
        body.contacts[k].has_plate = False
    body.colliders_changed = True


@law
def _presses(body: Body, contact: Contact) -> bool:
    is_in_floor = contact.point[2] == 0.0 and contact.distance < body.config.physics.radius
    return contact.has_plate or is_in_floor


@law
def _is_free(body: Body, velocity: Vector) -> bool:
    """Whether it leads into nothing that presses on the body."""
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        if _presses(body, contact) and dot(velocity, load(contact.normal)) < -RESTING_SPEED:
            return False
    return True
