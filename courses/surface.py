"""The surface and the walls of a circuit that keeps its heights."""

import numpy as np

from railgrind.common.schema import Floats
from railgrind.courses.mesh import Mesh
from railgrind.courses.track import Track

_STRIPS = 4


def _across(track: Track, offsets: Floats) -> Floats:
    plan = track.centre + track.normals * offsets[:, None]
    return np.column_stack([plan, track.elevations + track.cross_slopes * offsets])


def build_surface(track: Track) -> tuple[Mesh, list[Floats]]:
    shares = np.linspace(0, 1, _STRIPS + 1)
    lines = [_across(track, track.left * share - track.right * (1 - share)) for share in shares]
    grid = np.arange(len(lines) * len(track.centre)).reshape(len(lines), -1)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return Mesh(vertices=np.concatenate(lines), faces=faces), [lines[-1], lines[0]]
