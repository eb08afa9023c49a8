"""A course as a network, and the distance to its finish from any place in it.

A way is a rail or the top of a platform. A link is a leap from one way to another, or the last step
to the finish. `links.py` finds them.
"""

import math

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Array3, Record, Table
from railgrind.common.compiled.vectors import (
    Vector,
    add,
    clamp,
    horizontal,
    load,
    norm,
    subtract,
    turned,
)
from railgrind.rails.path import Network, Path

FINISH = -1  # as the target of a link

_NEAR = 10.0  # m from an entry, or else the length of its leap
_LATE = 0.125  # of a ring: so far past a take-off, a jump may still make it


class Way(Record):
    """The rails come first, in the course's order."""

    is_platform: bool
    is_ring: bool
    is_zipline: bool
    length: float  # of a rail, m
    sag: float  # m from a rail down to the feet of its rider
    top_speed: float  # m/s, at which it can be left
    centre: Array3  # of a platform's top
    yaw: float
    half_length: float  # m
    half_width: float
    first_link: int
    links: int  # that leave it
    links_in: int
    hazard: int  # what it takes to get on from it


class Link(Record):
    target: int
    take_off: Array3  # of the feet, like `entry`
    take_off_s: float  # m of arc length, on a rail
    slope: float  # there: the rise for each metre travelled
    entry: Array3
    aside: float  # m by which the entry lies to the left of the line of the take-off
    entry_s: float
    heading: float  # of the target at the entry, rad
    room: float  # m from the entry for which the target goes straight on
    is_open: bool  # else it is in sight, but too far to leap
    to_go: float  # m from the take-off to the finish; infinite if no way leads there


@law
def on_top(way: Way, point: Vector) -> Vector:
    """The place on a platform's top that is nearest to `point`."""
    x, y, _ = turned(subtract(point, load(way.centre)), -way.yaw)
    x, y = clamp(x, -way.half_length, way.half_length), clamp(y, -way.half_width, way.half_width)
    return add(load(way.centre), turned((x, y, 0.0), way.yaw))


@law
def to_edge(way: Way, point: Vector, yaw: float) -> float:
    """Metres from a `point` over a platform to its edge, along a heading."""
    x, y, _ = turned(subtract(point, load(way.centre)), -way.yaw)
    cos, sin = math.cos(yaw - way.yaw), math.sin(yaw - way.yaw)
    along = (way.half_length - x * math.copysign(1.0, cos)) / max(abs(cos), 1e-9)
    across = (way.half_width - y * math.copysign(1.0, sin)) / max(abs(sin), 1e-9)
    return max(min(along, across), 0.0)


@law
def platform_under(ways: Table, feet: Vector, radius: float) -> int:
    """The platform whose top is within `radius` metres of the feet, or -1."""
    for row in range(len(ways) - 1, -1, -1):
        if not ways[row].is_platform:
            break
        if norm(subtract(on_top(ways[row], feet), feet)) <= radius:
            return row
    return -1


@law
def to_take_off(way: Way, link: Link, s: float, feet: Vector) -> float:
    """Metres along a way, from `s` on a rail or the `feet` on a platform; negative when past it."""
    if way.is_platform:
        return norm(subtract(load(link.take_off), feet))
    late = _LATE * way.length
    return (link.take_off_s - s + late) % way.length - late if way.is_ring else link.take_off_s - s


@law
def distance_on(way: Way, links: Table, s: float, feet: Vector) -> float:
    """Metres to the finish from a place on a way."""
    least = math.inf
    for row in range(way.first_link, way.first_link + way.links):
        least = min(least, abs(to_take_off(way, links[row], s, feet)) + links[row].to_go)
    return least


@law
def gap_of(link: Link) -> float:
    """Metres from its take-off to its entry, on the level."""
    return horizontal(subtract(load(link.entry), load(link.take_off)))


@law
def least_to_go(way: Way, links: Table) -> float:
    """Metres to the finish from a way's best take-off. It is infinite on a dead end."""
    least = math.inf
    for row in range(way.first_link, way.first_link + way.links):
        least = min(least, links[row].to_go)
    return least


@law
def distance_in_air(way: Way, links: Table, feet: Vector) -> float:
    """Metres to the finish from a flight off a way, by an entry that it is coming near."""
    least = math.inf
    for row in range(way.first_link, way.first_link + way.links):
        link: Link = links[row]
        leap = norm(subtract(load(link.entry), load(link.take_off)))
        left = norm(subtract(load(link.entry), feet))
        if left < max(leap, _NEAR):
            least = min(least, link.to_go - leap + left)
    return least


@kernel
def distance_from(
    ways: Table, links: Table, rails: Network, feet: Vector, radius: float
) -> tuple[int, float]:
    """The platform under the feet or else the nearest rail, and the metres to the finish by it."""
    way, s, least = platform_under(ways, feet, radius), 0.0, math.inf
    for row in range(len(rails.samples) if way < 0 else 0):
        apart = norm(subtract(load(rails.samples[row].position), feet))
        if apart < least:
            way, least = rails.samples[row].rail, apart
            path: Path = rails.paths[way]
            s = (row - path.first) / path.intervals * path.length
    return way, distance_on(ways[way], links, s, feet)
