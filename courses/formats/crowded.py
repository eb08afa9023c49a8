"""Sharp turns that have no room for an arc each, since they lie near an end or near each other.

The line around them is cut into short links, and opened like a chain until no part is too tight.
"""

import numpy as np

from railgrind.common.schema import MAX_POINTS, Floats, Mask
from railgrind.courses.formats.corners import RADIUS, SHARP, turns_of
from railgrind.courses.formats.drawing import distances_along, unit_rows

_ROOM = 1.0  # m that a sharp corner needs on each side
_LINK = 0.1  # m, at most
_BEND = np.radians(25)  # less turn than this is in no corner's way
_OPEN_ENOUGH = 1.15  # times the turn of an arc
_GIVE = 0.005  # the share by which a link's length changes in a round, for each radian too many
_MOST_ROUNDS = 1000


def finer_stations(
    points: Floats, stations: Floats, length: float, closed: bool, arcs_fit: bool
) -> tuple[Floats, Mask] | None:
    """Metres along the line with links at its sharp turns, and whether a link leads on from each.

    None if each sharp turn is one corner with room for its arc, and the `arcs_fit` otherwise.
    """
    turns = turns_of(points, closed)
    along = (stations - stations[0]) % length if closed else stations
    around = _sums_nearby(turns, along, length, closed)
    is_sharp = (turns > _BEND) & (around > SHARP)
    is_crowded = (around - turns > _BEND) | (not arcs_fit)
    if not closed:
        is_crowded |= np.minimum(along, length - along) < _ROOM
    if not (is_sharp & is_crowded).any():
        return None
    is_near = _sums_nearby(is_sharp.astype(np.float64), along, length, closed) > 0
    stops = np.append(along, length) if closed else along
    is_cut = (is_near | np.roll(is_near, -1))[: len(stops) - 1]
    parts = np.where(is_cut, np.ceil(np.diff(stops) / _LINK - 1e-6), 1).astype(int)
    if parts.sum() > MAX_POINTS:
        return None
    steps, is_link = np.append(0, parts.cumsum()), is_cut.repeat(parts)
    finer = np.interp(np.arange(steps[-1] + 1), steps, stops)
    if closed:
        return (finer[:-1] + stations[0]) % length, is_link
    return finer, np.append(is_link, False)


def eased(points: Floats, is_link: Mask, floors: Floats, closed: bool, is_loose: bool) -> Floats:
    """The points, moved until the links turn about as gently as a corner's arc.

    None sinks below its floor. The ends stay, and the links near them shorten rather than curl.
    A chain that `is_loose` opens further: its ends may move, and its links grow.
    """
    is_joint = is_link & np.roll(is_link, 1)
    is_free, gives = is_joint.copy(), np.zeros(len(points))
    if is_loose:
        is_free[[0, -1]] |= is_link[[0, -2]] & (not closed)
        gives[:] = -_GIVE
    elif not closed:
        along = distances_along(points)
        gives[np.minimum(along, along[-1] - along) < _ROOM / 2] = _GIVE
    used = np.flatnonzero(is_link | np.roll(is_link, 1))
    chain, lowest = points[used], np.minimum(floors, points[:, 2])[used]
    linked, joints, free, give = (rows[used, None] for rows in (is_link, is_joint, is_free, gives))
    before, after = np.arange(len(chain)) - 1, (np.arange(len(chain)) + 1) % len(chain)
    rests = np.linalg.norm(chain[after] - chain, axis=1, keepdims=True).clip(_LINK / 2, _LINK)
    for _ in range(_MOST_ROUNDS):
        links = chain[after] - chain
        out = unit_rows(links)
        into = out[before]
        cosines = np.sum(into * out, axis=1, keepdims=True)
        turns = np.arccos(cosines.clip(-1.0, 1.0)) * joints
        limits = (rests + rests[before]) / 2 / RADIUS
        if (turns <= _OPEN_ENOUGH * limits).all():
            break
        # Each link swings towards its neighbours and keeps its length. Larger shares would ring.
        excess = np.maximum(turns - limits, 0.0)
        swings = (unit_rows(out - cosines * into) * excess)[after]
        swings += unit_rows(into - cosines * out) * excess
        changes = (0.1 * rests * swings + 0.25 * (rests * out - links)) * linked
        chain += (changes[before] - changes) * free
        chain[:, 2] = np.maximum(chain[:, 2], lowest)
        rests = (rests * (1 - give * (excess + excess[after]))).clip(_LINK / 2, 2 * _LINK)
    points = points.copy()
    points[used] = chain
    return points


def _sums_nearby(values: Floats, along: Floats, length: float, closed: bool) -> Floats:
    laps = np.concatenate([along - length, along, along + length]) if closed else along
    sums = np.append(0.0, np.cumsum(np.tile(values, 3) if closed else values))
    starts, ends = np.searchsorted(laps, [along - _ROOM, along + _ROOM])
    return np.asarray(sums[ends] - sums[starts])
