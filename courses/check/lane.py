"""A circuit as the search sees it: the body stays between its walls, and its progress is known."""

import math

import numpy as np

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import Vector, clamp
from railgrind.common.schema import Floats
from railgrind.courses.circuits.circuit import Track

_X, _Y, _ALONG_X, _ALONG_Y, _LEFT, _RIGHT, _STATION = range(7)
_FARTHEST = 200  # cross-sections that one step may pass

NO_LANE = np.empty((0, 7))


def lane_of(track: Track) -> Floats:
    return np.column_stack([track.centre, track.tangents, track.left, track.right, track.stations])


@law
def keep_in_lane(
    lane: Floats, centre: Vector, station: float, radius: float
) -> tuple[Vector, float]:
    """The centre, moved inside the walls, and its station, found from the one that it had.

    Going from one cross-section to the next keeps the body on its branch where the track crosses.
    """
    count, spacing = len(lane) - 1, lane[1, _STATION]
    section = math.floor(station / spacing)
    for _ in range(_FARTHEST):
        if _offsets(lane, (section + 1) % count, centre)[0] >= 0.0:
            section += 1
        elif _offsets(lane, section % count, centre)[0] < 0.0:
            section -= 1
        else:
            break
    row = section % count
    (past, first), (short, second) = _offsets(lane, row, centre), _offsets(lane, row + 1, centre)
    share = clamp(past / max(past - short, 1e-9), 0.0, 1.0)
    left = lane[row, _LEFT] + share * (lane[row + 1, _LEFT] - lane[row, _LEFT])
    right = lane[row, _RIGHT] + share * (lane[row + 1, _RIGHT] - lane[row, _RIGHT])
    aside = first + share * (second - first)
    push = clamp(aside, radius - right, left - radius) - aside
    x, y = centre[0] - push * lane[row, _ALONG_Y], centre[1] + push * lane[row, _ALONG_X]
    return (x, y, centre[2]), (section + share) * spacing


@law
def _offsets(lane: Floats, row: int, point: Vector) -> tuple[float, float]:
    """Metres past a cross-section, and to the left of its middle."""
    x, y = point[0] - lane[row, _X], point[1] - lane[row, _Y]
    along_x, along_y = lane[row, _ALONG_X], lane[row, _ALONG_Y]
    return x * along_x + y * along_y, y * along_x - x * along_y
