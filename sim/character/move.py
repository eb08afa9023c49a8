"""One move of the character: from a command to the velocity that Bullet gets."""

import math

from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import (
    UP,
    ZERO,
    Vector,
    advance,
    dot,
    load,
    norm,
    store,
    subtract,
)
from railgrind.controllers.ground import climb_of, in_surface, redirected, surface_speed
from railgrind.sim.body import Body, State, is_fast, on_foot, sag_of
from railgrind.sim.character.carry import carried_to, driven_to
from railgrind.sim.character.contacts import colliders_near
from railgrind.sim.character.penetration import find_clear_sphere, forget_clear_sphere, recover
from railgrind.sim.character.plates import Forecast, resolve_plates
from railgrind.sim.character.snap_to_ground import snap_to_ground
from railgrind.sim.character.stance import Stance, stance_of, take_stance
from railgrind.sim.character.strides import Underway, advance_in_strides
from railgrind.sim.character.surfaces import SUPPORT_GAP
from railgrind.sim.character.sweep import Colliders, along_planes, collide_and_slide
from railgrind.sim.geometry import Geometry


@law
def move(body: Body, geometry: Geometry, command: Vector) -> Vector:
    normal, sag = load(body.ground_normal), sag_of(body)
    store(body.carry, ZERO)
    body.is_walking = on_foot(body) and dot(command, normal) <= sag * normal[2]
    body.keeps_foothold = body.is_walking
    body.run_speed = surface_speed(command, normal) if on_foot(body) else math.inf
    if body.state != State.GRIND:
        velocity = command if body.is_walking else advance(command, UP, -sag)
        colliders = colliders_near(body, geometry, norm(velocity) * body.config.physics.dt)
        if len(colliders.ground.pieces) or len(colliders.walls) or is_fast(body, velocity):
            return _move_among(body, colliders, command, in_surface(velocity, _surface(body)))
    forget_clear_sphere(body)  # a rail passes through everything, and the floor is Bullet's own
    return command


@subroutine
def _move_among(body: Body, colliders: Colliders, command: Vector, wanted: Vector) -> Vector:
    """`wanted` is the velocity that the body would have in this tick if it met nothing."""
    forecast = _forecast_contacts(body, colliders, wanted)
    place, is_blocked = _recover_from_penetration(body, colliders, forecast, wanted)
    if not is_blocked:
        place, is_blocked = advance_in_strides(body, colliders, place)
    if is_blocked:
        place = _slide_instead(body, colliders, place)
    take_stance(body, place.stance)
    store(body.clear_centre, place.clear)
    if is_blocked:
        return driven_to(body, colliders, place.stance.centre, place.velocity)
    return carried_to(body, colliders, place.stance.centre, command, forecast)


@law
def _surface(body: Body) -> Vector:
    """The normal of the ground that the body keeps to. In a flight it is ZERO."""
    return load(body.ground_normal) if body.is_walking else ZERO


@law
def _forecast_contacts(body: Body, colliders: Colliders, wanted: Vector) -> Forecast:
    """Where Bullet will push the body to, and how it will slide along what it touches."""
    centre, velocity, is_settled = resolve_plates(body, colliders.ground, wanted)
    return Forecast(centre, in_surface(velocity, _surface(body)), is_settled)


@law
def _recover_from_penetration(
    body: Body, colliders: Colliders, forecast: Forecast, wanted: Vector
) -> tuple[Underway, bool]:
    """Start where Bullet pushes the body to. It is blocked if that fails, as in a narrowing gap."""
    stance, (x, y, z) = stance_of(body), forecast.centre
    if body.is_walking:  # a wall may push it aside, so its height is taken from the ground
        z = stance.centre[2] + climb_of(subtract(forecast.centre, stance.centre), stance.normal)
    is_freed = recover(body, colliders, (x, y, z), forecast.is_settled)
    stance, clear = (
        Stance((x, y, z), stance.point, stance.normal),
        find_clear_sphere(body, colliders),
    )
    velocity = forecast.velocity if is_freed else wanted
    return Underway(stance, clear, velocity, body.config.physics.dt), not is_freed


@law
def _slide_instead(body: Body, colliders: Colliders, place: Underway) -> Underway:
    """Finish the move without a dip, and lose the velocity into whatever stops it."""
    stance, start, velocity, time_left = place
    target, most = advance(start, velocity, time_left), norm(velocity) * time_left
    surface = stance.normal if body.is_walking else ZERO
    end, planes, _ = collide_and_slide(colliders, start, target, body.clear_radius, surface, most)
    stance, velocity = Stance(end, stance.point, stance.normal), along_planes(velocity, planes)
    body.keeps_foothold = False
    if body.is_walking:
        radius, limits = body.config.physics.radius, body.config.ground
        holds, rest = snap_to_ground(colliders.ground, stance, ZERO, radius, limits)
        body.keeps_foothold = holds and abs(rest.centre[2] - end[2]) <= SUPPORT_GAP
        # The next reading turns it from the surface where the tick began into the new one.
        velocity = redirected(velocity, norm(velocity), load(body.ground_normal))
    return Underway(stance, end, velocity, 0.0)
