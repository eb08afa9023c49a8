"""What the speed laws come to over a whole rail."""

from railgrind.common.compiled.kernels import kernel
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import load, norm, subtract, unit
from railgrind.common.schema import Floats
from railgrind.rails.grind import SPRINT, clamped_boost, next_base, sloped_boost
from railgrind.rails.settings import Grind

_STEP = 1 / 60  # s
_CRAWL = 1.0  # m/s at which a rider who would stall is moved on, so that the ride ends


@kernel
def sprint_along(points: Floats, grinds: Table) -> tuple[float, float]:
    """The base speed and the boost, in m/s, at the last of `points`, sprinting from the first."""
    grind: Grind = grinds[0]
    base, boost, left = grind.stand_speed, 0.0, 0.0
    for k in range(1, len(points)):
        chord = subtract(load(points[k]), load(points[k - 1]))
        left += norm(chord)
        while left > 0.0:
            base = next_base(base, SPRINT, grind, _STEP)
            boost = clamped_boost(sloped_boost(boost, unit(chord), grind, _STEP), base, grind)
            left -= max(base + boost, _CRAWL) * _STEP
    return base, boost


def sprint_exit_speed(points: Floats, grinds: Table) -> float:
    """The speed, in m/s, at the last of `points` of a rider who sprints from the first."""
    return sum(sprint_along(points, grinds))
