"""How much the bends of a circuit hold a good driver back, as a rough guide for the reward.

Paid by the metre alone, a body earns less whenever a bend comes into view, whatever it does. That
noise drowns what its own actions are worth. Paying for the slow parts too evens the earnings out.
"""

import numpy as np

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import load, mix, norm, subtract
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import corner_speed, speed_after
from railgrind.sim.route import lap_cell_at

_HALF_ARCS = (3.0, 5.0, 8.0, 12.0, 18.0)  # m to either side over which a bend is judged
_ROOM_USED = 0.7  # of the width that the body is free to move in
_SLOWEST = 0.2  # of the top speed; bounds what a metre can pay


@kernel
def bend_delays(route: Table, configs: Table) -> Floats:
    """The metres lost against running at top speed, up to each cross-section of a circuit."""
    config: Config = configs[0]
    gait, cells = config.gait, len(route) - 1
    spacing = route[cells].station / cells
    speeds, delays = np.empty(cells), np.zeros(cells + 1)
    for cell in range(cells):
        radius = _line_radius(route, cell, spacing, config.physics.radius)
        speed = corner_speed(radius, config.turning)
        speeds[cell] = min(max(speed, _SLOWEST * gait.top_speed), gait.top_speed)
    for cell in range(1, cells):
        speeds[cell] = min(speeds[cell], speed_after(speeds[cell - 1], gait.acceleration, spacing))
    for cell in range(cells - 2, -1, -1):
        speeds[cell] = min(speeds[cell], speed_after(speeds[cell + 1], gait.deceleration, spacing))
    for cell in range(cells):
        delays[cell + 1] = delays[cell] + spacing * (gait.top_speed / speeds[cell] - 1.0)
    return delays


@law
def _line_radius(route: Table, cell: int, spacing: float, body_radius: float) -> float:
    """Roughly the radius, in metres, of a line that uses the track's width through this cell."""
    cells, radius = len(route) - 1, 1e6
    room = _ROOM_USED * max(route[cell].left + route[cell].right - 2 * body_radius, 0.0)
    for half_arc in _HALF_ARCS:
        reach = int(half_arc / spacing + 0.5)
        before = load(route[(cell - reach) % cells].position)
        after = load(route[(cell + reach) % cells].position)
        bulge = norm(subtract(load(route[cell].position), mix(before, after, 0.5))) - room
        if bulge > 0.0:
            half_chord = norm(subtract(after, before)) / 2 + room / 2
            radius = min(radius, (half_chord**2 + bulge**2) / (2 * bulge))
    return radius


@law
def delay_at(route: Table, delays: Floats, station: float) -> float:
    """The delay, in metres, up to a station of a circuit that may lie laps ahead or behind."""
    laps, cell, fraction = lap_cell_at(route, station)
    before: float = delays[cell]
    after: float = delays[cell + 1]
    per_lap: float = delays[-1]
    return laps * per_lap + before + (after - before) * fraction
