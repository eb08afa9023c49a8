"""What a body's record holds of its way to the goal."""

from enum import IntEnum

from railgrind.common.compiled.records import Record


class Trigger(IntEnum):
    """What a body can meet on a course. The first armed one that it meets stops its tally."""

    NONE = 0
    FINISH = 1
    OFF_COURSE = 2
    VOID = 3


class OnRoute(Record):
    cell: int  # of the route, where the goal follows one
    node: int  # that it was last on, where the goal has a graph
    station: float  # m along the route
    may_rejoin: bool  # it is off the route, or was put elsewhere, so it may come back anywhere
    keeps_best: bool  # the task counts only progress beyond the best so far
    is_practice: bool  # so in a maze, headway is paid in place of progress
    headway_station: float  # m, up to which that is counted
    fork_station: float  # m, of the furthest fork that was left


class Tally(Record):
    """Totals from the placing until they are stopped."""

    progress: float  # m, net
    headway: float  # m along the branches that were taken, net
    ticks: int
    grind_ticks: int
    wall_nearness: float  # summed over ticks
    wall_hits: int
    jumps: int
    contacts: int  # with rivals, begun
    stopped: bool
    succeeded: bool
