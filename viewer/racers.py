"""The racers on the stage: figures posed from a shot, with their shadows, sparks and trolleys."""

import math
from collections.abc import Set

import numpy as np
import pybullet

from railgrind.common.compiled.rotations import Quaternion, compose, from_angles, rotate
from railgrind.common.compiled.vectors import load
from railgrind.common.schema import Floats
from railgrind.urdf import MODELLED_RADIUS
from railgrind.viewer.avatar.figure import Figure, load_urdf, set_joints, skin_of
from railgrind.viewer.avatar.poses import Posture, joint_angles, rise_of
from railgrind.viewer.readout import RACER_COLOURS
from railgrind.viewer.scene import meshes
from railgrind.viewer.scene.cameras import is_in_the_way
from railgrind.viewer.scene.meshes import ColouredMesh, Paint, X, Y, Z
from railgrind.viewer.scene.scale import Space
from railgrind.viewer.scene.stage import OFFSTAGE, Stage
from railgrind.viewer.shots import Shot, tipped_to

_GHOSTLY = (0.75, 0.85, 1.0, 0.4)
_HEADROOM = 0.2  # under a zipline
_SHADOW_LIFT = 0.025
_TOO_NEAR = 2.6  # to the eye, where a rival would fill the picture
_CHEST, _GIRTH = 0.45, 0.75  # over a racer's centre, and from there to a line of sight that it bars


class Avatar:
    """A ghost is pale, and has neither shadow nor sparks."""

    def __init__(self, stage: Stage, figure: Figure, ghost: bool = False) -> None:
        self._stage, self._figure = stage, figure
        self.body = load_urdf(figure.urdf, stage.client, figure.scale)
        for link in range(-1, pybullet.getNumJoints(self.body, stage.client)) if ghost else ():
            stage.restyle(self.body, link, rgbaColor=_GHOSTLY)
        self._effects = () if ghost else (stage.add(_shadow()), stage.add(_sparks()))
        self._trolleys: dict[float, int] = {}  # by the height of the cable over the feet
        self.hide()

    def hide(self) -> None:
        for body in (self.body, *self._effects, *self._trolleys.values()):
            self._stage.move(body, OFFSTAGE)

    def dye(self, colour: tuple[float, float, float]) -> None:
        for link, shade in skin_of(self._figure.urdf).items():
            self._stage.restyle(self.body, link, rgbaColor=(*np.multiply(colour, shade), 1.0))

    def pose(self, shot: Shot, space: Space) -> None:
        figure, posture, move = self._figure, Posture(*shot.posture), self._stage.move
        angles = joint_angles(posture, shot.stride, shot.tilt)
        set_joints(self.body, figure.joints, angles, self._stage.client)
        # It rolls about its feet, or swings about the cable. A tall one hangs lower, to clear that.
        true_cable = MODELLED_RADIUS + shot.hang_depth / shot.size
        cable = max(true_cable, figure.height + _HEADROOM)
        upright = shot.attitude
        rolled = compose(upright, from_angles(0.0, 0.0, shot.tilt))
        pivot = space.local(shot.feet) + rotate(upright, load(posture.hang * true_cable * Z))
        rise = rise_of(posture, shot.stride, figure.leg) - posture.hang * cable
        feet = pivot + rotate(rolled, load(rise * Z))
        turned = compose(rolled, from_angles(posture.stance, 0.0, 0.0))
        move(self.body, *pybullet.multiplyTransforms(feet, turned, *figure.base))
        self._place_trolley(round(cable, 1) if shot.hanging else None, pivot, rolled)
        if not self._effects:
            return
        shadow, sparks = self._effects
        if shot.shadow is None:
            move(shadow, OFFSTAGE)
        else:
            point, normal = shot.shadow
            move(shadow, space.local(point) + _SHADOW_LIFT * normal, tipped_to(normal))
        if shot.readout.state == "grind":
            flicker = from_angles(0.0, 0.0, 0.7 * math.sin(9 * shot.stride))
            jitter = (0.15 * math.sin(5 * shot.stride), 0, 0)
            move(sparks, *pybullet.multiplyTransforms(pivot, upright, jitter, flicker))
        else:
            move(sparks, OFFSTAGE)

    def _place_trolley(self, cable: float | None, place: Floats, turn: Quaternion) -> None:
        if cable is not None and cable not in self._trolleys:
            self._trolleys[cable] = self._stage.add(_trolley(self._figure, cable))
        for height, trolley in self._trolleys.items():
            self._stage.move(trolley, place if height == cable else OFFSTAGE, turn)


