"""One step of the search, for all its testers: note where each has got to, and choose its action.

A tester goes on while it reaches cells sooner than any before. Then it is put back to a saved body.
This is Go-Explore (Ecoffet and others, 2021), with the graph's times to say which bodies to pick.
"""

import math
from enum import IntEnum
from typing import Annotated, NamedTuple

from railgrind.agents.search.archive import (
    VARIANTS,
    Archive,
    Cell,
    TakenStep,
    Trail,
    add_tries,
    copy_trail,
    note_way_out,
    offer,
)
from railgrind.agents.search.tester import DRAWS, TICKS, Idea, JumpTiming, act, draw_idea
from railgrind.common.compiled.boxtree import BoxTree
from railgrind.common.compiled.directory import tables_as
from railgrind.common.compiled.kernels import borrowing_kernel, law
from railgrind.common.compiled.records import Array3, Record, RowsOf, Table
from railgrind.common.compiled.vectors import Vector, clamp, load, norm, store, subtract
from railgrind.common.schema import Floats, Indices
from railgrind.controllers.constants import TURN
from railgrind.courses.navigation.locating import nearest_node, node_on_rail
from railgrind.courses.navigation.nodes import GraphNode
from railgrind.envs.options.controls import hold_steer
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.body import Body, State, speed_of
from railgrind.sim.geometry import Geometry
from railgrind.sim.route import edge_distances
from railgrind.sim.tally import Trigger

ALL_DRAWS = DRAWS + 5
_LONGEST_FLIGHT = 30.0  # s
_LOYALTY = 0.5  # the chance that an idea which has got so far is kept
NEAR = 1.3  # cells
LOST = 1e3  # s to go, from a node that has no way
_OUTSIDE = 0.5  # s added to a run that only passes through the finish between two steps


class Crossing(IntEnum):
    """How a body got from one rail to the next, the plainest first."""

    RUN = 0
    JUMP = 1
    FOOT = 2
    NONE = 3


class RailRecord(Record):
    first: int  # its nodes: `count` along its points, and then as many back
    count: int
    is_ridden: bool
    crossing: int  # to the next rail


class Tester(Record):
    trail: Trail
    idea: Idea
    action: Array3
    node: int  # -1 in the air
    patience: int  # steps that it may yet take without reaching a cell sooner than before
    most_patience: int
    flight: int  # steps


class Aims(Record):
    """What the search is after, and what it has come to."""

    haste: float  # the weight of the time so far in a node's promise, beside the time to go
    straying: float  # the share of ideas that leave the way
    seeks_ways_out: bool  # so only nodes that have none yet are picked
    drops_slow: bool  # bodies that are already slower than the best run
    has_stood: bool  # some body has, or has ridden a rail
    has_fallen: bool  # some body has, into the void
    last_rail: int  # that a run must come to its finish by; or -1
    first_spare: int  # of the graph's nodes
    spares: int  # that are in use
    cell: float  # m between nodes on the ground
    lap_start: int  # the node at which a lap begins; -1 off a circuit
    best: float  # s; only a quicker run counts
    finish: Trail  # of such a run, until it has been taken note of


class SearchTables(NamedTuple):
    aims: Annotated[Table, RowsOf(Aims)]  # one row
    testers: Annotated[Table, RowsOf(Tester)]
    rails: Annotated[Table, RowsOf(RailRecord)]
    nodes: Annotated[Table, RowsOf(GraphNode)]
    order: Floats  # of the nodes on the ground, in their tree
    tree: BoxTree
    archive: Archive


@borrowing_kernel
def explore(
    address: int, bodies: Table, addresses: Addresses, draws: Floats, put_back: Indices
) -> int:
    """Counts the testers whose bodies it has replaced, and lists them in `put_back`."""
    search, geometry, count = tables_as(SearchTables, address), geometry_at(addresses, 0), 0
    for row in range(len(bodies)):
        tester: Tester = search.testers[row]
        has_landed = tester.node < 0
        if not _goes_on(search, geometry, tester, bodies[row]):
            cell = _pick(search, draws[row, DRAWS:])
            bodies[row], put_back[count] = search.archive.bodies[cell], row
            _start_from(search, tester, search.archive.cells[cell], bodies[row], draws[row, -1])
            count, has_landed = count + 1, True
        _play(search, geometry, tester, bodies[row], has_landed, draws[row])
    return count


