"""Who is ahead in a race."""

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import wrap
from railgrind.sim.body import Body, field_of


@law
def past_the_line(body: Body) -> float:
    """Metres of route since the start line; below 0 on the grid."""
    return body.tally.progress - body.racing.setback


@law
def _standing(body: Body) -> tuple[int, int, float, int]:
    """The least is first: finishers by their time, then those under way, then those who gave up."""
    tally = body.tally
    group = 0 if tally.succeeded else 2 if tally.stopped else 1
    return group, tally.ticks * tally.succeeded, -past_the_line(body), body.racing.seat


@law
def rank(body: Body, field: Table) -> None:
    body.racing.place = 1
    for seat in range(len(field)):
        body.racing.place += _standing(field[seat]) < _standing(body)


@law
def rank_all(bodies: Table) -> None:
    for i in range(len(bodies)):
        rank(bodies[i], field_of(bodies, i))


@kernel
def line_up(field: Table, line: float, lap: float) -> None:
    """Begin a race that finishes `line` metres along a lap, wherever its racers were placed."""
    for seat in range(len(field)):
        field[seat].racing.setback = wrap(line - field[seat].route.station, lap)
    for seat in range(len(field)):
        rank(field[seat], field)
        field[seat].racing.first_place = field[seat].racing.place
