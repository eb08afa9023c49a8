"""How each step of a lap would have gone after a small nudge, found by driving nudged twins.

On flat ground and clear of the walls, a body goes exactly where the ground law sends it. So the
twins need no Bullet, and a wall that is no longer solid can tell them how deep they are in it.
"""

from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.boxtree import next_near
from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Table, as_bytes
from railgrind.common.compiled.vectors import (
    advance,
    horizontal,
    load,
    mix,
    nearest_fraction,
    store,
    subtract,
    turned,
    wrap,
)
from railgrind.common.schema import Floats
from railgrind.controllers.ground import ground_command
from railgrind.envs.episodes.episodes import Episodes
from railgrind.envs.episodes.starts import draw_start
from railgrind.envs.options import controls
from railgrind.envs.options.keywords import read_keywords
from railgrind.envs.options.levels import Levels
from railgrind.envs.options.reset_options import DEFAULT_RESET
from railgrind.envs.sensors.sensing import Sensing
from railgrind.envs.terms.blocks import Observations
from railgrind.recipes.rough_circuits import ROUGH, ROUGH_CORNERING
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.body import Body, motion_of, speed_of
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.lap import lap_in
from railgrind.sim.route import circuit_cell, edge_distances, station_in

# Each body has a twin for each of these: m to the left, rad, m/s, steer and throttle.
NUDGES = np.array([0.004, 0.002, 0.03, 0.02, 0.05])
STATES = 3  # the first three nudge the state, and the others the action
_SIGHT = 0.3  # m of clearance beyond which a wall is ignored
_LOST = -0.2  # m of clearance at which an episode is given up
_SLOWEST = 2.0  # m/s at which a lead in metres is turned into seconds


class TwinStep(NamedTuple):
    """A row for each env. The slopes are by each nudge."""

    state_slopes: Floats  # [env, state, nudge], where the body passes the same place
    time_slopes: Floats  # [env, nudge], of the seconds that it takes to get there
    clearances: Floats  # [env, twin, tick] in m; twin 0 is the body itself
    nudges: Floats  # [env, nudge], as they were made
    over: np.ndarray


class Twins:
    """Episodes on the wider mix of circuits, each driven by a body and its twins."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        keywords = self._keywords = read_keywords(ROUGH_CORNERING)
        self._episodes, self._levels, self._rng = Episodes(keywords, size), Levels(keywords), rng
        self._sensing = Sensing(keywords.sensor, keywords.observations)
        simulation, twins = self._episodes.simulation, 1 + len(NUDGES)
        self.bodies: Table = np.zeros((twins, size), simulation.bodies.dtype)
        self._addresses = np.zeros((twins, *simulation.addresses.shape), np.intp)
        self.is_rough = np.zeros(size, np.bool_)
        for env in range(size):
            self._begin(env)

    def observe(self) -> Observations:
        """Nudge the twins. Gives [twin, env, element] for the bodies and the nudged states."""
        size = self.bodies.shape[1]
        self._nudges = NUDGES * self._rng.choice([-1.0, 1.0], (size, len(NUDGES)))
        _nudge(self.bodies, self._addresses[0], self._nudges)
        bodies, addresses = self.bodies[: 1 + STATES].ravel(), self._addresses[: 1 + STATES]
        cards = np.zeros(len(bodies), self._episodes.cards.dtype)
        users, rows = np.zeros((0, len(bodies))), np.arange(len(bodies))
        seen = self._sensing(bodies, np.concatenate(addresses), cards, users, rows)
        return seen.reshape(1 + STATES, size, -1)

    def step(self, actions: Floats) -> TwinStep:
        """`actions` are those for `observe`'s observations."""
        (twins, size), ticks = self.bodies.shape, self._keywords.action_repeat
        taken = np.concatenate([actions, actions[:1], actions[:1]], dtype=np.float64)
        for element in range(2):
            taken[1 + STATES + element, :, element] += self._nudges[:, STATES + element]
        bodies, rows = self.bodies.ravel(), np.arange(twins * size)
        controls.hold(np.concatenate(taken), self._keywords.controls, bodies, rows, ticks)
        clearances, changes = np.empty((size, twins, ticks)), np.empty((size, 4, twins - 1))
        over = _drive(self.bodies, self._addresses[0], clearances, changes)
        over |= clearances[:, 0].min(axis=1) < _LOST
        for env in over.nonzero()[0].tolist():
            self._begin(env)
        slopes = changes / self._nudges[:, None]
        return TwinStep(slopes[:, :STATES], slopes[:, STATES], clearances, self._nudges, over)

    def close(self) -> None:
        self._episodes.close()

    def _begin(self, env: int) -> None:
        simulation = self._episodes.simulation
        start = draw_start(self._keywords, self._levels, env, self._rng, DEFAULT_RESET)
        self._episodes.begin(env, start)
        as_bytes(self.bodies)[:, env] = as_bytes(simulation.bodies)[env]
        self._addresses[:, env] = simulation.addresses[env]
        self.is_rough[env] = start.course.name == ROUGH
        # Real laps are longer, and a finish far ahead should be no surprise.
        if self.is_rough[env] and self._rng.random() < 0.2:
            self.bodies["tally"]["progress"][0, env] = -self._rng.uniform(0.0, 1200.0)  # m


