"""A `Curve3D`: its points, and the up that Godot bakes for it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from railgrind.common.schema import Floats
from railgrind.courses.formats.bezier import Bezier
from railgrind.courses.formats.drawing import distances_along, unit_rows
from railgrind.courses.formats.godot.sections import FileSection
from railgrind.rails.frames import twist_free_ups

X, Y, Z = np.eye(3)
_UPRIGHT_IN_3, _ALIGNED_IN_4 = 1 - 1e-5, 1 - 1e-3  # cosines; the engine's own tolerances


class Baked(NamedTuple):
    """Samples in the curve's own frame."""

    points: Floats
    tangents: Floats
    ups: Floats  # before the tilt
    tilts: Floats  # rad


@dataclass(frozen=True, eq=False)
class Curve3D:
    bezier: Bezier
    has_ups: bool
    section: FileSection

    def baked(self, places: Floats, world_up: Floats = Y) -> Baked:
        """`places` run from end to end, close enough together to show each bend."""
        points = self.bezier.points_at(places)
        chords = unit_rows(np.diff(points, axis=0))
        first, last = self.bezier.end_tangents()
        tangents = unit_rows(np.vstack([first, chords[:-1] + chords[1:], last]))
        # The chords are steps of the way too, or a corner would turn the up in the wrong plane.
        steps = np.empty((2 * len(points) - 1, 3))
        steps[::2], steps[1::2] = tangents, chords
        ups = twist_free_ups(steps, self._first_up(first, world_up))[::2]
        is_loop = np.allclose(points[0], points[-1], 1e-5, 1e-5) and first @ last >= _ALIGNED_IN_4
        if is_loop and not self.section.file.is_godot_3:  # twisted evenly to meet itself
            mismatch = np.arctan2(np.cross(ups[-1], ups[0]) @ first, ups[-1] @ ups[0])
            along = distances_along(points)
            ups = turned(ups, tangents, mismatch * along / along[-1])
        return Baked(points, tangents, ups, self.bezier.tilts_at(places))

    def _first_up(self, tangent: Floats, world_up: Floats) -> Floats:
        rise = float(tangent @ world_up)
        if self.section.file.is_godot_3 and abs(rise) > _UPRIGHT_IN_3:
            return np.asarray(np.cross(world_up, X) * np.sign(rise))
        if not self.section.file.is_godot_3 and abs(rise) > _ALIGNED_IN_4:
            return np.array(X)
        return np.array(world_up)


def read_curve(section: FileSection) -> Curve3D:
    numbers, tilts = section.numbers("points"), section.numbers("tilts")
    if numbers is None:
        numbers = np.empty(0)
    if len(numbers) % 9:
        raise section.fault(f"points holds {len(numbers)} numbers, but each point takes 9")
    points = numbers.reshape(-1, 3, 3)
    if tilts is None:
        tilts = np.zeros(len(points))
    if len(tilts) != len(points):
        raise section.fault(f"{len(tilts)} tilts for {len(points)} points")
    closed = section.properties.get("closed") == "true"
    has_ups = section.properties.get("up_vector_enabled") != "false"
    return Curve3D(
        Bezier(points[:, 2], points[:, 0], points[:, 1], tilts, closed), has_ups, section
    )


def turned(vectors: Floats, axes: Floats, angles: Floats) -> Floats:
    """Each vector turned right-handed about its unit axis, by its angle in radians."""
    return np.asarray(Rotation.from_rotvec(axes * angles[:, None]).apply(vectors))
