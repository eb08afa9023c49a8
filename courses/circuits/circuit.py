"""A closed, walled track: flat, or with heights and banking."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from railgrind.common.errors import InputError
from railgrind.common.schema import AS_LISTS, Floats, Model, Numbers, Points3, number_table
from railgrind.courses.circuits.elevation import check_banking, rolls_of, with_relief
from railgrind.courses.circuits.outline import edges_are_plain, surface_outlines
from railgrind.courses.circuits.track import Track
from railgrind.courses.mesh import Mesh
from railgrind.rails.spline import fit_curve

if TYPE_CHECKING:
    from railgrind.courses.circuits.surface import Surface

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
    up_vectors: Points3 | None = None  # at each point; `roll_deg` adds to their banking

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_points(cls, value: Any) -> Any:
        return {"points": value} if isinstance(value, list | tuple | np.ndarray) else value

    @model_validator(mode="after")
    def _check_track(self) -> Self:
        if (self.left_widths is None) != (self.right_widths is None):
            raise InputError("left_widths and right_widths go together")
        if not self.heights and self.points.shape[1] == 3:
            raise InputError("points: must be rows of 2 numbers, or of 3 with heights=True")
        for name in ("left_widths", "right_widths", "roll_deg", "up_vectors"):
            if (values := getattr(self, name)) is None:
                continue
            if not (self.heights or name.endswith("widths")):
                raise InputError(f"{name}: banking needs heights = true")
            if len(values) != len(self.points):
                raise InputError(f"{name} has {len(values)} rows for {len(self.points)} points")
        for name in ("left_widths", "right_widths"):
            if (widths := getattr(self, name)) is None:
                continue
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
        return self._raised.track if self.heights else self._plan()[0]

    def _plan(self) -> tuple[Track, Floats]:
        """The track if it were flat, and the place of each cross-section among the points."""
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
        level = np.zeros(len(centre))
        return Track(centre, tangents, left, right, curve.length, level, level), curve.places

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
        return self._raised.mesh if self.heights else None

    @property
    def wall_feet(self) -> list[Floats]:
        """The lines (x, y, z) that walls rise from. A closed one ends with its first point."""
        if self.heights:
            return self._raised.rims
        feet = [np.zeros((len(ring), 3)) for ring in self.walls]
        for foot, ring in zip(feet, self.walls, strict=True):
            foot[:, :2] = ring
        return feet

    @cached_property
    def _raised(self) -> "Surface":
        from railgrind.courses.circuits.surface import build_surface  # SciPy is slow to import

        (track, places), points = self._plan(), np.zeros((len(self.points), 3))
        points[:, : self.points.shape[1]] = self.points
        rolls = np.zeros(len(points)) if self.roll_deg is None else self.roll_deg
        if self.up_vectors is not None:
            rolls = rolls + rolls_of(self.up_vectors, track, places)
        check_banking("roll_deg" if self.up_vectors is None else "up_vectors", rolls)
        return build_surface(with_relief(track, places, points, rolls))
