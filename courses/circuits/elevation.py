"""A circuit's heights and banking: from its points to its cross-sections."""

import math

import numpy as np

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.courses.circuits.track import Track

MAX_BANKING_DEG = 80.0
SMOOTH_BEND = math.radians(6)  # half of what a body follows by default

_MOST_TWIST = 0.04  # change of the cross slope in a metre; more would crease the triangles
_DENSE = 2.5  # cross-sections between points, below which straight lines join them well enough
_SMOOTHING_PASSES = 300
_SAME_PLACE = 1e-6  # m


def check_banking(name: str, roll_deg: Floats) -> None:
    steep = np.flatnonzero(np.cos(np.radians(roll_deg)) < math.cos(math.radians(MAX_BANKING_DEG)))
    if len(steep):
        raise InputError(
            f"{name}: the track is banked by {roll_deg[steep[0]]:.3g}° at point {steep[0] + 1}; "
            f"the limit is {MAX_BANKING_DEG:g}°"
        )


def rolls_of(ups: Floats, track: Track, places: Floats) -> Floats:
    """The banking, in degrees, that an up vector at each point stands for."""
    if not ups.any(axis=1).all():
        raise InputError(f"up_vectors: zero at point {ups.any(axis=1).argmin() + 1}")
    yaws = np.interp(np.arange(len(ups)), places, track.headings)
    rightward = ups[:, 0] * np.sin(yaws) - ups[:, 1] * np.cos(yaws)
    return np.degrees(np.arctan2(rightward, ups[:, 2]))


def with_relief(track: Track, places: Floats, points: Floats, roll_deg: Floats) -> Track:
    """`track` through the heights of `points`. `places` are its sections among those points."""
    ring = np.vstack([points, points[:1]])
    chords = np.linalg.norm(np.diff(ring[:, :2], axis=0), axis=1)
    along = np.append(0.0, chords.cumsum())
    distinct = np.flatnonzero(chords > _SAME_PLACE)
    knots, rows = np.append(along[distinct], along[-1]), np.append(distinct, distinct[0])
    at = np.interp(places[:-1], np.arange(len(along)), along)
    heights, angles = points[rows, 2], np.unwrap(np.radians(roll_deg[rows]))
    if chords.max() < _DENSE * track.spacing:  # fitting splines would take a fifth of a reset
        elevations, rolls = np.interp(at, knots, heights), np.interp(at, knots, angles)
    else:
        from scipy.interpolate import CubicSpline, PchipInterpolator  # slow to import

        elevations = CubicSpline(knots, heights, bc_type="periodic")(at)
        # Banking is often 0 on the straights and one angle in a bend: it must not overshoot.
        rolls = PchipInterpolator(knots, angles)(at)
    elevations, slopes = _smoothed(track, np.array([elevations, np.tan(rolls)]))
    return track._replace(elevations=looped(elevations), cross_slopes=looped(slopes))


def looped(values: Floats) -> Floats:
    return np.append(values, values[0])


def _smoothed(track: Track, profile: Floats) -> Floats:
    """The elevations and cross slopes, evened out only where a survey's noise or a kink is."""
    from scipy.ndimage import maximum_filter1d, uniform_filter1d

    for _ in range(_SMOOTHING_PASSES):
        rises = np.roll(profile, -1, axis=1) - profile
        rough = np.abs(rises[1]) > _MOST_TWIST * track.spacing
        for offsets in (track.left[:-1], -track.right[:-1]):
            pitches = np.arctan((rises[0] + rises[1] * offsets) / track.spacing)
            rough |= np.abs(pitches - np.roll(pitches, 1)) > SMOOTH_BEND
        if not rough.any():
            break
        shares = uniform_filter1d(maximum_filter1d(rough * 1.0, 5, mode="wrap"), 5, mode="wrap")
        profile = profile + shares * (rises - np.roll(rises, 1, axis=1)) / 4
    return profile
