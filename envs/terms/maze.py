"""What a body observes in a maze: where the finish lies, the way that it is on, and its branches.

While there is a choice, nothing here tells whether a leap can be made or which way is the shortest.
"""

import math

from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import (
    UP,
    advance,
    dot,
    heading,
    horizontal,
    load,
    norm,
    subtract,
    wrap,
)
from railgrind.controllers.constants import TURN
from railgrind.envs.terms.blocks import DISTANCE_UNIT, OFFSET_UNIT, Block, Observations
from railgrind.envs.terms.body import seen_from
from railgrind.envs.terms.term import block
from railgrind.rails.path import Path, distance_to_exit, frame_at
from railgrind.sim.body import Body, State, feet_of
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.interface import distance_left
from railgrind.sim.progress.maze import maze_in
from railgrind.sim.progress.ways import FINISH, Link, Way, gap_of, to_edge, to_take_off

JOURNEY_UNIT = 100.0  # m
RAIL_POINTS = (0.0, 4.0, 8.0, 12.0, 16.0)  # m ahead along the rail
SHOWN_BRANCHES = 3

_EDGE_ANGLES = (0.0, math.pi / 4, -math.pi / 4)
_RUN_UP = 24.0  # m before a take-off, whose slopes decide the boost there
_MOST_LEAPS = 4  # over which a branch is followed
_NOTHING_IN_SIGHT = 2.5 * DISTANCE_UNIT  # m, as a gap
_ALONG_FIRST = 10.0  # in the order of branches, a metre along a rail counts as so many aside

COMPASS = block(
    Block.COMPASS, ("finish_distance", 0, 1, 1), ("finish_cos", -1, 1, 1), ("finish_sin", -1, 1, -1)
)


