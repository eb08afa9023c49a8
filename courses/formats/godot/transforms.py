"""A node's transform within its parent, as a 4×4 matrix."""

import re

import numpy as np
from scipy.spatial.transform import Rotation

from railgrind.common.schema import Floats
from railgrind.courses.formats.drawing import distances_along, unit_rows
from railgrind.courses.formats.godot.curve import Baked, X, Y
from railgrind.courses.formats.godot.scene import SceneNode
from railgrind.courses.formats.godot.sections import FileSection

# The classes of Godot 3 and 4 that are nodes but have no place in 3D. Any other is taken to.
_NOT_SPATIAL = re.compile(
    r"Node|Control|Timer|Tween|Window|(Sub)?Viewport|WorldEnvironment|HTTPRequest|SkeletonIK"
    r"|ResourcePreloader|InstancePlaceholder|ShaderGlobalsOverride|StatusIndicator|YSort|TileMap\w*"
    r"|Animation(Player|Tree\w*|Mixer)|(Audio|Video)\w*Player|Multiplayer\w+|NavigationObstacle"
    r"|NavigationAgent(3D)?|NavigationPolygonInstance|Canvas\w+|Parallax\w+|BackBufferCopy"
    r"|(Animated)?Sprite|(RichText)?Label|Panel|Popup\w*|Tree|Tabs|ItemList|Range|Graph\w+|Menu\w+"
    r"|Check\w+|Color\w+|Texture\w+|SpinBox|\w*(2D|Container|Button|Dialog|Rect|Edit|Bar|Slider)"
    r"|\w*Separator"
)
_EULER_ORDERS = dict(zip("012345", ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"), strict=True))
_SIZES = {"transform": 12, "rotation": 3, "rotation_degrees": 3, "scale": 3}
_SIZES_IN_3 = _SIZES | {"translation": 3}
_SIZES_IN_4 = _SIZES | {"position": 3, "quaternion": 4, "basis": 9}
_NO_ROTATION, _YAW_ONLY, _FREE, _ORIENTED = "0134"  # values of a PathFollow's rotation_mode


def is_spatial(node: SceneNode) -> bool:
    return not _NOT_SPATIAL.fullmatch(node.type[:100])


def is_top_level(node: SceneNode) -> bool:
    section = node.setter("top_level")
    return section is not None and not section.file.is_godot_3 and node.value("top_level") == "true"


def own_transform(node: SceneNode) -> Floats:
    """The editor writes `transform`. Scenes written by other means may set its parts."""
    frame, order = np.eye(4), _EULER_ORDERS.get(node.value("rotation_order"), "YXZ")
    for section in node.sections:
        sizes = _SIZES_IN_3 if section.file.is_godot_3 else _SIZES_IN_4
        for key, value in section.properties.items():
            if key in sizes and not value.startswith(("Transform2D", "Vector2")):
                _set(frame, key, sizes[key], section, order)
    return frame


def _set(frame: Floats, key: str, size: int, section: FileSection, order: str) -> None:
    numbers = section.numbers(key)
    if numbers is None:
        return
    if len(numbers) != size:
        raise section.fault(f"{key} holds {len(numbers)} numbers, not {size}")
    basis, scales = frame[:3, :3], _scales(frame)
    if key in ("transform", "basis"):
        basis[:] = numbers[:9].reshape(3, 3)  # row by row
    if key in ("transform", "position", "translation"):
        frame[:3, 3] = numbers[-3:]
    elif key == "scale":
        basis *= numbers / np.where(scales == 0, 1.0, scales)
    elif key == "quaternion":
        if not 0 < np.linalg.norm(numbers) < np.inf:
            raise section.fault("quaternion is not a rotation")
        basis[:] = Rotation.from_quat(numbers).as_matrix() * scales
    elif key != "basis":
        angles = np.radians(numbers) if key == "rotation_degrees" else numbers
        angles = angles[["XYZ".index(axis) for axis in order]] % (2 * np.pi)
        basis[:] = Rotation.from_euler(order, angles).as_matrix() * scales


def _scales(frame: Floats) -> Floats:
    sign = -1.0 if np.linalg.det(frame[:3, :3]) < 0 else 1.0
    return np.asarray(sign * np.linalg.norm(frame[:3, :3], axis=0))


def follower_transform(node: SceneNode, path: Baked) -> Floats:
    """Where a PathFollow puts itself on its parent's curve when the scene starts."""
    frame, is_godot_3 = own_transform(node), node.type == "PathFollow"
    along, progress = distances_along(path.points), _number(node, "offset", "progress")
    point, tangent, up, (tilt,) = (
        np.array([np.interp(progress, along, column) for column in table.T])
        for table in (path.points, path.tangents, path.ups, path.tilts[:, None])
    )
    tangent, mode = unit_rows(tangent), node.value("rotation_mode", _FREE)
    twist = Rotation.from_rotvec(tangent * (tilt % (2 * np.pi))).as_matrix()
    if is_godot_3:  # but for the oriented mode, it keeps the rotation that it was saved with
        if mode == _ORIENTED:
            frame[:3, :3] = twist @ _facing(tangent, up) * _scales(frame)
        axes = np.eye(3) if mode == _NO_ROTATION else frame[:3, :3]
        axes = unit_rows(axes.T).T if mode == _ORIENTED else axes
    else:
        axes = np.eye(3)
        if mode != _NO_ROTATION:
            ahead = tangent * (1, 0, 1) if mode == _YAW_ONLY else tangent
            back = ahead if node.value("use_model_front") == "true" else -ahead
            axes = _facing(back, up if mode == _FREE else Y)
            axes = axes if node.value("tilt_enabled") == "false" else twist @ axes
        frame[:3, :3] = axes * _scales(frame)
    frame[:3, 3] = point + axes @ (_number(node, "h_offset"), _number(node, "v_offset"), 0.0)
    return frame


def _facing(z_axis: Floats, up: Floats) -> Floats:
    """The rotation with that z, and its y as near to `up` as can be."""
    z_axis = unit_rows(z_axis if z_axis.any() else np.cross(X, Y))
    side = np.cross(up, z_axis)
    side = unit_rows(side) if np.linalg.norm(side) > 1e-9 else X
    return np.column_stack([side, np.cross(z_axis, side), z_axis])


def _number(node: SceneNode, *keys: str) -> float:
    for key in keys:
        if section := node.setter(key):
            try:
                number = float(section.properties[key])
            except ValueError:
                number = np.nan
            if not np.isfinite(number):
                raise section.fault(f"{key} must be a finite number")
            return number
    return 0.0
