"""From a Godot file to the lines of its rails."""

import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from railgrind.common.errors import InputError
from railgrind.courses.formats.corners import REVERSAL, rounded, turns_of
from railgrind.courses.formats.drawing import Axes, Drawing, Stroke, unit_rows
from railgrind.courses.formats.godot.curve import Y, Z, turned
from railgrind.courses.formats.godot.paths import Paths, PlacedCurve
from railgrind.courses.formats.godot.project import Project
from railgrind.courses.formats.placement import place, without_repeats
from railgrind.courses.limits import RailBudget
from railgrind.rails.rail import SAMPLE_SPACING
from railgrind.rails.spline import fit_curve

_SAME_END = 1e-3  # m
_FLATTENED = 1e-9  # the volume left by a transform, for its size, below which it has no up


def read_godot(path: Path, scale: float, up: Axes) -> Drawing:
    """Each `Path3D` of a scene, in the scene's frame, or else each curve in the file."""
    project, budget, curves = Project(path), RailBudget(), []
    for placed in Paths(project).placed():
        try:
            budget.spend(*placed.curve.bezier.stretched(placed.frame[:3, :3] * scale).size())
        except InputError as error:
            raise placed.section.fault(str(error)) from None
        curves.append(placed)
    strokes = [
        stroke
        for placed in curves
        if (stroke := _stroke(placed, scale, up, project))
        # A lone curve may be meant as a circuit, and is judged when the course is built.
        and (len(curves) == 1 or _can_be_ridden(stroke, placed.label, scale, project))
    ]
    if not strokes:
        raise InputError("; ".join([f"{path}: holds no Curve3D to ride", *project.notices]))
    return Drawing(
        "Godot Curve3D",
        "rail",
        strokes,
        "y",
        notices=project.notices,
        linked_bytes=project.linked_bytes,
    )


def _can_be_ridden(stroke: Stroke, label: str, scale: float, project: Project) -> bool:
    """Tries the rail's spline, so that a kink costs one curve and not the whole level."""
    rail = without_repeats(place(stroke, scale, "z", None), [])
    try:
        fit_curve(rail.points, rail.closed, SAMPLE_SPACING)
    except InputError as error:
        found = re.search(r"near point (\d+)", str(error))
        if found and stroke.drawn_points is not None:
            label += f" near point {stroke.drawn_points[(int(found[1]) - 1) % len(rail.points)]}"
        project.leave_out(label, "as too kinked to ride (move that point or its handles)")
        return False
    return True


def _stroke(placed: PlacedCurve, scale: float, up: Axes, project: Project) -> Stroke | None:
    curve, basis = placed.curve, placed.frame[:3, :3] * scale
    in_metres = curve.bezier.stretched(basis)
    places = in_metres.even_places()
    if len(places) < 2:
        project.leave_out(placed.label, "with too few points (a rail needs 2 different ones)")
        return None
    points = in_metres.points_at(places)
    numbers = np.round(places).astype(np.int64) % len(in_metres.positions) + 1
    is_ring = len(points) > 3 and bool(np.linalg.norm(points[-1] - points[0]) < _SAME_END)
    kept = slice(-1 if is_ring else None)
    if len(reversals := np.flatnonzero(turns_of(points[kept], is_ring) > REVERSAL)):
        where = f"{placed.label} near point {numbers[reversals[-1]]}"
        project.leave_out(where, "as it doubles back on itself (give that point handles)")
        return None

    baked = curve.baked(places, Y if up.startswith("y") else Z)
    ups = unit_rows(turned(baked.ups, baked.tangents, baked.tilts % (2 * np.pi)) @ basis.T)
    points, sources, rotations = rounded(points[kept], is_ring)
    ups = Rotation.from_rotvec(rotations).apply(ups[sources])
    if is_ring and not in_metres.closed:  # the course file may yet say that it is open
        points, sources = np.vstack([points, points[:1]]), np.append(sources, len(places) - 1)
        ups = np.vstack([ups, ups[:1]])
    volume = np.linalg.det(unit_rows(basis.T))
    has_ups = curve.has_ups and abs(volume) > _FLATTENED
    roll = np.degrees(baked.tilts[sources]) * (-1 if volume < 0 else 1)
    return Stroke(
        points / scale + placed.frame[:3, 3],
        in_metres.closed,
        np.full(len(points), placed.section.line),
        roll_deg=roll if roll.any() and not has_ups else None,
        up_vectors=ups if has_ups else None,
        drawn_points=numbers[sources],
    )
