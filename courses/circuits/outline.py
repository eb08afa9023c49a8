"""The outline of a track's surface, which is where its walls stand."""

import numpy as np
import shapely

from railgrind.common.compiled.kernels import kernel
from railgrind.common.schema import Floats

_SLIVER = 1e-3  # m²; a hole this small is rounding, not an island


def surface_outlines(centre: Floats, left: Floats, right: Floats) -> list[Floats]:
    """Closed rings around the surface between two edges.

    Where an edge folds in a tight corner or the track crosses itself, the part of an edge that
    lies on the surface gets no wall.
    """
    # Triangles, unlike the quadrilaterals between cross-sections, stay valid inside a fold.
    triangles = [
        np.stack(corners, axis=1)
        for edge in (left, right)
        for corners in ((centre[:-1], centre[1:], edge[1:]), (centre[:-1], edge[1:], edge[:-1]))
    ]
    pieces = shapely.polygons(np.concatenate(triangles))
    surface = shapely.union_all(pieces[shapely.area(pieces) > 0])
    return [
        shapely.get_coordinates(ring)
        for ring in shapely.get_rings(shapely.get_parts(surface))
        if shapely.area(shapely.polygons(ring)) > _SLIVER
    ]


def edges_are_plain(centre: Floats, left: Floats, right: Floats) -> bool:
    """Whether the edges neither fold nor cross, and so are the walls as they stand."""
    if not (_runs_forward(centre, left) and _runs_forward(centre, right)):
        return False
    return bool(shapely.is_simple(shapely.multilinestrings(shapely.linearrings([left, right]))))


@kernel
def _runs_forward(centre: Floats, edge: Floats) -> bool:
    for k in range(1, len(centre)):
        along = 0.0
        for axis in range(2):
            along += (centre[k, axis] - centre[k - 1, axis]) * (edge[k, axis] - edge[k - 1, axis])
        if not along > 0.0:
            return False
    return True
