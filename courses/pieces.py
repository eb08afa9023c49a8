"""The convex pieces that ground is made of, and how a point or a ray meets one."""

import math
from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.kernels import kernel, law, subroutine
from railgrind.common.compiled.records import Array3, Record, Table, layout
from railgrind.common.compiled.rotations import forward_of, from_angles, up_of
from railgrind.common.compiled.vectors import (
    UP,
    ZERO,
    Vector,
    advance,
    cross,
    dot,
    load,
    mix,
    nearest_fraction,
    norm,
    scale,
    store,
    subtract,
    unit,
)
from railgrind.common.schema import Floats

_SEAM = 1e-9  # of a triangle's size: it reaches past its edges, so no ray slips between two
_ROUNDING = 1e-3  # m; the radius of a box's edges, as Bullet has them
_NO_AREA = 1e-14  # m²


class Piece(Record):
    """A solid box, or a triangle that is solid from both sides."""

    origin: Array3  # the box's centre, or the triangle's first corner
    u: Array3  # the box's unit axes; or the triangle's two edges from there, and its unit normal
    v: Array3
    w: Array3
    half: Array3  # of the box's size, m
    is_box: bool


class Touch(NamedTuple):
    """The place on the ground that is nearest to a point."""

    distance: float  # m; negative inside a solid
    point: Vector
    normal: Vector  # from the ground toward the point
    face: Vector  # the normal of the face there; at an edge, of the one that looks up most


class Hit(NamedTuple):
    """Where a ray meets the ground."""

    distance: float  # m; infinite for a miss
    normal: Vector  # against the ray


def build_pieces(boxes: Floats, triangles: Floats) -> tuple[Table, Floats]:
    """The pieces, and the low and high corner of each one's bounds.

    A box is a position, a size and a rotation in degrees. Triangles without area are left out.
    """
    count = len(boxes) + len(triangles)
    pieces, bounds = np.zeros(count, layout(Piece)), np.empty((count, 2, 3))
    count = _fill(
        np.array(boxes, np.float64), np.require(triangles, float, ("C", "W")), pieces, bounds
    )
    return pieces[:count], bounds[:count]


@kernel
def _fill(boxes: Floats, triangles: Floats, pieces: Table, bounds: Floats) -> int:
    for row in range(len(boxes)):
        piece: Piece = pieces[row]
        roll, pitch, yaw = scale(load(boxes[row, 2]), math.pi / 180)
        rotation, half = from_angles(yaw, pitch, roll), scale(load(boxes[row, 1]), 0.5)
        u, w = forward_of(rotation), up_of(rotation)
        v = cross(w, u)
        _set(piece, load(boxes[row, 0]), u, v, w)
        store(piece.half, half)
        piece.is_box = True
        for axis in range(3):
            extent = dot(half, (abs(u[axis]), abs(v[axis]), abs(w[axis])))
            bounds[row, 0, axis] = piece.origin[axis] - extent
            bounds[row, 1, axis] = piece.origin[axis] + extent
    row = len(boxes)
    for k in range(len(triangles)):
        a, b, c = load(triangles[k, 0]), load(triangles[k, 1]), load(triangles[k, 2])
        u, v = subtract(b, a), subtract(c, a)
        if norm(cross(u, v)) > _NO_AREA:
            _set(pieces[row], a, u, v, unit(cross(u, v)))
            for axis in range(3):
                bounds[row, 0, axis] = min(a[axis], b[axis], c[axis])
                bounds[row, 1, axis] = max(a[axis], b[axis], c[axis])
            row += 1
    return row


@law
def _set(piece: Piece, origin: Vector, u: Vector, v: Vector, w: Vector) -> None:
    store(piece.origin, origin)
    store(piece.u, u)
    store(piece.v, v)
    store(piece.w, w)


@law
def is_on_face(touch: Touch) -> bool:
    """Whether it lies on a face, and not on an edge or a corner."""
    return dot(touch.normal, touch.face) > 1.0 - 1e-12


@subroutine
def touch_piece(piece: Piece, point: Vector) -> Touch:
    return _touch_box(piece, point) if piece.is_box else _touch_triangle(piece, point)


