"""One move of the character: from a command to the velocity that Bullet gets.

1. Recover from penetration, and slide along the contacts, as Bullet's solver will.
2. Advance in strides. On foot, each one steps up and snaps to the ground.
3. Where a stride would go too deep into something, collide and slide instead.
4. Add the *carry*: the velocity that takes Bullet's body to where the move ends. The next reading
   takes it off again, so the laws and the server never see it.
"""

import math
from typing import NamedTuple

from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import (
    UP,
    ZERO,
    Vector,
    add,
    advance,
    dot,
    load,
    norm,
    scale,
    store,
    subtract,
    unit,
)
from railgrind.controllers.ground import climb_of, in_surface, redirected, surface_speed
from railgrind.sim.body import Body, State, is_landing, on_foot
from railgrind.sim.character.contacts import colliders_near
from railgrind.sim.character.penetration import (
    clear_centre,
    follow,
    forget_clear_sphere,
    is_shallow,
    recover,
)
from railgrind.sim.character.plates import is_across_plates, resolve_plates, withdraw_plates
from railgrind.sim.character.snap_to_ground import is_under_steep_face, snap_to_ground
from railgrind.sim.character.step_up import Stance, stance_of, take_stance
from railgrind.sim.character.surfaces import SLOP, SUPPORT_GAP
from railgrind.sim.character.sweep import Colliders, along_planes, collide_and_slide
from railgrind.sim.geometry import Geometry

_STRIDE = 0.7  # radii; a longer move is looked at in parts
_MARGIN = 0.1  # radii from a surface within which the centre of a fast body must not come


class _Underway(NamedTuple):
    """The body on its way through a move."""

    stance: Stance
    clear: Vector  # the centre of its clear sphere
    velocity: Vector  # m/s
    time_left: float  # s


@law
def move(body: Body, geometry: Geometry, command: Vector) -> Vector:
    physics, normal = body.config.physics, load(body.ground_normal)
    store(body.carry, ZERO)
    body.is_carried = on_foot(body) and dot(command, normal) <= _sag(body) * normal[2]
    body.keeps_foothold = body.is_carried
    body.run_speed = surface_speed(command, normal) if on_foot(body) else math.inf
    if body.state != State.GRIND:
        velocity = command if body.is_carried else advance(command, UP, -_sag(body))
        colliders = colliders_near(body, geometry, norm(velocity) * physics.dt)
        if len(colliders.ground.pieces) or len(colliders.walls) or _is_fast(body, velocity):
            return _move_among(body, colliders, command)
    forget_clear_sphere(body)  # a rail passes through everything, and the floor is Bullet's own
    return command


@subroutine
def _move_among(body: Body, colliders: Colliders, command: Vector) -> Vector:
    normal, dt = load(body.ground_normal) if body.is_carried else ZERO, body.config.physics.dt
    wanted = in_surface(command, normal) if body.is_carried else advance(command, UP, -_sag(body))
    pushed, sliding, is_settled = resolve_plates(body, colliders.ground, wanted)
    sliding, stance = in_surface(sliding, normal), stance_of(body)
    start = _on_foothold(pushed, stance) if body.is_carried else pushed
    is_blocked = not (is_settled and recover(body, colliders, start))
    stance, clear = Stance(start, stance.point, stance.normal), clear_centre(body, colliders)
    travel = _Underway(stance, clear, wanted if is_blocked else sliding, dt)
    if not is_blocked:
        travel, is_blocked = _advance(body, colliders, travel)
    if is_blocked:
        travel = _slide(body, colliders, travel)
        sliding = travel.velocity
        if body.is_carried:  # the reading turns it from the old surface into the new
            sliding = redirected(sliding, norm(sliding), normal)
    take_stance(body, travel.stance)
    store(body.clear_centre, travel.clear)
    end = travel.stance.centre
    if not is_blocked:
        detour = subtract(end, advance(pushed, sliding, dt))
        is_held = _is_held_up(body, colliders, command, detour)
        # Across a plate, Bullet could not tell the carry from the run.
        if is_held or not is_across_plates(body, detour):
            velocity = _with_carry(body, command, sliding, detour, is_held)
            if _arrives(body, colliders, velocity, end):
                return velocity
    return _driven(body, colliders, end, sliding)


@law
def _on_foothold(centre: Vector, stance: Stance) -> Vector:
    """A wall may have pushed the body aside, so its height is taken from the ground."""
    height = stance.centre[2] + climb_of(subtract(centre, stance.centre), stance.normal)
    return (centre[0], centre[1], height)


@law
def _advance(body: Body, colliders: Colliders, travel: _Underway) -> tuple[_Underway, bool]:
    """Where the strides end; or, if one is blocked, the last place where the body was clear."""
    radius, limits, ground = body.config.physics.radius, body.config.ground, colliders.ground
    (stance, clear, velocity, dt), speed = travel, norm(travel.velocity)
    strides = max(math.ceil(speed * dt / (_STRIDE * radius)), 1)
    for stride in range(strides):
        step, time_left = scale(velocity, dt / strides), dt * (strides - stride) / strides
        if norm(subtract(clear, stance.centre)) <= SUPPORT_GAP:
            travel = _Underway(stance, clear, velocity, time_left)
        elif stride > 0 and _would_cross(body, stance, clear, velocity, time_left):
            break
        holds = is_buried = False
        if body.keeps_foothold:
            holds, stance = snap_to_ground(ground, stance, step, radius, limits)
            is_buried = not holds and is_under_steep_face(ground, stance, radius, limits)
            body.keeps_foothold = holds or is_buried
        else:
            stance = Stance(add(stance.centre, step), stance.point, stance.normal)
        if body.is_wedged and body.is_carried and not holds:  # a dip would lift it out
            return travel, True
        reached = follow(body, colliders, clear, stance.centre)
        clear = reached.end
        if not is_shallow(body, reached, stance.centre) or _climbs(body, stance, clear, step):
            return travel, True
        if holds:
            velocity = redirected(velocity, speed, stance.normal)
        if is_buried:
            break
    return _Underway(stance, clear, velocity, 0.0), False


