"""Cubic Bézier paths, turned into points close enough for a rail's spline to follow them."""

from dataclasses import dataclass, replace

import numpy as np

from railgrind.common.schema import Floats

SPACING = 0.5  # m between points, at most
_TILT_STEP = 0.2  # rad between points, on average at most
MIN_PARTS = 6  # of each piece, however short
_MEASURES_PER_PART = 4
_SAME_POINT = 1e-5  # m


@dataclass(frozen=True)
class Bezier:
    """A place on it counts pieces: 2.5 is halfway from the third position to the fourth."""

    positions: Floats
    handles_in: Floats  # relative to the positions
    handles_out: Floats
    tilts: Floats  # rad, right-handed about the tangent
    closed: bool

    def stretched(self, basis: Floats) -> "Bezier":
        """The path under a 3×3 transform."""
        return replace(
            self,
            positions=self.positions @ basis.T,
            handles_in=self.handles_in @ basis.T,
            handles_out=self.handles_out @ basis.T,
        )

    def size(self) -> tuple[int, float]:
        """At most how many `even_places` there are and how many metres they span."""
        length, parts = float(_hull_lengths(self._pieces()).sum()), self._parts().sum()
        if not np.isfinite(length):
            return 0, np.inf
        return int(min(parts, 1e18)) + 1, length

    def even_places(self) -> Floats:
        """Places evenly spaced along each piece, whose ends are among them."""
        parts = self._parts().astype(int)
        fine = _steps(parts * _MEASURES_PER_PART)
        chords = np.linalg.norm(np.diff(self.points_at(fine), axis=0), axis=1)
        distances = np.append(0.0, np.cumsum(chords))
        wanted = np.interp(_steps(parts), np.arange(len(parts) + 1), distances[fine % 1 == 0])
        places = np.interp(wanted, distances, fine)
        return np.asarray(places[np.append(True, np.diff(wanted) > _SAME_POINT)])

    def points_at(self, places: Floats) -> Floats:
        pieces = self._pieces()
        index = np.minimum(places.astype(int), len(pieces) - 1)
        t = (places - index)[:, None]
        weights = ((1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t**2, t**3)
        return np.asarray(sum(weight * pieces[index, k] for k, weight in enumerate(weights)))

    def tilts_at(self, places: Floats) -> Floats:
        tilts = np.append(self.tilts, self.tilts[0])
        return np.asarray(np.interp(places, np.arange(len(tilts)), tilts))

    def end_tangents(self) -> Floats:
        """The unit directions in which a path of some length sets out and arrives."""
        legs = np.diff(self._pieces(), axis=1).reshape(-1, 3)
        sizes = np.linalg.norm(legs, axis=1)
        ends = np.flatnonzero(sizes >= 1e-9 * sizes.max())[[0, -1]]
        return np.asarray(legs[ends] / sizes[ends, None])

    def _pieces(self) -> Floats:
        """The four control points of each piece."""
        starts, ends = self.positions, np.roll(self.positions, -1, axis=0)
        corners = (starts, starts + self.handles_out, ends + np.roll(self.handles_in, -1, 0), ends)
        return np.stack(corners, axis=1)[: None if self.closed else -1]

    def _parts(self) -> Floats:
        lengths = _hull_lengths(self._pieces())
        rolls = np.abs(np.roll(self.tilts, -1) - self.tilts)[: len(lengths)]
        needed = np.ceil(np.maximum(lengths / SPACING, rolls / _TILT_STEP))
        return np.asarray(np.maximum(needed, MIN_PARTS))


def _hull_lengths(pieces: Floats) -> Floats:
    return np.asarray(np.linalg.norm(np.diff(pieces, axis=1), axis=2).sum(axis=1))


def _steps(parts: np.ndarray) -> Floats:
    """Places from 0 to the number of pieces that cut piece `i` into `parts[i]`."""
    ends = np.append(0, np.cumsum(parts))
    return np.interp(np.arange(ends[-1] + 1), ends, np.arange(len(ends)))
