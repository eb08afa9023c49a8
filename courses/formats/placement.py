"""From a file's axes and units to the keys of a circuit or rail, in metres with z up."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from railgrind.common.errors import InputError
from railgrind.common.schema import Coordinate, Document, Numbers, Points3, Positive
from railgrind.courses.formats.drawing import Axes, Drawing, Kind, Stroke, upright
from railgrind.courses.formats.polylines import following
from railgrind.courses.limits import check_length, polyline_length
from railgrind.courses.mesh import Vertices
from railgrind.rails.rail import SAMPLE_SPACING

_PER_POINT = ("roll_deg", "up_vectors", "left_widths", "right_widths")
_SAME_END = 1e-3  # m; a tool rounds the point that closes a loop in its own way
_OPEN_LOOP = 3.0  # a circuit's ends are far apart at this many times its longest other step
_SPACINGS = {"rail": SAMPLE_SPACING, "circuit": 1.0}  # m between the samples of its spline
_TO_KEEP = "heights = true under [circuit] in a course file keeps"


class ImportOptions(Document):
    """The keys that say where points come from and how to take them."""

    file: str | None = None
    scale: Positive | None = None  # metres per unit
    up: Annotated[Axes | None, BeforeValidator(lambda axis: axis and str(axis).lower())] = None
    offset: Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)] | None = None  # m


class MeshPlacement(ImportOptions):
    rails: bool = True  # a glTF's lines


class _Extras(Document):
    """The keys beside `points` that a scale or an up axis changes too."""

    up_vectors: Points3 | None = None
    left_widths: Numbers | None = None
    right_widths: Numbers | None = None


class _AlongLine(_Extras):
    """The keys of a course file that bear on the points of a line from another file."""

    roll_deg: Numbers | None = None
    closed: bool | None = None


class _Vertices(Document):
    vertices: Vertices


class _Relief(Document):
    heights: bool


def split_placement(table: dict[str, Any]) -> tuple[dict[str, Any], ImportOptions]:
    """The keys of the thing itself, and those that place it."""
    own = {key: value for key, value in table.items() if key not in ImportOptions.model_fields}
    return own, ImportOptions(**{key: table[key] for key in table.keys() - own.keys()})


def inline_stroke(kind: Kind, keys: dict[str, Any]) -> Stroke:
    """The stroke that a table of a course file spells out."""
    rows, sizes = keys["points"], (2, 3) if kind == "circuit" else (3,)
    if isinstance(rows, str):
        raise InputError("points: must be a list of points; to name a file, use the key file")
    if not isinstance(rows, list) or not rows:
        raise InputError("points: too few points: it must list at least 2")
    for number, row in enumerate(rows, 1):
        sound = isinstance(row, list) and len(row) in sizes and len(row) == len(rows[0])
        if not (sound and all(type(x) in (int, float) and abs(x) < 1e300 for x in row)):
            raise InputError(
                f"points: point {number} must be {sizes[0]} finite numbers, not {row!r:.60}"
            )
    extras = _Extras(**{key: keys[key] for key in _Extras.model_fields if key in keys})
    return Stroke(np.array(rows, dtype=np.float64), **dict(extras))


def place(
    stroke: Stroke, scale: float, up: Axes, offset: tuple[float, ...] | None, heights: bool = False
) -> Stroke:
    points = upright(stroke.points, up) * scale
    if heights and points.shape[1] == 2:
        points = np.column_stack([points, np.zeros(len(points))])
    if offset is not None:
        points = points + (*offset, 0.0)[: points.shape[1]]
    return replace(
        stroke,
        points=points,
        up_vectors=None if stroke.up_vectors is None else upright(stroke.up_vectors, up),
        left_widths=None if stroke.left_widths is None else stroke.left_widths * scale,
        right_widths=None if stroke.right_widths is None else stroke.right_widths * scale,
    )


def strokes_as(kind: Kind, drawing: Drawing) -> list[Stroke]:
    if kind == "circuit" and len(drawing.strokes) > 1:
        raise InputError(f"holds {len(drawing.strokes)} lines, but a circuit is one")
    if kind == "rail" and drawing.strokes[0].points.shape[1] == 2:
        raise InputError("has no column for z, which a rail needs")
    return drawing.strokes


def inline_mesh(keys: dict[str, Any], placement: ImportOptions) -> dict[str, Any]:
    """The keys of the mesh that a table of a course file spells out."""
    if "vertices" not in keys:
        raise InputError(f"needs a file, or vertices and faces, and has only {list(keys)!r:.200}")
    if placement.model_fields_set:
        drawn = Stroke(_Vertices(vertices=keys["vertices"]).vertices)
        placed = place(drawn, placement.scale or 1.0, placement.up or "z", placement.offset)
        return keys | {"vertices": placed.points}
    return keys


def keeps_heights(keys: dict[str, Any]) -> bool:
    return _Relief(heights=keys.get("heights", False)).heights


def as_circuit(stroke: Stroke, heights: bool, notices: list[str]) -> Stroke:
    """A circuit's centre line, which is flat unless it is to keep its `heights`."""
    points, z = stroke.points[:, :2], stroke.points[:, 2:]
    if not heights:
        if z.any():
            notices.append(
                f"heights ({z.min():.4g} to {z.max():.4g} m) are dropped; {_TO_KEEP} them"
            )
        if stroke.up_vectors is not None or (stroke.roll_deg is not None and stroke.roll_deg.any()):
            notices.append(f"banking is dropped; {_TO_KEEP} it")
        stroke = replace(stroke, points=points, roll_deg=None, up_vectors=None)
    steps = np.linalg.norm(np.roll(points, -1, axis=0) - points, axis=1)
    if len(steps) > 2 and steps[-1] > _OPEN_LOOP * steps[:-1].max():
        notices.append(f"the last point is {steps[-1]:.4g} m from the first, and is joined to it")
    return replace(stroke, closed=True)