@law
def _would_cross(
    body: Body, stance: Stance, clear: Vector, velocity: Vector, time_left: float
) -> bool:
    """Whether the rest of a fast move takes the centre past what the body has dipped into."""
    radius, way_out = body.config.physics.radius, subtract(clear, stance.centre)
    away = scale(unit(way_out), radius - norm(way_out))
    away = in_surface(away, stance.normal if body.keeps_foothold else ZERO)
    closing = -dot(velocity, unit(away)) * time_left
    return _is_fast(body, velocity) and closing > 1e-9 and norm(away) - closing < _MARGIN * radius


@law
def _climbs(body: Body, stance: Stance, clear: Vector, step: Vector) -> bool:
    """Whether a stride on foot has taken the body over something that is no step."""
    way_out = subtract(clear, stance.centre)
    is_inside = body.keeps_foothold and norm(way_out) > SUPPORT_GAP
    return is_inside and dot(unit(way_out), stance.normal) > 0.1 and dot(way_out, step) >= 0.0


@law
def _slide(body: Body, colliders: Colliders, travel: _Underway) -> _Underway:
    """Finish the move in the clear, and lose the velocity into whatever stops it."""
    stance, start, velocity, time_left = travel
    radius, limits = body.config.physics.radius, body.config.ground
    surface, target = (
        stance.normal if body.is_carried else ZERO,
        advance(start, velocity, time_left),
    )
    end, planes = collide_and_slide(colliders, start, target, body.clear_radius, surface)
    stance, body.keeps_foothold = Stance(end, stance.point, stance.normal), False
    if body.is_carried:
        holds, rest = snap_to_ground(colliders.ground, stance, ZERO, radius, limits)
        body.keeps_foothold = holds and abs(rest.centre[2] - end[2]) <= SUPPORT_GAP
    return _Underway(stance, end, along_planes(velocity, planes), 0.0)


@law
def _is_held_up(body: Body, colliders: Colliders, command: Vector, detour: Vector) -> bool:
    """Whether Bullet's own contact will keep a carried body at its height."""
    normal, radius = load(body.ground_normal), body.config.physics.radius
    is_on_floor = colliders.ground.has_floor and body.position[2] <= radius + SUPPORT_GAP
    is_touching = is_on_floor or (is_landing(body) and not body.is_wedged)
    sinking = advance(scale(normal, dot(command, normal)), UP, -_sag(body))
    is_level = dot(detour, normal) <= SUPPORT_GAP
    return body.is_carried and is_touching and is_level and not _is_fast(body, sinking)


@law
def _with_carry(
    body: Body, command: Vector, sliding: Vector, detour: Vector, is_held: bool
) -> Vector:
    """The velocity that makes a `detour`, in metres, from where Bullet would take the body."""
    physics, normal = body.config.physics, load(body.ground_normal)
    if not body.is_carried:
        if norm(detour) < 1e-10:
            return command
        # In free flight gravity, too, acts only for the part of the tick in which the body moves.
        unused = norm(detour) / (norm(sliding) * physics.dt) if body.contact_count == 0 else 0.0
        store(body.carry, advance(scale(detour, 1.0 / physics.dt), UP, -_sag(body) * unused))
        return advance(command, detour, 1.0 / physics.dt)
    run, against_gravity = in_surface(command, normal), scale(UP, _sag(body))
    if is_held:  # so only the slope's pull is made up for
        detour, run = in_surface(detour, normal), command
        against_gravity = in_surface(against_gravity, normal)
    if norm(detour) > 1e-10:
        store(body.carry, scale(detour, 1.0 / physics.dt))
    return add(add(run, load(body.carry)), against_gravity)


@law
def _arrives(body: Body, colliders: Colliders, velocity: Vector, end: Vector) -> bool:
    """Whether Bullet, given this velocity, puts the body at `end` or only dips it further."""
    if not (body.plate_count or is_landing(body)):  # there is nothing for its solver to do
        return True
    start, sliding, _ = resolve_plates(body, colliders.ground, advance(velocity, UP, -_sag(body)))
    arrival = advance(start, sliding, body.config.physics.dt)
    if norm(subtract(arrival, end)) <= SUPPORT_GAP:
        return True
    return is_shallow(body, follow(body, colliders, load(body.clear_centre), arrival), arrival)


@law
def _driven(body: Body, colliders: Colliders, end: Vector, kept: Vector) -> Vector:
    """Take the plates away for this tick, and go straight to `end`. `kept` m/s are not carry."""
    withdraw_plates(body)
    start, _, _ = resolve_plates(body, colliders.ground, ZERO)  # the floor stays
    velocity = scale(subtract(end, start), 1.0 / body.config.physics.dt)
    _, velocity, _ = resolve_plates(body, colliders.ground, velocity)
    store(body.carry, subtract(velocity, kept))
    return advance(velocity, UP, _sag(body))


@law
def _sag(body: Body) -> float:
    """The m/s that Bullet takes off for gravity before it moves the body."""
    return body.config.physics.gravity * body.config.physics.dt


@law
def _is_fast(body: Body, velocity: Vector) -> bool:
    """Whether one tick could take the centre through a surface that it has not touched yet."""
    return norm(velocity) * body.config.physics.dt >= body.config.physics.radius - SLOP
