"""Where a body stands, as a value that a move can try out before it writes the `Foothold`."""

from typing import NamedTuple

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import Vector, load, store
from railgrind.sim.body import Body


class Stance(NamedTuple):
    centre: Vector
    point: Vector
    normal: Vector


@law
def stance_of(body: Body) -> Stance:
    hold = body.foothold
    return Stance(load(hold.centre), load(hold.point), load(hold.normal))


@law
def take_stance(body: Body, stance: Stance) -> None:
    store(body.foothold.centre, stance.centre)
    store(body.foothold.point, stance.point)
    store(body.foothold.normal, stance.normal)
