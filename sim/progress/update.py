"""How far along its route the body has come, and which trigger it has met.

Progress is the sum of the changes of one station, so no round trip can earn any. In a maze the
station is the length of the shortest way through, less the least distance to go so far.
"""

import math

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import (
    advance,
    clamp,
    load,
    mix,
    nearest_fraction,
    norm,
    subtract,
    wrap,
)
from railgrind.controllers.constants import WALL_HEIGHT
from railgrind.rails.path import Path, sample_at
from railgrind.sim.body import Body, State, TickLog, feet_of
from railgrind.sim.geometry import Facts, Geometry
from railgrind.sim.progress.standings import past_the_line
from railgrind.sim.progress.ways import distance_from, distance_in_air, distance_on, platform_under
from railgrind.sim.route import cell_at, circuit_cell, nearest_cell, station_in, walk
from railgrind.sim.tally import Trigger

# Inside a corner tighter than the half-width, a short step may skip this many widths of the lap.
_LONGEST_CUT = 4.0


@law
def locate(body: Body, geometry: Geometry) -> None:
    """Find the station of a body that was just placed."""
    route, feet = geometry.route, feet_of(body)
    if len(geometry.ways):
        if body.state == State.GRIND:
            to_go = _distance_to_go(body, geometry)
        else:
            body.route.cell, to_go = distance_from(
                geometry.ways, geometry.links, geometry.rails, feet, body.config.physics.radius
            )
        body.route.may_rejoin = to_go == math.inf
        body.route.station = 0.0 if body.route.may_rejoin else geometry.facts[0].length - to_go
        return
    is_circuit, cell = geometry.facts[0].is_circuit, 0
    # A ring of rail ends where it starts, and a body placed there has all of it ahead.
    if is_circuit or norm(subtract(feet, load(route[0].position))) > body.config.physics.radius:
        cell = nearest_cell(route, feet, (math.cos(body.yaw), math.sin(body.yaw), 0.0))
    body.route.cell = walk(route, is_circuit, cell, feet)
    body.route.station = station_in(route, body.route.cell, feet)


@law
def rail_station(geometry: Geometry, path: Path, s: float) -> float:
    row, fraction = sample_at(path, s)
    before: float = geometry.rail_stations[row]
    after: float = geometry.rail_stations[row + 1]
    return before + fraction * (after - before)


@law
def update_progress(body: Body, geometry: Geometry, log: TickLog) -> None:
    facts: Facts = geometry.facts[0]
    before, on_course = body.route.station, True
    if len(geometry.ways):
        to_go = _distance_to_go(body, geometry)
        # The station never falls. If it did, a learner would sooner drop than land on a detour.
        body.route.station = max(body.route.station, facts.length - to_go)
        if (
            body.route.may_rejoin and to_go < math.inf
        ):  # it was put here, and did not travel the way
            before, body.route.may_rejoin = body.route.station, False
    elif body.state == State.GRIND:
        _follow_rail(body, geometry)
    elif facts.is_circuit:
        on_course = _follow_circuit(body, geometry)
    else:
        body.route.cell = walk(geometry.route, False, body.route.cell, feet_of(body))
        body.route.station = station_in(geometry.route, body.route.cell, feet_of(body))
    gained = body.route.station - before
    if facts.is_circuit:
        gained = wrap(gained, facts.length)
    log.station, log.gained = before, gained
    body.tally.progress += gained
    if _is_armed(body, Trigger.OFF_COURSE) and body.supported and not on_course:
        body.trigger = Trigger.OFF_COURSE
    elif _is_armed(body, Trigger.VOID) and body.position[2] < facts.void_height:
        body.trigger = Trigger.VOID
    elif _is_armed(body, Trigger.FINISH) and _is_at_finish(body, geometry, log):
        body.trigger = Trigger.FINISH
    body.tally.stopped = body.trigger != Trigger.NONE
    body.tally.succeeded = body.trigger == Trigger.FINISH


@law
def _is_armed(body: Body, trigger: Trigger) -> bool:
    return body.armed >> trigger.value & 1 == 1


@law
def distance_left(body: Body, facts: Facts) -> float:
    """Metres of route to the end of the lap or the last rail."""
    return facts.length - (past_the_line(body) if facts.is_circuit else body.route.station)


@law
def _is_at_finish(body: Body, geometry: Geometry, log: TickLog) -> bool:
    facts: Facts = geometry.facts[0]
    centre, finish = load(body.position), load(facts.finish)
    # A small finish fits between two ticks.
    was = advance(centre, load(body.velocity), -body.config.physics.dt)
    closest = mix(was, centre, nearest_fraction(finish, was, centre))
    near = norm(subtract(closest, finish)) <= facts.finish_radius
    if facts.finish_is_given:
        return near
    if facts.is_circuit:
        return distance_left(body, facts) <= 1e-9
    return near and (distance_left(body, facts) <= 1e-9 or _has_ridden_off(body, geometry, log))


@law
def _has_ridden_off(body: Body, geometry: Geometry, log: TickLog) -> bool:
    """The last rail's end, in an earlier tick. The route is too coarse to follow a short hook."""
    ride, paths = body.ride, geometry.rails.paths
    is_off_the_last = log.rail < 0 and ride.rail == len(paths) - 1 and ride.direction > 0.0
    return bool(is_off_the_last and ride.s >= paths[ride.rail].length)


@law
def _distance_to_go(body: Body, geometry: Geometry) -> float:
    """Metres to a maze's finish, or infinity. Notes the way that the body is on."""
    way, feet = -1, feet_of(body)
    if body.state == State.GRIND:
        way = body.ride.rail
    elif body.supported:
        way = platform_under(geometry.ways, feet, body.config.physics.radius)
    if way < 0:
        return distance_in_air(geometry.ways[body.route.cell], geometry.links, feet)
    body.route.cell = way
    return distance_on(geometry.ways[way], geometry.links, body.ride.s, feet)


@law
def _follow_rail(body: Body, geometry: Geometry) -> None:
    facts: Facts = geometry.facts[0]
    path: Path = geometry.rails.paths[body.ride.rail]
    station = rail_station(geometry, path, body.ride.s)
    if facts.is_circuit:
        station %= facts.length
    elif path.closed:
        # Once round is all that a closed rail is worth, and its seam is no step back.
        start = rail_station(geometry, path, 0.0)
        station = body.route.station + wrap(station - body.route.station, path.length)
        station = clamp(station, start, start + path.length)
    body.route.station, body.route.cell = station, cell_at(geometry.route, station)[0]
    body.route.may_rejoin = True


@law
def _follow_circuit(body: Body, geometry: Geometry) -> bool:
    """Move the station with the body. False, and no move, when it is not over its own branch."""
    route, centre = geometry.route, load(body.position)
    cell = circuit_cell(route, geometry.route_tree, body.route.cell, centre)
    if cell < 0:
        body.route.may_rejoin = True
        return False
    body.route.may_rejoin |= abs(centre[2] - route[cell].position[2]) > WALL_HEIGHT
    station = station_in(route, cell, centre)
    skipped = abs(wrap(station - body.route.station, geometry.facts[0].length))
    if (
        skipped > 2.0 + _LONGEST_CUT * (route[cell].left + route[cell].right)
        and not body.route.may_rejoin
    ):
        return False
    body.route.cell, body.route.station = cell, station
    body.route.may_rejoin &= not body.supported
    return True
