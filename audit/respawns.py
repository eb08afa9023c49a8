"""The steps that declared respawns excuse."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from railgrind.audit.limits import fastest_speed
from railgrind.audit.log import Log
from railgrind.audit.overtaking import FARTHEST_BACK
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config

_SPAWN_RADII = 4.0  # of the body, from a spawn point to the point of it that is logged
_TAIL = 10.0  # times a player's jitter, by which a row is hardly ever late
_SUDDEN = 1.5  # times the top speed


def cut_at_respawns(log: Log, spawns: Floats | None, config: Config) -> Log:
    """The log with no step from one life to the next. `spawns` are in metres, with z up."""
    respawns = log.linked & log.respawned[1:]
    if spawns is not None and len(spawns):
        respawns |= _to_a_spawn(log.joining(log.linked), spawns, config)
    if not respawns.any():
        return log
    respawns |= _between_lives(log.joining(log.linked), respawns, config)
    return replace(log.joining(log.timeline.joined & ~respawns), linked=log.linked & ~respawns)


def _to_a_spawn(log: Log, spawns: Floats, config: Config) -> Mask:
    """Steps onto a spawn point, and those too long to run that end within a run of one."""
    timeline, near = log.timeline, _SPAWN_RADII * config.physics.radius
    apart, _ = KDTree(spawns).query(log.position)
    lengths = np.linalg.norm(log.moves, axis=1)
    sudden = lengths > config.gait.top_speed * timeline.durations + config.physics.radius
    reached = apart[1:] <= near + fastest_speed(config) * timeline.longest
    # A body that respawns where it stood gives itself away only by stopping dead.
    stopped = (apart[1:] <= near) & (np.append(lengths[1:], 0.0) < lengths / 2)
    entered = (apart[1:] <= near) & (apart[:-1] > near)
    return np.asarray(log.linked & (entered | stopped | (sudden & reached)))


def _between_lives(log: Log, respawns: Mask, config: Config) -> Mask:
    """Where rows overtake each other: the steps near a respawn that stay with either life."""
    timeline, mixed = log.timeline, np.zeros_like(respawns)
    firsts, lasts = timeline.earlier(FARTHEST_BACK), timeline.later(FARTHEST_BACK)
    reach = 2 * FARTHEST_BACK * fastest_speed(config)
    lengths = np.linalg.norm(log.moves, axis=1)
    sudden = lengths > _SUDDEN * config.gait.top_speed * timeline.durations
    for row in np.flatnonzero(respawns) + 1:
        steps = np.arange(firsts[row], lasts[row])
        # In the order of a client's clock, the row that arrived first may not lead its life.
        doubtful = (steps < row) & (log.time[steps + 1] >= log.time[row])
        if timeline.lag is not None and (spread := timeline.lag.spread[row]) > 0:
            seconds = np.abs(timeline.clock[steps] - timeline.clock[row])
            doubtful |= sudden[steps] | (seconds < _TAIL * spread)
        steps = np.arange(steps[doubtful].min(initial=row), steps[doubtful].max(initial=0) + 1)
        apart = log.position[steps + 1, None, :2] - log.position[[firsts[row], row], :2]
        mixed[steps] |= np.linalg.norm(apart, axis=2).min(axis=1) <= reach
    return mixed & log.linked