@law
def is_surely_clear(piece: Piece, start: Vector, end: Vector, reach: float) -> bool:
    """A quick test that a segment stays more than `reach` metres from a triangle. It may miss.

    The segment must keep to one side of the triangle's plane, or outside one of its edges.
    """
    if piece.is_box:
        return False
    u, v, normal = load(piece.u), load(piece.v), load(piece.w)
    a, b = subtract(start, load(piece.origin)), subtract(end, load(piece.origin))
    over_a, over_b = dot(a, normal), dot(b, normal)
    height = max(min(over_a, over_b), -max(over_a, over_b), 0.0)
    left = reach * reach - height * height  # m² that the distance past an edge must make up
    for corner, edge in ((ZERO, u), (u, subtract(v, u)), (ZERO, scale(v, -1.0))):
        outward = cross(edge, normal)
        past = min(dot(a, outward), dot(b, outward)) - dot(corner, outward)
        if max(past, 0.0) ** 2 > left * dot(edge, edge):
            return True
    return False


@law
def hit_piece(piece: Piece, origin: Vector, direction: Vector) -> Hit:
    """A ray passes out of a box that it starts in."""
    if piece.is_box:
        return _hit_box(piece, origin, direction)
    offset, normal = subtract(origin, load(piece.origin)), load(piece.w)
    closing = dot(direction, normal)
    distance = -dot(offset, normal) / closing if closing != 0.0 else -1.0
    if distance < 0.0 or not _covers(piece, advance(offset, direction, distance)):
        return Hit(math.inf, UP)
    return Hit(distance, scale(normal, -math.copysign(1.0, closing)))


@law
def _touch_box(box: Piece, point: Vector) -> Touch:
    offset, axes = subtract(point, load(box.origin)), (load(box.u), load(box.v), load(box.w))
    rounding = min(_ROUNDING, box.half[0], box.half[1], box.half[2])
    away, face, faces, exit_face, least_depth = ZERO, (0.0, 0.0, -2.0), 0, UP, math.inf
    for axis in range(3):
        along, half = dot(offset, axes[axis]), box.half[axis]
        outward = scale(axes[axis], math.copysign(1.0, along))
        away = advance(away, outward, max(abs(along) - half + rounding, 0.0))
        faces += abs(along) > half
        if abs(along) > half and outward[2] > face[2]:
            face = outward
        if half - abs(along) < least_depth:
            exit_face, least_depth = outward, half - abs(along)
    if faces == 0 or (faces == 1 and face[2] > 0.1):  # a top is flat right up to its seams
        return Touch(-least_depth, advance(point, exit_face, least_depth), exit_face, exit_face)
    distance, normal = norm(away) - rounding, unit(away)
    return Touch(distance, advance(point, normal, -distance), normal, face)


@law
def _touch_triangle(triangle: Piece, point: Vector) -> Touch:
    offset, normal = subtract(point, load(triangle.origin)), load(triangle.w)
    height = dot(offset, normal)
    if _covers(triangle, offset):
        face = scale(normal, math.copysign(1.0, height))
        return Touch(abs(height), advance(point, normal, -height), face, face)
    u, v = load(triangle.u), load(triangle.v)
    away, least = ZERO, math.inf
    for start, end in ((ZERO, u), (u, v), (v, ZERO)):
        from_edge = subtract(offset, mix(start, end, nearest_fraction(offset, start, end)))
        if dot(from_edge, from_edge) < least:
            away, least = from_edge, dot(from_edge, from_edge)
    face = scale(normal, math.copysign(1.0, normal[2]))
    return Touch(math.sqrt(least), subtract(point, away), unit(away), face)


@law
def _covers(triangle: Piece, offset: Vector) -> bool:
    """Whether the point at `offset` from the first corner lies squarely over the triangle."""
    u, v, normal = load(triangle.u), load(triangle.v), load(triangle.w)
    whole = dot(cross(u, v), normal)
    toward_v, toward_u = dot(cross(u, offset), normal), dot(cross(offset, v), normal)
    return min(toward_u, toward_v, whole - toward_u - toward_v) >= -_SEAM * whole


@law
def _hit_box(box: Piece, origin: Vector, direction: Vector) -> Hit:
    """A ray is in the box while it is between all three pairs of faces."""
    offset, axes = subtract(origin, load(box.origin)), (load(box.u), load(box.v), load(box.w))
    enters, leaves, normal = -math.inf, math.inf, UP
    for axis in range(3):
        along, rate, half = dot(offset, axes[axis]), dot(direction, axes[axis]), box.half[axis]
        if rate != 0.0:
            side = math.copysign(1.0, rate)
            leaves = min(leaves, (side * half - along) / rate)
            entry = (-side * half - along) / rate
            if entry > enters:
                enters, normal = entry, scale(axes[axis], -side)
        elif abs(along) > half:
            return Hit(math.inf, UP)
    return Hit(enters, normal) if 0.0 < enters <= leaves else Hit(math.inf, UP)
