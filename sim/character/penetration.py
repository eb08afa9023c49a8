"""How far a body may be inside things.

Bullet acts on a contact in the tick after the one that begins it, so the body dips into what it
meets. A *clear sphere* follows it by collide and slide, and so enters nothing. The body may stray
from that sphere only by a dip that one push undoes. Hence it passes no opening that is narrower
than itself, and its centre never crosses a surface.
"""

import math

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import (
    ZERO,
    Vector,
    add,
    clamp,
    cross,
    dot,
    load,
    norm,
    store,
    subtract,
    unit,
)
from railgrind.sim.body import SLOP, Body
from railgrind.sim.character.surfaces import SUPPORT_GAP
from railgrind.sim.character.sweep import (
    NO_PLANES,
    Colliders,
    Slide,
    along_planes,
    collide_and_slide,
    distance_to,
)

_SKIN = 3 * SLOP  # m by which the clear sphere is smaller, so that a resting body touches nothing
_NEAR_ENOUGH = 1e-4  # m
_SQUARELY = 0.5  # the cosine between surfaces' normals and their middle; less is a narrowing gap
_DEEPEST = 0.99  # of the way to the points of contact
_RESIDUE = 0.01  # radii of a dip that may be left for the next push
_ASKEW = 0.1  # the sine by which the way out may miss what the surfaces give


@law
def forget_clear_sphere(body: Body) -> None:
    """The body has come to its place in some other way than by sliding."""
    body.clear_radius = 0.0


@law
def find_clear_sphere(body: Body, colliders: Colliders) -> Vector:
    """Its centre. Round a body that was put inside something it starts small, and grows."""
    radius = body.config.physics.radius
    if body.clear_radius == 0.0:
        store(body.clear_centre, load(body.position))
    if body.clear_radius < radius - _SKIN:
        room = distance_to(colliders, load(body.clear_centre), radius) - SLOP
        body.clear_radius = clamp(room, body.clear_radius, radius - _SKIN)
    return load(body.clear_centre)


@law
def follow(body: Body, colliders: Colliders, clear: Vector, centre: Vector) -> Slide:
    """The clear sphere's slide from `clear` toward the body's `centre`."""
    if body.clear_radius == 0.0:
        return Slide(centre, NO_PLANES, True)
    if norm(subtract(centre, clear)) < _NEAR_ENOUGH:
        return Slide(clear, NO_PLANES, True)
    return collide_and_slide(colliders, clear, centre, body.clear_radius, ZERO, math.inf)


@law
def is_shallow(body: Body, clear: Slide, centre: Vector) -> bool:
    """Whether a body at `centre` has only dipped into what stopped the `clear` sphere."""
    way_out = subtract(clear.end, centre)
    if norm(way_out) <= SUPPORT_GAP:
        return True
    # Among many faces a slide may give up before it has met those that oppose each other.
    if norm(along_planes(unit(subtract(centre, clear.end)), clear.planes)) > _ASKEW:
        return False
    first, second, third = planes = clear.planes
    for i in range(3):
        for j in range(i + 1):
            between = unit(add(planes[i], planes[j]))
            if planes[i] != ZERO and _is_too_deep(body, way_out, between, planes[i]):
                return False
    amid = unit(cross(subtract(second, first), subtract(third, first)))
    return third == ZERO or not _is_too_deep(body, way_out, amid, first)


@law
def _is_too_deep(body: Body, way_out: Vector, axis: Vector, normal: Vector) -> bool:
    """Of a dip among surfaces whose normals all lean as far from `axis` as this one."""
    cosine, depth = abs(dot(axis, normal)), abs(dot(axis, way_out))
    return cosine < _SQUARELY or depth >= _DEEPEST * cosine * body.clear_radius


@law
def recover(body: Body, colliders: Colliders, pushed: Vector, is_settled: bool) -> bool:
    """Follow the body to where it is `pushed`, and say whether that frees it."""
    clear = find_clear_sphere(body, colliders)
    if body.clear_radius == 0.0:  # the centre is inside a solid, and any push out of it will do
        return True
    depth = norm(subtract(clear, load(body.position)))
    reached = follow(body, colliders, clear, pushed).end
    left = norm(subtract(reached, pushed))
    is_freed = is_settled and left <= depth / 2 + _RESIDUE * body.clear_radius
    has_ridden_up = clear[2] > max(body.position[2], reached[2]) + SUPPORT_GAP
    if is_freed or has_ridden_up:  # on what the body dipped into, which it must not climb
        store(body.clear_centre, reached)
    return is_freed


@law
def confined(body: Body, colliders: Colliders, centre: Vector) -> Vector:
    """`centre`, or else the nearest place to it that the body could have slid to."""
    reached = follow(body, colliders, find_clear_sphere(body, colliders), centre)
    store(body.clear_centre, reached.end)
    return centre if is_shallow(body, reached, centre) else reached.end
