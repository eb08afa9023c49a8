"""A finish anywhere: the station is the length of the graph's way, less what is left of it.

A way is measured in the metres that a sprint covers in its time, so a quick rail is short, and a
doubtful leap is long.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from railgrind.common.compiled.boxtree import BoxTree
from railgrind.common.compiled.directory import tables_as
from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import RowsOf, Table
from railgrind.common.compiled.vectors import ZERO, Vector, dot, load, norm, subtract
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import jump_height
from railgrind.courses.course import Course
from railgrind.courses.ground import Ground
from railgrind.courses.navigation.links import is_in_sight
from railgrind.courses.navigation.locating import nearest_node, node_near, node_on_rail
from railgrind.courses.navigation.nodes import GraphNode, Onward
from railgrind.courses.pieces import Piece
from railgrind.rails.path import Network
from railgrind.sim.body import Body, State, speed_of
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.interface import Goal, Survey, Whereabouts, passes_finish
from railgrind.sim.progress.plain import PLAIN
from railgrind.sim.route import route_along

_NEAR = 0.4  # of the body's width, within which it is still at a node
# A learner that waits for a lucky draw before it jumps would wait for good once it acts without
# noise. Dearer time would mend that, but make it reckless. So practice charges for standing alone.
_STILL, _TOLL = 1.2, 35.0  # m/s, and m of headway for each second
_MOST_PASSED = 4  # nodes in a tick
_MOST_UNSEEN = 6.0  # radii from a node, up to which it is kept when the nearest is behind a wall


class WayTables(NamedTuple):
    nodes: Annotated[Table, RowsOf(GraphNode)]
    onward: Annotated[Table, RowsOf(Onward)]  # with `to_go` in metres
    order: Floats  # of the nodes on the ground, in their tree
    tree: BoxTree
    rail_firsts: Floats  # each rail's first node, and then the one after the last rail's
    solids: Annotated[Table, RowsOf(Piece)]  # the ground, and a circuit's walls
    solid_tree: BoxTree


@law
def way_in(geometry: Geometry) -> WayTables:
    return tables_as(WayTables, geometry.goal_tables)


@law
def solids_in(geometry: Geometry) -> Ground:
    way = way_in(geometry)
    return Ground(geometry.facts[0].ground, way.solids, way.solid_tree)


def with_drawn_ends(
    course: Course, config: Config, start: Vector | None, rng: np.random.Generator
) -> Course:
    from railgrind.courses.navigation.guide import guide_between  # SciPy is slow to import

    home = start or course.start_pose(config.physics.radius, config.grind.hang_depth)[0]
    ends = guide_between(course, config, home, None).draw_ends(home, start is not None, rng)
    return course.model_copy(update=dict(zip(("start", "finish"), ends, strict=True)))


def _build(course: Course, rails: Network, config: Config) -> Survey:
    """There is no one route, so that has just the two ends."""
    from railgrind.courses.navigation.guide import ways_to_finish

    assert course.finish is not None
    guide, onward, start, node = ways_to_finish(course, config)
    graph = guide.graph
    onward["to_go"] *= config.gait.top_speed
    length = onward["to_go"][node] + course.finish.radius
    length += math.dist(start, graph.nodes["centre"][node])
    ends = np.subtract([start, course.finish.position], (0.0, 0.0, config.physics.radius))
    tables = WayTables(
        *(graph.nodes, onward, graph.order.astype(float), graph.tree),
        *(graph.rail_firsts(len(course.rails)).astype(float), *guide.solids[1:]),
    )
    route = route_along([(ends, [ZERO, ZERO], [0.0, length])])
    return Survey(route, np.zeros(len(rails.samples)), tables)


@law
def point_after(geometry: Geometry, node: int) -> Vector:
    """Where the way leads from a node: to the next, or to the finish itself."""
    way = way_in(geometry)
    following = way.onward[node].next
    return load(way.nodes[following].centre) if following >= 0 else load(geometry.facts[0].finish)


@law
def _locate(body: Body, geometry: Geometry) -> float:
    body.route.node = node_near(way_in(geometry).nodes, load(body.position))
    return _advance(body, geometry).station


@law
def _advance(body: Body, geometry: Geometry) -> Whereabouts:
    """A flight keeps to the way that it set out on, whatever lies below it."""
    way, route = way_in(geometry), body.route
    if body.state == State.GRIND:
        first, path = int(way.rail_firsts[body.ride.rail]), geometry.rails.paths[body.ride.rail]
        count = (int(way.rail_firsts[body.ride.rail + 1]) - first) // 2
        route.node = node_on_rail(first, count, path, body.ride) if count else route.node
    elif body.supported:
        route.node = _node_underfoot(body, geometry)
    else:
        for _ in range(_MOST_PASSED):
            if way.onward[route.node].next >= 0 and _is_over_next(body, geometry):
                route.node = way.onward[route.node].next
    station = geometry.facts[0].length - _distance_to_go(body, geometry)
    if route.is_practice and body.tick > 0:
        is_still = speed_of(body) < _STILL
        body.tally.headway += station - route.station - _TOLL * body.config.physics.dt * is_still
    return Whereabouts(station, True, True)


@law
def _node_underfoot(body: Body, geometry: Geometry) -> int:
    way, centre, radius = way_in(geometry), load(body.position), body.config.physics.radius
    last: GraphNode = way.nodes[body.route.node]
    apart = norm(subtract(load(last.centre), centre)) if last.rail < 0 else math.inf
    if apart < 2 * _NEAR * radius:
        return body.route.node
    nearest = nearest_node(way.nodes, way.order, way.tree, centre, apart)
    if nearest < 0:
        return body.route.node
    is_seen = is_in_sight(solids_in(geometry), centre, load(way.nodes[nearest].centre), 0.0)
    return nearest if is_seen or apart > _MOST_UNSEEN * radius else body.route.node


@law
def _is_over_next(body: Body, geometry: Geometry) -> bool:
    """Whether it has passed the next node, seen from above, and not well below it."""
    point = point_after(geometry, body.route.node)
    x, y, _ = subtract(point, load(way_in(geometry).nodes[body.route.node].centre))
    beyond = subtract(load(body.position), point)
    return dot(beyond, (x, y, 0.0)) >= 0.0 and beyond[2] > -2 * body.config.physics.radius


@law
def _distance_to_go(body: Body, geometry: Geometry) -> float:
    """To the next node, with the part of the link's own charge that lies ahead, and on from it."""
    way, node = way_in(geometry), body.route.node
    here: Onward = way.onward[node]
    point = point_after(geometry, node)
    apart = _length_of(subtract(point, load(body.position)), body.config)
    if here.next < 0:
        return apart
    beyond: float = way.onward[here.next].to_go
    link = _length_of(subtract(point, load(way.nodes[node].centre)), body.config) + 1e-6
    within = (here.to_go - beyond) * min(apart / link, 1.0)
    radius: float = geometry.facts[0].finish_radius
    return radius + beyond + within + max(apart - link, 0.0)


@law
def _length_of(span: Vector, config: Config) -> float:
    """Seen from above, with what it rises beyond the reach of a jump."""
    reach = jump_height(config.jump, config.physics.gravity) + 2 * config.physics.radius
    return norm((span[0], span[1], max(span[2] - reach, 0.0)))


def is_on_rail(way: WayTables, node: int) -> bool:
    return node >= 0 and bool(way.nodes["tangent"][node].any())


def _obstacle_at(body: np.void, geometry: Geometry) -> str:
    way, node = way_in(geometry), body["route"]["node"]
    if is_on_rail(way, node) or is_on_rail(way, way.onward["next"][node]):
        return "rail"
    return "gap" if way.onward["leaps"][node] else "wall" if body["touching_wall"] else "ground"


FINISH = Goal(
    *(PLAIN.check, _build, _locate, _advance, passes_finish),
    obstacle_at=_obstacle_at,
    practised=("ground", "gap", "rail"),
    follows_settings=True,
    draw_ends=with_drawn_ends,
)
