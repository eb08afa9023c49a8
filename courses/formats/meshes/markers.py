"""From the objects that mark a level's start and finish to the keys of a course."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from railgrind.common.schema import Floats
from railgrind.controllers.settings import Physics
from railgrind.courses.formats.drawing import listed, unit_rows, upright
from railgrind.courses.formats.meshes.level import Marker, MeshLevel, placed_triangles
from railgrind.courses.formats.meshes.names import Role, role_of, says_solid, says_volume
from railgrind.courses.formats.placement import ImportOptions
from railgrind.courses.mesh import area_vectors, heights_at

_RADIUS = Physics().radius  # m; a larger body is raised when it starts
_HEIGHT = 2 * _RADIUS
_NEAR = _RADIUS + 0.01  # m; ground this near to a marker is what it stands on
_FINISH_RADIUS = 2.0  # m, unless a volume holds a larger sphere
_GAP = 1e-3  # m; faces nearer together than this are one
_MOST_LAYERS = 16
_MOST_CONVEX = 1000  # triangles; a trigger has fewer
_DENT = 0.005  # of its size: compression leaves such dents in a convex shape
_ALIGNED = math.cos(math.radians(0.5))


def take_markers(
    level: MeshLevel, placement: ImportOptions, keys: dict[str, Any], notices: list[str]
) -> MeshLevel:
    """Fill in the start and finish that `keys` lack. Gives the level without their volumes."""
    if not level.markers:
        return level
    triangles = placed_triangles(level, placement)
    solid = np.ones(len(triangles), bool)
    roles: tuple[Role, ...] = ("finish", "start")  # the start may face the finish
    for role in roles:
        own = keys.get(role, {})
        if not isinstance(own, dict) or "position" in own:
            continue
        named = sorted((each for each in level.markers if role_of(each.name) == role), key=_rank)
        if not named:
            notices += _near_misses(level, role)
            continue
        marker, *others = named
        is_own = level.owners == marker.node
        origin = level.placed(marker.pose[None, :3, 3], placement)[0]
        shape, rest = triangles[is_own], triangles[solid & ~is_own]
        found, how = {}, ""
        if not len(shape) or (marker.is_group and _holds(shape, origin) and not _is_convex(shape)):
            position = _at_point(origin, triangles[solid])
        elif _is_volume(role, marker.name, shape, rest):
            position, solid = _in_volume(shape, rest), solid & ~is_own
            how = f", in its volume, which is not solid (a {role.title()}Pad would be)"
            if role == "finish":
                found["radius"] = max(
                    _FINISH_RADIUS, float(np.ptp(_bounds(shape), axis=0).min() / 2)
                )
        else:
            position, how = (
                _on_solid(role, marker.name, shape, triangles[solid]),
                ", and stays solid",
            )
        if role == "start" and "yaw_deg" not in own:
            if (yaw := _yaw_of(marker, level, placement)) is not None:
                found["yaw_deg"], how = yaw, f"{how}, facing as it does (yaw {yaw:.0f}°)"
            elif (yaw := _yaw_to(keys.get("finish"), position)) is not None:
                found["yaw_deg"], how = yaw, f"{how}, facing the finish"
        keys[role] = {"position": position.tolist()} | found | own
        where = ", ".join(f"{x:g}" for x in position.round(2) + 0.0)
        passed = f"; not {_names(others)}" if others else ""
        notices.append(f"{_names([marker])} is the {role}, at ({where}){how}{passed}")
    return replace(level, triangles=level.triangles[solid], owners=level.owners[solid])


def _rank(marker: Marker) -> tuple[bool, bool, int, str]:
    """An empty is there for nothing else, and an original's name is shorter than its copy's."""
    return "goal" in marker.name.lower(), marker.has_shape, len(marker.name), marker.name


def _names(markers: list[Marker]) -> str:
    return listed([repr(marker.name[:50]) for marker in markers], most=5)


def _near_misses(level: MeshLevel, role: Role) -> list[str]:
    words = ("start", "spawn") if role == "start" else ("finish",)
    near = [each for each in level.markers if any(word in each.name.lower() for word in words)]
    if not near:
        return []
    return [f"no {role} is taken from {_names(near)}; name an object {role.title()} to place it"]


def _is_volume(role: Role, name: str, shape: Floats, rest: Floats) -> bool:
    """Whether it is a trigger to be inside, and not a thing to stand on."""
    low, high = _bounds(shape)
    length, width, height = high - low
    if says_solid(name) or height <= _HEIGHT + 0.01 or not _is_convex(shape):
        return False
    has_floor = _floor_in(shape, rest) is not None
    if role == "start":
        return has_floor and says_volume(name)
    return bool(has_floor or says_volume(name) or height > min(length, width) / 2)


def _at_point(point: Floats, ground: Floats) -> Floats:
    """A designer may mark the feet or the centre, so it is raised to clear the ground."""
    heights, _ = heights_at(ground, point)
    near = heights[np.abs(heights - point[2]) <= _NEAR]
    return np.append(point[:2], max(point[2], near.max(initial=-np.inf) + _RADIUS))


def _in_volume(shape: Floats, ground: Floats) -> Floats:
    middle, floor = _bounds(shape).mean(axis=0), _floor_in(shape, ground)
    return middle if floor is None else np.append(middle[:2], floor + _RADIUS)


def _on_solid(role: Role, name: str, shape: Floats, ground: Floats) -> Floats:
    """On top of a pad, or on the floor within an arch."""
    middle = _bounds(shape).mean(axis=0)
    tops, _ = heights_at(shape, middle)
    is_pad = len(tops) and (says_solid(name) or _is_convex(shape))
    if not is_pad and (floor := _floor_in(shape, ground)) is not None:
        return np.append(middle[:2], floor + _RADIUS)
    if len(tops):
        return np.append(middle[:2], tops.max() + _RADIUS)
    if role == "finish":  # a ring to fall through
        return np.asarray(middle)
    x, y, z = shape[area_vectors(shape)[:, 2].argmax()].mean(axis=0)  # its largest floor
    return np.array([x, y, z + _RADIUS])


def _floor_in(shape: Floats, ground: Floats) -> float | None:
    """The lowest floor with headroom in the middle of the shape, or just below it."""
    low, high = _bounds(shape)
    heights, covers = heights_at(ground, (low + high) / 2)
    faces_up = area_vectors(ground[covers])[:, 2] > 0
    is_level_with = (heights >= low[2] - _NEAR) & (heights <= high[2])
    for floor in np.unique(heights[faces_up & is_level_with])[:_MOST_LAYERS]:
        ceiling = heights[~faces_up & (heights > floor - _GAP)].min(initial=np.inf)
        # Another floor before any ceiling is the top of a solid that this one runs through.
        next_floor = heights[faces_up & is_level_with & (heights > floor + _GAP)].min(
            initial=np.inf
        )
        if ceiling - floor >= _HEIGHT and next_floor >= ceiling:
            return float(floor)
    return None


def _is_convex(shape: Floats) -> bool:
    """Whether all of it lies to one side of each face, as a box, a ball or a sheet does."""
    if len(shape) > _MOST_CONVEX:
        return False
    normals = unit_rows(area_vectors(shape))
    over = shape.reshape(-1, 3) @ normals.T - np.sum(normals * shape[:, 0], axis=1)
    dents = np.minimum(over.max(axis=0), -over.min(axis=0))
    return bool(dents.max() <= _DENT * np.ptp(_bounds(shape), axis=0).max())


def _holds(shape: Floats, point: Floats) -> bool:
    low, high = _bounds(shape)
    return bool(((low - _NEAR <= point) & (point <= high + _NEAR)).all())


def _bounds(shape: Floats) -> Floats:
    return np.array([shape.min(axis=(0, 1)), shape.max(axis=(0, 1))])


def _yaw_of(marker: Marker, level: MeshLevel, placement: ImportOptions) -> float | None:
    """Degrees to its front, if it stands upright and somebody has turned it."""
    up = level.conventions(placement)[1]
    # A glTF's front is +z, which Blender shows as -y.
    top_and_front = np.array([(0, 1, 0), (0, 0, 1)] if up[0] == "y" else [(0, 0, 1), (0, -1, 0)])
    top, front = unit_rows(upright(top_and_front @ marker.pose[:3, :3].T, up))
    if top[2] < math.sqrt(0.5) or front @ upright(top_and_front, up)[1] > _ALIGNED:
        return None
    return math.degrees(math.atan2(front[1], front[0]))


def _yaw_to(finish: Any, start: Floats) -> float | None:
    try:
        x, y, _ = np.array(finish["position"], np.float64) - start
        return math.degrees(math.atan2(y, x))
    except (KeyError, TypeError, ValueError, OverflowError):  # none, or one that the course refuses
        return None
