"""The lie of a circuit ahead, and the obstacles on it."""

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import advance, load, subtract, turned
from railgrind.envs.terms.blocks import CLEARANCE_UNIT, DISTANCE_UNIT, Block, Observations
from railgrind.envs.terms.term import block
from railgrind.envs.terms.track import arc_curvature, full_lock_radius, squashed, viewpoint
from railgrind.sim.body import Body
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.lap import lap_in
from railgrind.sim.progress.obstacles import Obstacle
from railgrind.sim.route import edge_distances, lap_cell_at, section_at

OBSTACLE_SIGHT = 30.0  # m along the lap
GRADE_UNIT = 0.2
_GRADE_ENDS = (5.0, 12.0, 22.0)  # m ahead
_LEAST_AIM = 2.0  # m ahead; beside an obstacle, its side is taken to go on so far

GRADES = block(
    Block.GRADES,
    ("slope", -3, 3, 1),
    ("cross_slope", -3, 3, -1),
    *((f"grade_{end:g}m", -3, 3, 1) for end in _GRADE_ENDS),
)


@law
def write_grades(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    forward, left, up = turned(load(body.ground_normal), -body.yaw)
    out[at], out[at + 1] = -forward / up / GRADE_UNIT, -left / up / GRADE_UNIT
    station, start = viewpoint(body, geometry)[0], 0.0
    for end in _GRADE_ENDS:
        rise = _elevation(geometry.route, station + end) - _elevation(
            geometry.route, station + start
        )
        out[at + 2] = rise / (end - start) / GRADE_UNIT
        start, at = end, at + 1


@law
def _elevation(route: Table, station: float) -> float:
    _, cell, fraction = lap_cell_at(route, station)
    return section_at(route, cell, fraction)[0][2]


def _obstacle(name: str) -> list[tuple[str, float, float, int | str]]:
    return [
        (f"{name}_nearness", 0, 2, 1),
        (f"{name}_length", 0, 1, 1),
        (f"{name}_front_height", 0, 1.5, 1),
        (f"{name}_back_height", 0, 1.5, 1),
        *(
            element
            for side, other in (("left", "right"), ("right", "left"))
            for element in (
                (f"{name}_{side}_gap", 0, 3, f"{name}_{other}_gap"),
                (f"{name}_{side}_offset", -3, 3, f"-{name}_{other}_offset"),
                (f"{name}_{side}_steer", -2, 2, f"-{name}_{other}_steer"),
            )
        ),
    ]


OBSTACLES = block(Block.OBSTACLES, *_obstacle("obstacle"), *_obstacle("next_obstacle"))
_EACH = len(OBSTACLES) // 2


@law
def write_obstacles(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    """The first two that the body has yet to pass. One that is out of sight is all zeros."""
    obstacles = lap_in(geometry).obstacles
    lap, radius = geometry.facts[0].length, body.config.physics.radius
    station, eye, yaw = viewpoint(body, geometry)
    first, high = 0, len(obstacles)
    while first < high:
        middle = (first + high) // 2
        if obstacles[middle].last_end + radius < station:
            first = middle + 1
        else:
            high = middle
    for offset in range(2 * _EACH):
        out[at + offset] = 0.0
    route, facing = geometry.route, turned((1.0, 0.0, 0.0), yaw)
    _, cell, fraction = lap_cell_at(route, station)
    beside = section_at(route, cell, fraction)[2] - edge_distances(route, cell, eye)[0]
    for row in range(first, first + min(len(obstacles), 2)):
        obstacle: Obstacle = obstacles[row % len(obstacles)]
        ahead = obstacle.start + row // len(obstacles) * lap - station
        if ahead > OBSTACLE_SIGHT:
            return
        out[at] = (OBSTACLE_SIGHT - ahead) / DISTANCE_UNIT
        out[at + 1] = (obstacle.end - obstacle.start) / DISTANCE_UNIT
        out[at + 2] = obstacle.front_height / CLEARANCE_UNIT
        out[at + 3] = obstacle.back_height / CLEARANCE_UNIT
        _, cell, fraction = lap_cell_at(route, station + max(ahead, _LEAST_AIM))
        centre, tangent, left, right = section_at(route, cell, fraction)
        at += 4
        for gap, line in (
            (left - obstacle.left, obstacle.left + radius),
            (right + obstacle.right, obstacle.right - radius),
        ):
            aim = advance(subtract(centre, eye), (-tangent[1], tangent[0], 0.0), line)
            out[at], out[at + 1] = gap / CLEARANCE_UNIT, (line - beside) / CLEARANCE_UNIT
            out[at + 2] = squashed(arc_curvature(aim, facing) * full_lock_radius(body))
            at += 3
