"""How far the body has come toward a goal of any kind, and which trigger it has met.

Progress is the sum of the changes of one station, so no round trip can earn any.
"""

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.switch import switch
from railgrind.common.compiled.vectors import wrap
from railgrind.sim.body import Body, TickLog
from railgrind.sim.geometry import Facts, Geometry
from railgrind.sim.progress.goals import GOALS
from railgrind.sim.tally import Trigger

_locate = switch([goal.locate for goal in GOALS.values()])
_advance = switch([goal.advance for goal in GOALS.values()])
_has_finished = switch([goal.has_finished for goal in GOALS.values()])


@law
def locate(body: Body, geometry: Geometry) -> None:
    """Find the station of a body that was just placed."""
    body.route.station = _locate(geometry.facts[0].goal, body, geometry)


@law
def update_progress(body: Body, geometry: Geometry, log: TickLog) -> None:
    facts: Facts = geometry.facts[0]
    before = body.route.station
    station, is_on_course, has_travelled = _advance(facts.goal, body, geometry)
    body.route.station = max(before, station) if body.route.keeps_best else station
    gained = body.route.station - before if has_travelled else 0.0
    if facts.is_circuit:
        gained = wrap(gained, facts.length)
    log.station, log.gained = before, gained
    body.tally.progress += gained
    if _is_armed(body, Trigger.OFF_COURSE) and body.supported and not is_on_course:
        body.trigger = Trigger.OFF_COURSE
    elif _is_armed(body, Trigger.VOID) and body.position[2] < facts.void_height:
        body.trigger = Trigger.VOID
    elif _is_armed(body, Trigger.FINISH) and _has_finished(facts.goal, body, geometry, log):
        body.trigger = Trigger.FINISH
    body.tally.stopped = body.trigger != Trigger.NONE
    body.tally.succeeded = body.trigger == Trigger.FINISH


@law
def _is_armed(body: Body, trigger: Trigger) -> bool:
    return body.armed >> trigger.value & 1 == 1
