"""Dots along the middle of each rail, drawn at one size on the screen however far they are.

A near rail's tube hides them. They keep a far one from thinning to a hairline.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from railgrind.common.schema import Floats
from railgrind.viewer.scene.meshes import Paint, rgb_of

DOT_WIDTH = 1 / 140  # rad

_SPACING = 0.05  # in the scene's units, which join the dots up from where a cable gets too thin
_MOST_DOTS = 200_000
_SHADE = 0.9  # as a tube is lit on average


class RailDots(NamedTuple):
    points: Floats
    paints: NDArray[np.int64]

    @staticmethod
    def along(lines: Sequence[tuple[Floats, Paint]]) -> "RailDots":
        stations = [
            np.append(0.0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
            for line, _ in lines
        ]
        spacing = max(_SPACING, sum(along[-1] for along in stations) / _MOST_DOTS)
        points, paints = [np.empty((0, 3))], [np.empty(0, np.int64)]
        for (line, paint), along in zip(lines, stations, strict=True):
            wanted = np.arange(0.0, along[-1], spacing)
            points.append(np.column_stack([np.interp(wanted, along, each) for each in line.T]))
            paints.append(np.full(len(wanted), paint))
        return RailDots(np.concatenate(points), np.concatenate(paints))

    def seen_from(self, eye: Floats, sight: float) -> tuple[Floats, Floats]:
        """Just enough of the points in range to make lines, and their colours from 0 to 255."""
        distances = np.linalg.norm(self.points - eye, axis=1)
        rows = np.flatnonzero(distances < sight)
        strides = 2 ** np.log2(np.maximum(distances[rows] * DOT_WIDTH / _SPACING, 1)).astype(int)
        rows = rows[rows % strides == 0]
        return self.points[rows], np.asarray(_SHADE * rgb_of(self.paints[rows]))
