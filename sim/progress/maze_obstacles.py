"""The kinds of obstacle in a maze, told from its geometry alone."""

import math
from enum import IntEnum

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Table
from railgrind.rails.path import Network
from railgrind.sim.progress.ways import FINISH, Link, Way, gap_of, least_to_go

_RAMP = 0.2  # the least rise for each metre at the take-off
_SHORT_LANDING = 6.0  # m of straight rail, at most
_SHARP = 0.3  # m to the side for each metre flown, at least
_LONG = 5.0  # m from a platform's edge, at least
_APPROACH = 25.0  # m before a take-off or an exit event that belong to it


class Hazard(IntEnum):
    RAIL = 0  # just staying on it
    GAP = 1
    RAMP = 2
    SHORT_RAIL = 3
    SHARP_TURN = 4
    ZIPLINE = 5
    EXIT_EVENT = 6
    FORK = 7
    RING = 8
    PLATFORM = 9
    LONG_JUMP = 10
    DEAD_END = 11


HAZARDS = tuple(hazard.name.lower() for hazard in Hazard)
PRACTISED = HAZARDS[: Hazard.DEAD_END]


@law
def hazard_of(way: Way, links: Table) -> int:
    """What it takes to get on from a way."""
    if least_to_go(way, links) == math.inf:
        return Hazard.DEAD_END.value
    link: Link = links[way.first_link]
    gap = gap_of(link)
    if way.is_platform and way.links > 1:
        return Hazard.PLATFORM.value
    if way.is_platform:
        return Hazard.LONG_JUMP.value if gap > _LONG else Hazard.GAP.value
    if link.target == FINISH:
        return Hazard.RAIL.value
    if way.is_ring or way.is_zipline:
        return Hazard.RING.value if way.is_ring else Hazard.ZIPLINE.value
    if link.slope > _RAMP:
        return Hazard.RAMP.value
    if link.room <= _SHORT_LANDING:
        return Hazard.SHORT_RAIL.value
    if way.links > 1:
        return Hazard.FORK.value
    is_sharp = gap > 2.0 and abs(link.aside) > _SHARP * gap
    return Hazard.SHARP_TURN.value if is_sharp else Hazard.GAP.value


def hazard_ahead(ways: Table, rails: Network, number: int, s: float) -> Hazard:
    """Of a body that was last on a way, at `s` metres along it if that is a rail."""
    way = ways[number]
    hazard = Hazard(way["hazard"])
    if hazard is Hazard.DEAD_END or way["is_platform"] or way["is_ring"] or way["is_zipline"]:
        return hazard
    path = rails.paths[number]
    exits = rails.exits[path["first_exit"] :][: path["exits"]]
    if any(-1.0 <= event - s <= _APPROACH for event in exits.tolist()):
        return Hazard.EXIT_EVENT
    return hazard if way["length"] - s <= _APPROACH else Hazard.RAIL
