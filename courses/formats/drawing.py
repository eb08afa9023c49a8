"""What every reader returns: lines in the file's own axes and units."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from railgrind.common.schema import Floats

Axis = Literal["y", "z"]
Axes = Literal["y", "z", "y-left-handed", "z-left-handed"]
Kind = Literal["circuit", "rail"]


@dataclass(frozen=True)
class Stroke:
    """One drawn line. Each array has a row for each point."""

    points: Floats  # x, y, z; or x, y on the ground, whichever axis is up
    closed: bool = False
    lines: NDArray[np.int64] | None = None  # where each point stands in the file
    roll_deg: Floats | None = None
    up_vectors: Floats | None = None
    left_widths: Floats | None = None
    right_widths: Floats | None = None
    drawn_points: NDArray[np.int64] | None = None  # the file's point nearest to each sample, from 1
    is_polyline: bool = False  # it was drawn as straight lines, not as points of a spline
    zipline: str = ""  # the name that makes it one, if any


@dataclass(frozen=True)
class Drawing:
    format: str  # in words, for the user
    kind: Kind  # what the file holds if nobody says otherwise
    strokes: list[Stroke]
    up: Axis  # by the format's convention
    unit: float | None = 1.0  # m; None if neither the format nor the file has a say
    notices: list[str] = field(default_factory=list)
    axes_are_guessed: bool = False  # tools write this format with any axes
    linked_bytes: int = 0  # read from other files that this one names


def upright(vectors: Floats, up: Axes) -> Floats:
    """Right-handed with z up, and with left and right as they were drawn."""
    if up.startswith("y") and vectors.shape[1] == 3:
        vectors = vectors[:, [0, 2, 1]] * (1.0, -1.0, 1.0) + 0.0
    if up.endswith("left-handed"):
        vectors = vectors * (1.0, -1.0, 1.0)[: vectors.shape[1]] + 0.0
    return vectors


def axes_for(points: Floats, own: Axis, given: Axes | None) -> Axes:
    """The axes to take `points` in, where the file has its `own` and the user has `given` some."""
    if given == "y-left-handed" and own == "z" and points.shape[1] == 2:
        return "z"  # the two columns are Unity's x and z, which already lie as a map does
    return given or own


def unit_rows(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300))


def distances_along(points: Floats) -> Floats:
    return np.append(0.0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())


def listed(names: list[str], most: int = 12) -> str:
    """Names for a notice of one line."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:60] for name in names[:most]) + more