@law
def write_compass(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    finish = seen_from(body, load(geometry.facts[0].finish))
    distance = max(horizontal(finish), 1e-9)
    out[at] = distance / (distance + JOURNEY_UNIT)
    out[at + 1], out[at + 2] = finish[0] / distance, finish[1] / distance


WAY = block(
    Block.WAY,
    ("on_platform", 0, 1, 1),
    ("on_ring", 0, 1, 1),
    ("on_zipline", 0, 1, 1),
    ("edge_ahead", 0, 1.5, 1),
    ("edge_left", 0, 1.5, "edge_right"),
    ("edge_right", 0, 1.5, "edge_left"),
    ("rail_past_exit", 0, 1, 1),
    ("setback", 0, 2, 1),
    *(
        (f"rail_{side}_{ahead:g}m", -3, 3, mirror)
        for ahead in RAIL_POINTS
        for side, mirror in (("left", -1), ("up", 1))
    ),
)
_WAY_SIZE = len(WAY)


@subroutine
def write_way(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    """In the air, this is the way that the body left."""
    way: Way = maze_in(geometry).ways[body.route.node]
    for offset in range(_WAY_SIZE):
        out[at + offset] = 0.0
    out[at], out[at + 1], out[at + 2] = way.is_platform, way.is_ring, way.is_zipline
    if way.is_platform:
        for k, angle in enumerate(_EDGE_ANGLES):
            out[at + 3 + k] = to_edge(way, feet_of(body), body.yaw + angle) / DISTANCE_UNIT
        return
    rails, s, direction = geometry.rails, _arc_length(body, geometry), _direction(body)
    path: Path = rails.paths[body.route.node]
    to_exit = distance_to_exit(rails.exits, path, s, direction)
    if to_exit < math.inf:
        to_end = path.length - s if direction > 0 else s
        out[at + 6] = (math.inf if path.closed else to_end - to_exit) / DISTANCE_UNIT
    if way.links <= 1:
        out[at + 7] = _setback(body, way, s, geometry) / JOURNEY_UNIT
    for k, ahead in enumerate(RAIL_POINTS):
        point = frame_at(rails.samples, path, s + direction * ahead, direction).point
        _, left, up = seen_from(body, advance(point, UP, -way.sag))
        out[at + 8 + 2 * k], out[at + 9 + 2 * k] = left / OFFSET_UNIT, up / OFFSET_UNIT


@law
def _setback(body: Body, way: Way, s: float, geometry: Geometry) -> float:
    """Metres to ride, on a way with no choice, before progress earns again."""
    if way.links == 0:
        return math.inf
    link: Link = maze_in(geometry).links[way.first_link]
    to_go = link.to_go + to_take_off(way, link, s, feet_of(body))
    return to_go - distance_left(body, geometry.facts[0])


@law
def _direction(body: Body) -> float:
    """Of travel on a rail. A body that was placed by one has yet to ride it."""
    return -1.0 if body.ride.direction < 0.0 else 1.0


@law
def _arc_length(body: Body, geometry: Geometry) -> float:
    """Of the body on its rail. In the air it runs on, as far as the body has flown."""
    if body.state == State.GRIND or maze_in(geometry).ways[body.route.node].is_platform:
        return body.ride.s
    left = frame_at(geometry.rails.samples, geometry.rails.paths[body.route.node], body.ride.s, 1.0)
    return body.ride.s + dot(subtract(feet_of(body), left.point), left.tangent)


_BRANCH = (
    ("along", -1, 1.5, 1),
    ("gap", 0, 2.5, 1),
    ("aside", -2, 2, -1),
    ("rise", -3, 3, 1),
    ("forward", -1, 2.5, 1),
    ("left", -2, 2, -1),
    ("up", -3, 3, 1),
    ("bearing", -1, 1, -1),
    ("angle", -1, 1, -1),
    ("room", 0, 1.5, 1),
    ("next_run_up", -3, 3, 1),
    ("next_slope", -1, 1, 1),
    ("next_gap", 0, 2.5, 1),
    ("next_rise", -3, 3, 1),
    ("length", 0, 3, 1),
    ("gain", -1, 3, 1),
    ("leaps", 0, 1, 1),
)
_BRANCH_SIZE = len(_BRANCH)
BRANCHES = block(
    Block.BRANCHES,
    ("branches", 0, 1, 1),
    ("to_platform", 0, 1, 1),
    ("to_ring", 0, 1, 1),
    ("to_zipline", 0, 1, 1),
    *(
        (f"branch_{k}_{name}", low, high, mirror)
        for k in range(SHOWN_BRANCHES)
        for name, low, high, mirror in _BRANCH
    ),
)


@subroutine
def write_branches(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    """The links that leave the body's way, beginning with the one that it is heading for."""
    ways, links = maze_in(geometry)
    way: Way = ways[body.route.node]
    s, before = _arc_length(body, geometry), (-math.inf, -1)
    for offset in range(4 + SHOWN_BRANCHES * _BRANCH_SIZE):
        out[at + offset] = 0.0
    out[at] = way.links / SHOWN_BRANCHES
    for k in range(min(SHOWN_BRANCHES, way.links)):
        place, best = at + 4 + k * _BRANCH_SIZE, (math.inf, way.first_link)
        for row in range(way.first_link, way.first_link + way.links):
            rank = (_out_of_the_way(body, way, links[row], s), row)
            if before < rank < best:
                best = rank
        before, link = best, links[best[1]]
        out[place] = _along(body, way, link, s) / DISTANCE_UNIT
        _write_leap(out, place + 1, body, link)
        if link.target != FINISH:
            _write_target(out, place + 10, link, geometry)
            _write_whole(out, place + 14, link, geometry)
        if link.target != FINISH and k == 0:
            to: Way = ways[link.target]
            out[at + 1], out[at + 2], out[at + 3] = to.is_platform, to.is_ring, to.is_zipline


@law
def _along(body: Body, way: Way, link: Link, s: float) -> float:
    along = to_take_off(way, link, s, feet_of(body))
    return along if way.is_platform else along * _direction(body)


@law
def _out_of_the_way(body: Body, way: Way, link: Link, s: float) -> float:
    """Metres by which a link's entry lies aside or behind. On a rail, the sooner comes first."""
    forward, left, _ = seen_from(body, load(link.entry))
    wait = _along(body, way, link, s) if body.state == State.GRIND else 0.0
    return abs(left) + max(-forward - link.room, 0.0) + _ALONG_FIRST * abs(wait)


@law
def _rise(link: Link) -> float:
    return subtract(load(link.entry), load(link.take_off))[2]


@law
def _write_leap(out: Observations, at: int, body: Body, link: Link) -> None:
    entry = seen_from(body, load(link.entry))
    out[at], out[at + 1] = gap_of(link) / DISTANCE_UNIT, link.aside / OFFSET_UNIT
    out[at + 2], out[at + 3] = _rise(link) / OFFSET_UNIT, entry[0] / DISTANCE_UNIT
    out[at + 4], out[at + 5] = entry[1] / OFFSET_UNIT, entry[2] / OFFSET_UNIT
    out[at + 6] = heading(entry) / math.pi
    out[at + 7] = wrap(link.heading - body.yaw, TURN) / math.pi
    out[at + 8] = link.room / DISTANCE_UNIT


@law
def _narrowest(way: Way, links: Table) -> int:
    """The link that leaves a way over the shortest gap."""
    best = way.first_link
    for row in range(way.first_link, way.first_link + way.links):
        if gap_of(links[row]) < gap_of(links[best]):
            best = row
    return best


@law
def _write_target(out: Observations, at: int, link: Link, geometry: Geometry) -> None:
    """The way that a link leads to, and the gap after that."""
    ways, links = maze_in(geometry)
    target: Way = ways[link.target]
    out[at + 2] = _NOTHING_IN_SIGHT / DISTANCE_UNIT
    if target.links:
        onward: Link = links[_narrowest(target, links)]
        if not target.is_platform:
            path: Path = geometry.rails.paths[link.target]
            before = frame_at(geometry.rails.samples, path, onward.take_off_s - _RUN_UP, 1.0).point
            out[at] = (onward.take_off[2] + target.sag - before[2]) / OFFSET_UNIT
        out[at + 1], out[at + 2] = onward.slope, gap_of(onward) / DISTANCE_UNIT
        out[at + 3] = _rise(onward) / OFFSET_UNIT


@law
def _write_whole(out: Observations, at: int, link: Link, geometry: Geometry) -> None:
    """A branch up to where it forks, joins or ends, across gaps of any width that is in sight."""
    ways, links = maze_in(geometry)
    start, length, leaps = load(link.take_off), 0.0, 0
    while True:
        way: Way = ways[link.target]
        end, leaps = load(link.entry), leaps + 1
        length += norm(subtract(end, load(link.take_off)))
        if way.links != 1 or way.links_in > 1 or leaps == _MOST_LEAPS:
            break
        onward: Link = links[way.first_link]
        length += abs(to_take_off(way, onward, link.entry_s, end))
        link, end = onward, load(onward.take_off)
        if link.target == FINISH:
            break
    finish = load(geometry.facts[0].finish)
    gain = horizontal(subtract(finish, start)) - horizontal(subtract(finish, end))
    out[at], out[at + 1] = length / JOURNEY_UNIT, gain / JOURNEY_UNIT
    out[at + 2] = leaps / _MOST_LEAPS