def without_repeats(stroke: Stroke, notices: list[str]) -> Stroke:
    """The stroke with each run of equal points as one. Ending where it began closes it."""
    keep = np.append(True, np.any(stroke.points[1:] != stroke.points[:-1], axis=1))
    if not keep.all():
        notices.append(f"{np.sum(~keep):,} point(s) repeat the one before and count once")
    closed = stroke.closed
    if keep.sum() > 3 and polyline_length(stroke.points[[0, -1]]) < _SAME_END:
        keep[np.flatnonzero(keep)[-1]] = False
        if not closed:
            notices.append("the last point repeats the first, so the rail is closed")
        closed = True
    arrays = {name: getattr(stroke, name) for name in ("points", "lines", *_PER_POINT)}
    kept: dict[str, Any] = {name: rows[keep] for name, rows in arrays.items() if rows is not None}
    return replace(stroke, closed=closed, **kept)


def on_its_lines(stroke: Stroke, kind: Kind, keys: dict[str, Any]) -> tuple[Stroke, dict[str, Any]]:
    """A polyline as points whose spline stays on it, and the course file's `keys` to match."""
    check_length(polyline_length(stroke.points))
    given = _AlongLine(**{key: keys[key] for key in _AlongLine.model_fields if key in keys})
    closed = stroke.closed if given.closed is None else given.closed
    count, width = stroke.points.shape
    points, places = following(
        np.pad(stroke.points, ((0, 0), (0, 3 - width))), closed, _SPACINGS[kind]
    )
    if np.array_equal(points[:, :width], stroke.points):
        return stroke, keys
    keys = dict(keys)
    for name in _PER_POINT:
        if (rows := getattr(given, name)) is None:
            continue
        if len(rows) != count:
            raise InputError(f"{name} has {len(rows)} rows for {count} points")
        rows = np.concatenate([rows, rows[:1]])
        rows = np.unwrap(rows, period=360) if name == "roll_deg" else rows
        keys[name] = np.apply_along_axis(partial(np.interp, places, np.arange(count + 1)), 0, rows)
    nearest = np.round(places).astype(np.int64) % count
    lines = None if stroke.lines is None else stroke.lines[nearest]
    return Stroke(
        points[:, :width], closed, lines, drawn_points=nearest + 1, is_polyline=True
    ), keys


def keys_of(stroke: Stroke, kind: Kind) -> dict[str, Any]:
    names = _PER_POINT[:2] if kind == "rail" else _PER_POINT
    keys = {name: getattr(stroke, name) for name in ("points", *names)}
    keys = {name: rows for name, rows in keys.items() if rows is not None}
    return keys | {"closed": True} if kind == "rail" and stroke.closed else keys


def conventions(drawing: Drawing, kind: Kind, given: ImportOptions, scale: float, up: Axes) -> str:
    """How a circuit or rail file was taken, in words."""
    what = "a circuit" if kind == "circuit" else f"{len(drawing.strokes)} rail(s)"
    unit = unit_in_words(scale, assumed=not (given.scale or drawing.unit))
    axis = f", {up} up" if drawing.strokes[0].points.shape[1] == 3 else ""
    axis += " (--up changes it)" if axis and not given.up else ""
    if given.up and given.up.endswith("left-handed"):
        axis = f", {given.up[0]} up, left-handed"
    elif drawing.axes_are_guessed:
        axis += ", right-handed (Unity needs --up y-left-handed, Unreal z-left-handed)"
    return f"read as {what} ({drawing.format}) in {unit}{axis}"


def unit_in_words(scale: float, assumed: bool) -> str:
    unit = "metres" if scale == 1 else f"units of {scale:g} m"
    return f"{unit} (assumed; --scale changes it)" if assumed else unit