class Racers:
    """The avatars of a shot's body and of its rivals."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._avatars = stage, dict[int, Avatar]()

    def load(self, shot: Shot) -> None:
        for seat in {each.readout.seat for each in (shot, *shot.rivals)} - self._avatars.keys():
            self._avatars[seat] = Avatar(self._stage, shot.figure)
            if seat:
                self._avatars[seat].dye(list(RACER_COLOURS.values())[seat])

    def pose(self, shot: Shot, space: Space, eye: Floats, hidden: Set[int] = frozenset()) -> None:
        """`hidden` has the seats of rivals to leave out."""
        self.load(shot)
        shown = {each.readout.seat: each for each in (shot, *_clear_of_the_eye(shot, space, eye))}
        for seat, avatar in self._avatars.items():
            if seat in shown and seat not in hidden:
                avatar.pose(shown[seat], space)
            else:
                avatar.hide()


def covering_rivals(shot: Shot, space: Space, eye: Floats) -> set[int]:
    """The seats of those that would be drawn over the shot's body."""
    body = space.local(shot.position)
    return {
        each.readout.seat
        for each in _clear_of_the_eye(shot, space, eye)
        if is_in_the_way(space.local(each.position) + _CHEST * Z, body, eye, _GIRTH)
    }


def _clear_of_the_eye(shot: Shot, space: Space, eye: Floats) -> list[Shot]:
    return [each for each in shot.rivals if math.dist(space.local(each.position), eye) > _TOO_NEAR]


def _shadow() -> ColouredMesh:
    rim = meshes.lifted(meshes.circle(0.36, 16))
    return meshes.flat(0 * rim, rim, Paint.SHADOW)


def _sparks() -> ColouredMesh:
    """Splinters that fan out behind the feet."""
    rng = np.random.default_rng(0)
    ways = meshes.normalised(rng.uniform((-1.0, -0.7, -0.1), (-0.7, 0.7, 0.5), (14, 3)))
    splinters = []
    for way, start in zip(ways, rng.uniform(0.15, 0.9, len(ways)), strict=True):
        path = np.outer(start + np.array([0.0, 0.16, 0.22]), way)
        swell = np.array([[0.0], [1.0], [0.0]])
        lefts, profile = swell * np.cross(Z, way), meshes.circle(0.018, 3)
        splinters.append(meshes.swept(path, lefts, swell * Z, profile, Paint.SPARK))
    return meshes.joined(splinters)


def _trolley(figure: Figure, cable: float) -> ColouredMesh:
    """A pulley at the origin, a bar over the head, and a strap from that to each hand."""
    hands = np.array(figure.hands) - cable * Z
    ends = hands * Y + (figure.height + _HEADROOM / 3 - cable) * Z
    parts = [ColouredMesh(meshes.CUBE * (0.3, 0.1, 0.14), np.full(len(meshes.CUBE), Paint.RAIL))]
    parts += [meshes.rod(ends[0], ends[1], 0.025, Paint.RAIL)]
    parts += [meshes.rod(ends.mean(axis=0), 0 * Z, 0.025, Paint.BLACK)]
    for hand, end in zip(hands, ends, strict=True):
        parts.append(meshes.rod(hand, end, 0.016, Paint.BLACK))
        parts.append(meshes.rod(hand - 0.1 * X, hand + 0.1 * X, 0.028, Paint.RAIL))
    return meshes.joined(parts)