@law
def _goes_on(search: SearchTables, geometry: Geometry, tester: Tester, body: Body) -> bool:
    archive, trail, dt = search.archive, tester.trail, body.config.physics.dt
    aims: Aims = search.aims[0]
    if tester.most_patience == 0:  # it has yet to play
        return False
    tester.node = node = _node_of(search, geometry, body)
    step: TakenStep = archive.steps[archive.counts[0].steps]
    step.parent, step.node, step.leads_out = trail.step, node, False
    store(step.action, load(tester.action))
    trail.step = archive.counts[0].steps
    archive.counts[0].steps += 1
    _note_rail(search.rails, trail, body)
    if body.trigger != Trigger.NONE or (node >= 0 and archive.places[node].leads_out):
        note_way_out(archive, trail.step)
    aims.has_fallen |= body.trigger == Trigger.VOID
    if body.trigger == Trigger.FINISH and aims.last_rail in (-1, trail.rail):
        _note_finish(aims, trail, body, geometry)
    if body.trigger != Trigger.NONE or (node < 0 and body.supported):
        return False
    tester.flight = tester.flight + 1 if node < 0 else 0
    if node < 0:
        return tester.flight * TICKS * dt < _LONGEST_FLIGHT
    tester.patience -= 1
    archive.places[node].leads_out |= not aims.has_stood  # a start in the air comes down here
    aims.has_stood, is_slow = True, aims.drops_slow and body.tick * dt >= aims.best
    if not is_slow and keep(search, geometry, body, trail, node):
        tester.patience = max(tester.patience, tester.most_patience // 2)
    return tester.patience > 0


@law
def keep(search: SearchTables, geometry: Geometry, body: Body, trail: Trail, node: int) -> bool:
    archive, aims = search.archive, search.aims[0]
    is_kept = offer(archive, body, trail, node, _variant_of(aims, geometry, body))
    place = archive.places[node]
    so_far = aims.haste * place.ticks * body.config.physics.dt
    archive.reached[place.row - 1].promise = so_far + min(search.nodes[node].to_go, LOST)
    return is_kept


@borrowing_kernel
def keep_start(address: int, bodies: Table, addresses: Addresses, node: int) -> None:
    search = tables_as(SearchTables, address)
    keep(search, geometry_at(addresses, 0), bodies[0], search.aims[0].finish, node)


@law
def _note_rail(rails: Table, trail: Trail, body: Body) -> None:
    if body.state == State.GRIND:
        rails[body.ride.rail].is_ridden = True
        if trail.rail >= 0 and body.ride.rail == trail.rail + 1:
            rails[trail.rail].crossing = min(rails[trail.rail].crossing, trail.crossing)
        trail.rail, trail.crossing = body.ride.rail, Crossing.RUN.value
    elif body.supported:
        trail.crossing = Crossing.FOOT.value
    elif body.ride.jumped_off:
        trail.crossing = max(trail.crossing, Crossing.JUMP.value)


@law
def _note_finish(aims: Aims, trail: Trail, body: Body, geometry: Geometry) -> None:
    facts = geometry.facts[0]
    is_outside = norm(subtract(load(body.position), load(facts.finish))) > facts.finish_radius
    seconds = body.tally.ticks * body.config.physics.dt
    seconds += _OUTSIDE * (is_outside and facts.finish_is_given)
    if seconds < aims.best:
        aims.best = seconds
        copy_trail(aims.finish, trail)


@law
def _node_of(search: SearchTables, geometry: Geometry, body: Body) -> int:
    """-1 in the air, and far from all nodes."""
    aims: Aims = search.aims[0]
    if not (body.supported or body.state == State.GRIND):
        return -1
    if aims.lap_start >= 0:
        node = aims.lap_start + math.floor(body.tally.progress / aims.cell + 0.5)
        return node if 0 <= node < aims.first_spare else -1
    if body.state == State.GRIND:
        rail: RailRecord = search.rails[body.ride.rail]
        return node_on_rail(rail.first, rail.count, geometry.rails.paths[body.ride.rail], body.ride)
    centre = load(body.position)
    nearest = nearest_node(search.nodes, search.order, search.tree, centre, NEAR * aims.cell)
    is_on_floor = geometry.facts[0].ground and centre[2] <= body.config.physics.radius + 1e-3
    return nearest if nearest >= 0 or is_on_floor else _spare_at(search, centre)


@law
def _spare_at(search: SearchTables, centre: Vector) -> int:
    """One that is near, or else a new one. It has no way on until the graph's are made again."""
    aims: Aims = search.aims[0]
    unused = aims.first_spare + aims.spares
    for node in range(aims.first_spare, unused):
        if norm(subtract(load(search.nodes[node].centre), centre)) < NEAR * aims.cell:
            return node
    if unused == len(search.nodes):
        return -1
    aims.spares += 1
    store(search.nodes[unused].centre, centre)
    search.nodes[unused].next = -1
    return unused


@law
def _variant_of(aims: Aims, geometry: Geometry, body: Body) -> int:
    """The body's speed, roughly, and off a rail its heading; on a circuit also its side."""
    if body.state == State.GRIND:
        level = clamp(body.ride.speed / body.config.grind.max_speed * 16, 0.0, 15.0)
        return VARIANTS - 16 + int(level)
    pace = int(clamp(speed_of(body) / body.config.gait.top_speed * 3.1, 0.0, 3.0))
    if aims.lap_start < 0:
        return 12 * pace + math.floor(body.yaw / TURN * 12 + 0.5) % 12
    left, right = edge_distances(geometry.route, body.route.cell, load(body.position))
    section = geometry.route[body.route.cell]
    is_back = math.cos(body.yaw - section.heading) < 0.0
    is_up = body.position[2] - section.position[2] > 2 * body.config.physics.radius
    lane = int(clamp(3 * left / (left + right), 0.0, 2.0))
    return 12 * pace + 4 * lane + 2 * is_back + int(is_up)


@law
def _pick(search: SearchTables, draws: Floats) -> int:
    """A cell of the node with most promise, for its tries. How much those count is drawn too."""
    archive, aims = search.archive, search.aims[0]
    fatigue = 0.3 * 100.0 ** (draws[0] ** 2)  # s for each factor of e in the tries
    node, least = archive.reached[0].node, math.inf
    for row in range(archive.counts[0].reached):
        reached = archive.reached[row]
        cost = reached.promise + fatigue * reached.wear
        if cost < least and not (aims.seeks_ways_out and archive.places[reached.node].leads_out):
            node, least = reached.node, cost
    add_tries(archive, node, 1.0)
    chosen, least = archive.places[node].first, math.inf
    for variant in range(VARIANTS):
        cell = int(archive.cell_of[node, variant]) - 1
        if cell >= 0:
            seconds = archive.bodies[cell].tick * archive.bodies[cell].config.physics.dt
            luck = (draws[1] * 7919 * (variant + 1)) % 1.0
            pace = speed_of(archive.bodies[cell]) / archive.bodies[cell].config.gait.top_speed
            cost = draws[2] * (seconds - 2 * pace) + 0.3 * (
                math.log1p(archive.cells[cell].picks) + luck
            )
            if cost < least:
                chosen, least = cell, cost
    archive.cells[chosen].picks += 1
    return int(chosen)


@law
def _start_from(search: SearchTables, tester: Tester, cell: Cell, body: Body, draw: float) -> None:
    copy_trail(tester.trail, cell.trail)
    tester.node = cell.node if body.supported or body.state == State.GRIND else -1
    tester.patience = tester.most_patience = 10 + int(60 * draw**2)
    tester.idea.length, tester.idea.aim, tester.flight = -1, cell.node, 0


@law
def _play(
    search: SearchTables,
    geometry: Geometry,
    tester: Tester,
    body: Body,
    has_landed: bool,
    draws: Floats,
) -> None:
    idea, node = tester.idea, tester.node
    is_over = node >= 0 and (has_landed or idea.steps >= idea.length)
    if is_over and not idea.strays and idea.timing != JumpTiming.ANY_TIME and draws[-2] < _LOYALTY:
        idea.steps, is_over = 1, False
    if idea.length < 0 or is_over:
        aim, is_lost = idea.aim, node >= 0 and search.nodes[node].next < 0
        draw_idea(idea, body, geometry.rails, search.aims[0].straying, is_lost, draws)
        idea.aim = -1 if idea.strays else aim
    steer, throttle, jump = action = act(idea, body, geometry, search.nodes, node)
    store(tester.action, action)
    hold_steer(body, steer, throttle, jump > 0.0, TICKS)
