"""Platforms, meshes and a circuit's heights, in a plot from above or from the side."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize

from railgrind.common.schema import Floats
from railgrind.courses.course import Course
from railgrind.viewer.scene import meshes
from railgrind.viewer.scene.terrain import mesh_triangles, platform_triangles

_LOW_TO_HIGH = LinearSegmentedColormap.from_list("ground", ["#c9dcc0", "#ece4c8", "#b9977a"])
_MOST_VECTORS = 2000  # triangles; more would make an .svg or a .pdf huge, so they become pixels


def ground_triangles(course: Course) -> Floats:
    parts = [platform_triangles(course), mesh_triangles(course)]
    if course.circuit is not None and course.circuit.surface is not None:
        parts.append(course.circuit.surface.triangles)
    return np.concatenate(parts)


def draw_ground(axes: Axes, course: Course, view: tuple[int, int]) -> ScalarMappable | None:
    """Tinted by height and shaded by slope. Returns the tints' key, if there are heights to tell.

    `view` has the axes of the world that run across the plot and up it.
    """
    corners, toward = ground_triangles(course), 3 - sum(view)
    normals = meshes.normals_of(corners)
    seen = np.abs(normals[:, toward]) > 1e-6
    if not seen.any():
        return None
    corners, normals = corners[seen], normals[seen]
    normals[normals[:, 2] < 0] *= -1
    middles = corners.mean(axis=1)
    # The two halves of a platform's face get one tint, since they span the same heights.
    heights = (corners[..., 2].min(axis=1) + corners[..., 2].max(axis=1)) / 2
    if course.ground:  # a ramp is often a platform that is half buried
        heights = np.maximum(heights, 0.0)
    key = ScalarMappable(Normalize(heights.min(), heights.max()), _LOW_TO_HIGH)
    colours = np.array(key.to_rgba(heights))
    colours[:, :3] *= np.minimum(0.62 + 0.42 * np.abs(normals @ meshes.SUN), 1.0)[:, None]
    order = np.argsort(middles[:, toward] * (-1 if toward == 1 else 1), kind="stable")
    faces = PolyCollection(
        corners[order][..., view],  # type: ignore[arg-type]
        facecolors=colours[order],
        edgecolors="face",
        linewidths=0.3,
        rasterized=len(order) > _MOST_VECTORS,
        zorder=0.8,
    )
    axes.add_collection(faces)
    axes.autoscale_view()
    return key if np.ptp(heights) > 0.01 else None
