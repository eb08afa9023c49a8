"""The *carry*: the velocity that is added to a command so that Bullet ends where the move does.

The next reading takes it off again, so the laws and the server never see it.
"""

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import (
    UP,
    ZERO,
    Vector,
    add,
    advance,
    dot,
    load,
    mix,
    norm,
    scale,
    store,
    subtract,
)
from railgrind.controllers.ground import in_surface
from railgrind.sim.body import Body, is_fast, is_landing, sag_of
from railgrind.sim.character.penetration import follow, is_shallow
from railgrind.sim.character.plates import (
    Forecast,
    is_across_plates,
    resolve_plates,
    withdraw_plates,
)
from railgrind.sim.character.surfaces import SUPPORT_GAP
from railgrind.sim.character.sweep import Colliders

_HOVER = 0.02  # m above the ground at which Bullet may leave a walking body for one tick


@law
def carried_to(
    body: Body, colliders: Colliders, end: Vector, command: Vector, forecast: Forecast
) -> Vector:
    """The velocity that gets the body to `end` while Bullet resolves its contacts, if it can."""
    detour = subtract(end, advance(forecast.centre, forecast.velocity, body.config.physics.dt))
    if not body.is_walking and norm(detour) > 1e-10:
        return driven_to(
            body, colliders, end, _stopped_short(body, colliders, command, forecast, detour)
        )
    is_held = body.is_walking and _is_held_up(body, colliders, command, detour)
    if is_held or not is_across_plates(body, detour):  # else the solver would change the carry too
        velocity = _on_ground(body, command, detour, is_held) if body.is_walking else command
        is_solved = body.plate_count > 0 or (is_held and is_landing(body))
        if not is_solved or _arrives(body, colliders, velocity, end):
            return velocity
    return driven_to(body, colliders, end, forecast.velocity)


@law
def driven_to(body: Body, colliders: Colliders, end: Vector, kept: Vector) -> Vector:
    """Take the plates away for this tick, and go straight to `end`. All but `kept` m/s is carry."""
    withdraw_plates(body)
    start = resolve_plates(body, colliders.ground, ZERO).centre  # the floor stays
    velocity = scale(subtract(end, start), 1.0 / body.config.physics.dt)
    velocity = resolve_plates(body, colliders.ground, velocity).velocity
    store(body.carry, subtract(velocity, kept))
    return advance(velocity, UP, sag_of(body))


@law
def _is_held_up(body: Body, colliders: Colliders, command: Vector, detour: Vector) -> bool:
    """Whether Bullet's own contact will keep the body at its height."""
    normal, radius = load(body.ground_normal), body.config.physics.radius
    is_on_floor = colliders.ground.has_floor and body.position[2] <= radius + SUPPORT_GAP
    is_touching = is_on_floor or (
        is_landing(body) and body.contact_count > 0 and not body.is_wedged
    )
    sinking = advance(scale(normal, dot(command, normal)), UP, -sag_of(body))
    return (
        is_touching and -_HOVER <= dot(detour, normal) <= SUPPORT_GAP and not is_fast(body, sinking)
    )


@law
def _on_ground(body: Body, command: Vector, detour: Vector, is_held: bool) -> Vector:
    normal = load(body.ground_normal)
    run, against_gravity = in_surface(command, normal), scale(UP, sag_of(body))
    if is_held:  # so only the slope's pull is made up for
        detour, run = in_surface(detour, normal), command
        against_gravity = in_surface(against_gravity, normal)
    if norm(detour) > 1e-10:
        store(body.carry, scale(detour, 1.0 / body.config.physics.dt))
    return add(add(run, load(body.carry)), against_gravity)


@law
def _stopped_short(
    body: Body, colliders: Colliders, command: Vector, forecast: Forecast, detour: Vector
) -> Vector:
    """The velocity of a flight that was cut by `detour` m. Gravity acts only while it moves."""
    unused = norm(detour) / max(norm(forecast.velocity) * body.config.physics.dt, norm(detour))
    return mix(forecast.velocity, resolve_plates(body, colliders.ground, command).velocity, unused)


@law
def _arrives(body: Body, colliders: Colliders, velocity: Vector, end: Vector) -> bool:
    """Whether Bullet, given this velocity, puts the body at `end` or only dips it further."""
    forecast = resolve_plates(body, colliders.ground, advance(velocity, UP, -sag_of(body)))
    arrival = advance(forecast.centre, forecast.velocity, body.config.physics.dt)
    if norm(subtract(arrival, end)) <= SUPPORT_GAP:
        return True
    if body.keeps_foothold and dot(subtract(arrival, end), load(body.foothold.normal)) > _HOVER:
        return False
    return is_shallow(body, follow(body, colliders, load(body.clear_centre), arrival), arrival)
