"""A closed, walled track: flat, or with heights and banking."""

from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from railgrind.common.errors import InputError
from railgrind.common.schema import AS_LISTS, Floats, Model, Numbers, Points3, number_table
from railgrind.courses.mesh import Mesh
from railgrind.courses.surface import build_surface
from railgrind.courses.track import Track
from railgrind.courses.walls import edges_are_plain, surface_outlines
from railgrind.rails.spline import Curve, fit_curve

__all__ = ["DEFAULT_WIDTH", "MAX_WIDTH", "Circuit", "Track"]

DEFAULT_WIDTH = 4.0  # m
MAX_WIDTH = 1000.0  # m
_SPACING = 1.0  # m between cross-sections
_FINE_SPACING = 0.25  # m; for circuits with bends that the coarse spacing would turn into corners
_COARSE_BEND = np.cos(0.7)  # the largest turn between coarse cross-sections


class Circuit(Model):
    """A smooth centre line through `points`, with one `width` or widths at each point."""

    points: Annotated[Floats, PlainValidator(number_table(2, 3)), AS_LISTS]  # z needs `heights`
    width: Annotated[float, Field(gt=0, le=MAX_WIDTH)] | None = None  # m; overrides the two below
    left_widths: Numbers | None = None  # m
    right_widths: Numbers | None = None
    heights: bool = False
    roll_deg: Numbers | None = None  # the banking at each point; positive raises the left edge
    up_vectors: Points3 | None = None  # at each point, in place of `roll_deg`

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_points(cls, value: Any) -> Any:
        return {"points": value} if isinstance(value, list | tuple | np.ndarray) else value

    @model_validator(mode="after")
    def _check_track(self) -> Self:
        if (self.left_widths is None) != (self.right_widths is None):
            raise InputError("left_widths and right_widths go together")
        for name in ("left_widths", "right_widths"):
            widths = getattr(self, name)
            if widths is None:
                continue
            if len(widths) != len(self.points):
                raise InputError(f"{name} has {len(widths)} rows for {len(self.points)} points")
            unsound = ((widths <= 0) | (widths > MAX_WIDTH / 2)).nonzero()[0]
            if len(unsound):
                raise InputError(
                    f"{name}: point {unsound[0] + 1} has {widths[unsound[0]]:g} m; "
                    f"it must be above 0 and at most {MAX_WIDTH / 2:g}"
                )
        _ = self.track  # a line that cannot be driven is refused now, not at a reset
        return self

    @cached_property
    def track(self) -> Track:
        points = np.zeros((len(self.points), 3))
        points[:, :2] = self.points[:, :2]
        curve = fit_curve(points, True, _SPACING)
        if np.einsum("ij,ij->i", curve.tangents[1:], curve.tangents[:-1]).min() < _COARSE_BEND:
            curve = fit_curve(points, True, _FINE_SPACING)
        if self.width is None and self.left_widths is not None and self.right_widths is not None:
            left, right = curve.spread(self.left_widths), curve.spread(self.right_widths)
            left[-1], right[-1] = left[0], right[0]
        else:
            left = right = np.full(len(curve.places), (self.width or DEFAULT_WIDTH) / 2)
        centre, tangents = curve.positions[:, :2].copy(), curve.tangents[:, :2].copy()
        return Track(centre, tangents, left, right, curve.length, *self._relief(curve))

    def _relief(self, curve: Curve) -> tuple[Floats, Floats]:
        level = np.zeros(len(curve.places))
        if not self.heights:
            return level, level
        return (
            curve.spread(self.points[:, 2]) if self.points.shape[1] == 3 else level,
            level if self.roll_deg is None else np.tan(np.radians(curve.spread(self.roll_deg))),
        )

    @property
    def length(self) -> float:
        """Metres along the centre line."""
        return self.track.length

    @cached_property
    def is_plain(self) -> bool:
        """Whether it has no crossing, no overlap and no corner tighter than its half-width."""
        return edges_are_plain(self.track.centre, *self.track.edges())

    @cached_property
    def walls(self) -> list[Floats]:
        """Closed outlines (x, y) of the drivable surface. The last point repeats the first."""
        edges = self.track.edges()
        return list(edges) if self.is_plain else surface_outlines(self.track.centre, *edges)

    @property
    def surface(self) -> Mesh | None:
        """The ground that it brings with it; none if it is flat."""
        return self._raised[0] if self.heights else None

    @property
    def wall_feet(self) -> list[Floats]:
        """The lines (x, y, z) that walls rise from. A closed one ends with its first point."""
        if self.heights:
            return self._raised[1]
        feet = [np.zeros((len(ring), 3)) for ring in self.walls]
        for foot, ring in zip(feet, self.walls, strict=True):
            foot[:, :2] = ring
        return feet

    @cached_property
    def _raised(self) -> tuple[Mesh, list[Floats]]:
        return build_surface(self.track)
