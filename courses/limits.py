"""How large a course may be, checked on its raw points before any curve is fitted."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
from pydantic import ValidationError

from railgrind.common.errors import InputError
from railgrind.common.schema import MAX_POINTS, Floats
from railgrind.courses.mesh import MAX_VERTICES, Mesh, check_triangles
from railgrind.rails.rail import Rail
from railgrind.rails.spline import MAX_LENGTH

MAX_RAILS = 1000
MAX_PLATFORMS = 10_000
MAX_MESHES = 1000
MAX_TOTAL_RAIL_LENGTH = 200_000.0  # m

_WRONG_UNIT = "If the unit is not the metre, give a scale: --scale 0.01 for centimetres"


def polyline_length(points: Floats) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())


def check_length(length: float) -> None:
    if length > MAX_LENGTH:
        shown = f"{length:,.0f}" if length < 1e9 else f"{length:.3g}"
        raise InputError(f"is {shown} m long; the limit is {MAX_LENGTH:,.0f} m. {_WRONG_UNIT}")


class RailBudget:
    """Running totals, so that many rails are refused at the first that passes a limit."""

    def __init__(self) -> None:
        self._rails = 0
        self._points = 0
        self._length = 0.0

    def spend(self, points: int, length: float) -> None:
        check_length(length)
        self._rails += 1
        self._points += points
        self._length += length
        if self._rails > MAX_RAILS:
            raise InputError(f"more rails than the limit of {MAX_RAILS:,}")
        if self._points > MAX_POINTS:
            raise InputError(f"the rails have more points than the limit of {MAX_POINTS:,} in all")
        if self._length > MAX_TOTAL_RAIL_LENGTH:
            raise InputError(
                f"the rails are longer than the limit of {MAX_TOTAL_RAIL_LENGTH:,.0f} m in all. "
                + _WRONG_UNIT
            )


class MeshBudget:
    """Running totals, so that many meshes are refused at the first that passes a limit."""

    def __init__(self) -> None:
        self._meshes = 0
        self._vertices = 0
        self._triangles = 0

    def spend(self, mesh: Mesh) -> Mesh:
        self._meshes += 1
        self._vertices += len(mesh.vertices)
        self._triangles += len(mesh.faces)
        check_triangles(self._triangles)
        if self._meshes > MAX_MESHES:
            raise InputError(f"more meshes than the limit of {MAX_MESHES:,}")
        if self._vertices > MAX_VERTICES:
            raise InputError(f"more vertices than the limit of {MAX_VERTICES:,} in all")
        return mesh


def check_meshes(meshes: Any) -> Any:
    """`meshes`, built one at a time, since a few bytes may unpack to a million triangles."""
    if not isinstance(meshes, Iterable) or isinstance(meshes, str | Mapping):
        return meshes
    budget, built = MeshBudget(), []
    for mesh in meshes:
        try:
            built.append(budget.spend(Mesh.model_validate(mesh)))
        except ValidationError:
            return [*built, mesh]  # the course names the fault
    return built


def check_rails(rails: Any) -> Any:
    """`rails`, as a course takes them, if they keep to the limits. Other faults are let through."""
    if not isinstance(rails, Iterable) or isinstance(rails, str | Mapping):
        return rails
    rails, budget = list(islice(rails, MAX_RAILS + 1)), RailBudget()
    for rail in rails:
        if isinstance(rail, Rail):
            budget.spend(len(rail.points), rail.length)
            continue
        try:
            points = np.asarray(rail["points"] if isinstance(rail, Mapping) else rail, np.float64)
        except (KeyError, TypeError, ValueError, OverflowError):
            continue
        if points.ndim == 2 and np.isfinite(points).all():
            budget.spend(len(points), polyline_length(points))
    return rails