@kernel
def _nudge(bodies: Table, addresses: Addresses, nudges: Floats) -> None:
    for env in range(bodies.shape[1]):
        body: Body = bodies[0, env]
        for k in range(nudges.shape[1]):
            twin: Body = bodies[1 + k, env]
            left = turned((0.0, 1.0, 0.0), body.yaw)
            store(twin.position, advance(load(body.position), left, nudges[env, 0] * (k == 0)))
            twin.yaw = body.yaw + nudges[env, 1] * (k == 1)
            speed = max(speed_of(body) + nudges[env, 2] * (k == 2), 0.0)
            store(twin.velocity, turned((speed, 0.0, 0.0), twin.yaw))
            twin.route.cell, twin.route.station = body.route.cell, body.route.station
            twin.tally.progress = body.tally.progress
            _follow(twin, geometry_at(addresses, env))


@kernel
def _drive(bodies: Table, addresses: Addresses, clearances: Floats, changes: Floats) -> np.ndarray:
    """Fill `clearances`, and `changes` with each twin's state and delay. Gives who has finished."""
    finished = np.zeros(bodies.shape[1], np.bool_)
    for env in range(bodies.shape[1]):
        body: Body = bodies[0, env]
        geometry = geometry_at(addresses, env)
        speed, yaw, seconds = speed_of(body), body.yaw, clearances.shape[2] * body.config.physics.dt
        for k in range(len(bodies)):
            for tick in range(clearances.shape[2]):
                _tick(bodies[k, env])
                near = k == 0 or clearances[env, 0, tick] < _SIGHT
                clearances[env, k, tick] = _clearance(bodies[k, env], geometry) if near else _SIGHT
        yaw_rate, acceleration = (body.yaw - yaw) / seconds, (speed_of(body) - speed) / seconds
        for k in range(len(bodies) - 1):
            twin: Body = bodies[1 + k, env]
            ahead, left, _ = turned(subtract(load(twin.position), load(body.position)), -body.yaw)
            # A twin that is ahead is taken back along its path, and has gained that much time.
            lead = ahead / max(speed_of(body), _SLOWEST)
            changes[env, 0, k] = left
            changes[env, 1, k] = twin.yaw - body.yaw - yaw_rate * lead
            changes[env, 2, k] = speed_of(twin) - speed_of(body) - acceleration * lead
            changes[env, 3, k] = -lead
        finished[env] = body.tally.progress >= geometry.facts[0].length
    return finished


@law
def _tick(body: Body) -> None:
    config, dt = body.config, body.config.physics.dt
    command = ground_command(motion_of(body), body.intent, config.turning, config.gait, dt)
    x, y, _ = command.velocity
    store(body.velocity, (x, y, 0.0))
    store(body.position, advance(load(body.position), (x, y, 0.0), dt))
    body.yaw += command.yaw_rate * dt


@law
def _follow(body: Body, geometry: Geometry) -> bool:
    """Move the station with the body. False if it has left the track."""
    centre = load(body.position)
    cell = circuit_cell(geometry.route, lap_in(geometry).route_tree, body.route.cell, centre)
    if cell >= 0:
        station = station_in(geometry.route, cell, centre)
        body.tally.progress += wrap(station - body.route.station, geometry.facts[0].length)
        body.route.cell, body.route.station = cell, station
    return cell >= 0


@law
def _clearance(body: Body, geometry: Geometry) -> float:
    """Metres to the nearest wall, or to the edge of its own branch where there is none."""
    radius, below = body.config.physics.radius, (body.position[0], body.position[1], 0.0)
    if not _follow(body, geometry):
        return -radius
    walls, reach = geometry.walls, radius + _SIGHT
    nearest = min(reach, min(edge_distances(geometry.route, body.route.cell, below)))
    row = next_near(geometry.wall_tree, len(walls), -1, below, reach)
    while row >= 0:
        start, end = load(walls[row].start), load(walls[row].end)
        foot = mix(start, end, nearest_fraction(below, start, end))
        nearest = min(nearest, horizontal(subtract(below, foot)))
        row = next_near(geometry.wall_tree, len(walls), row, below, reach)
    return nearest - radius if nearest < reach else _SIGHT
