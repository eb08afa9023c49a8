"""From a body's telemetry to all that one picture needs. Smoothing runs on simulated time."""

import bisect
import math
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple, TypeVar

import numpy as np

from railgrind.common.compiled.rotations import Quaternion, compose, load_rotation, up_of
from railgrind.common.compiled.vectors import scale
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.courses.course import Course, ground_of
from railgrind.courses.ground import cast_rays
from railgrind.sim.telemetry import Telemetry
from railgrind.urdf import MODELLED_RADIUS
from railgrind.viewer.avatar.figure import Figure, dinosaur
from railgrind.viewer.avatar.poses import posture_for, stride_rate
from railgrind.viewer.readout import Readout, turning
from railgrind.viewer.scene.cameras import Camera, Rig, View, drawn_in, raised_clear, wanted_rig
from railgrind.viewer.scene.meshes import Z, normalised
from railgrind.viewer.scene.props import Prop
from railgrind.viewer.scene.scale import scale_of

_CAMERA_RATE, _POSTURE_RATE = 3.5, 12.0  # 1/s
_SQUARING_RATE, _RIGHTING_RATE = 15.0, 4.0  # 1/s; to a slope, and back to upright in the air
_DEEPEST_SHADOW = 1000.0  # m
_MARK_TIME = 0.6  # s for which a correction stays on the HUD
_FASTEST = 200.0  # m/s; a body that moved faster was put there


class Shot(NamedTuple):
    position: Floats  # m
    orientation: Floats  # x, y, z, w
    normal: Floats  # of the ground, eased; straight up in the air
    tilt: float  # rad
    stride: float  # rad of the leg cycle
    posture: Floats  # a Posture
    rig: Floats  # a Rig
    shadow: Floats | None  # the point of the ground that it lies on, and the normal there
    size: float  # of the body; 1 for the modelled radius
    hanging: bool
    hang_depth: float  # m
    readout: Readout
    is_cut: bool  # it does not follow from the shot before
    figure: Figure
    props: tuple[Prop, ...] = ()
    rivals: "tuple[Shot, ...]" = ()  # those who are still racing

    @property
    def attitude(self) -> Quaternion:
        """The avatar's, which stands square to the slope although the collider does not."""
        return compose(tipped_to(self.normal), load_rotation(self.orientation))

    @property
    def feet(self) -> Floats:
        return np.subtract(self.position, scale(up_of(self.attitude), MODELLED_RADIUS * self.size))

    def view(self, camera: Camera) -> View:
        return Rig(*self.rig).view(self.position, camera)

    def eased_from(self, earlier: "Shot", share: float) -> "Shot":
        """The moment `share` of the way from `earlier` to this shot."""
        if self.is_cut:
            return self
        moving = ("normal", "tilt", "stride", "posture", "rig")
        mixed = {k: (1 - share) * getattr(earlier, k) + share * getattr(self, k) for k in moving}
        shot = _moved_from(earlier, self, share)._replace(**mixed)
        if self.shadow is not None:  # it keeps to the plane of the ground at the nearer end
            point, normal = self.shadow if share > 0.5 or earlier.shadow is None else earlier.shadow
            shot = shot._replace(shadow=_on_plane(shot.feet, point, normal))
        if [prop.shape for prop in self.props] == [prop.shape for prop in earlier.props]:
            pairs = zip(earlier.props, self.props, strict=True)
            shot = shot._replace(props=tuple(_moved_from(*pair, share) for pair in pairs))
        were = {rival.readout.seat: rival for rival in earlier.rivals}
        rivals = (each.eased_from(were.get(each.readout.seat, each), share) for each in self.rivals)
        return shot._replace(rivals=tuple(rivals))


_Posed = TypeVar("_Posed", Shot, Prop)


def _moved_from(start: _Posed, end: _Posed, share: float) -> _Posed:
    same_way = math.copysign(1.0, start.orientation @ end.orientation)
    return end._replace(
        position=start.position + share * (end.position - start.position),
        orientation=normalised(
            (1 - share) * same_way * start.orientation + share * end.orientation
        ),
    )


def _on_plane(above: Floats, point: Floats, normal: Floats) -> Floats:
    return np.stack([above - Z * ((above - point) @ normal) / max(normal[2], 0.1), normal])


def tipped_to(normal: Floats) -> Quaternion:
    """The least turn that takes straight up to `normal`, of any length."""
    return load_rotation(
        normalised(np.array([-normal[1], normal[0], 0, math.hypot(*normal) + normal[2]]))
    )


class Follower:
    """Makes the shots of one body on one course. Without a `figure`, it is the dinosaur."""

    def __init__(self, course: Course, figure: Figure | None = None, seat: int = 0) -> None:
        self.seat, self._rivals = seat, dict[int, Follower]()
        self.course, self._ground, self._figure = course, ground_of(course), figure or dinosaur()
        self._last: tuple[Telemetry, Shot] | None = None
        self._correction = ("", 0.0)  # the reason and its time

    def shoot(self, now: Telemetry, config: Config, rivals: Sequence[Telemetry] = ()) -> Shot:
        """`rivals` has all the others in a race, by seat."""
        shot = self._shoot_alone(now, config)
        if not rivals:
            return shot
        field, shots = [*rivals[: self.seat], now, *rivals[self.seat :]], []
        for seat, rival in enumerate(field):
            if seat != self.seat and rival.time >= now.time:  # a clock stops as its racer leaves
                if seat not in self._rivals:
                    self._rivals[seat] = Follower(self.course, self._figure, seat)
                shots.append(self._rivals[seat].shoot(rival, config))
        standings = tuple(sorted(range(len(field)), key=lambda seat: field[seat].place))
        return shot._replace(
            readout=shot.readout._replace(standings=standings), rivals=tuple(shots)
        )

    def _shoot_alone(self, now: Telemetry, config: Config) -> Shot:
        if self._last is not None and self._last[0] == now:
            return self._last[1]
        before, last = self._last if self._last and _follows(now, self._last[0]) else (None, None)
        position, size = np.array(now.position), scale_of(config).size
        hanging = now.rail is not None and self.course.rails[now.rail].hang
        posture, normal, stride = posture_for(now, hanging, size), np.array(now.ground_normal), 0.0
        wanted = wanted_rig(now, now.yaw if last is None else Rig(*last.rig).yaw, size, hanging)
        rig = np.array(raised_clear(wanted, position, self._ground, size))
        if last is None:
            self._correction = ("", 0.0)
        else:
            elapsed = now.time - last.readout.time
            rig += (last.rig - rig) * math.exp(-_CAMERA_RATE * elapsed)
            posture += (last.posture - posture) * math.exp(-_POSTURE_RATE * elapsed)
            squaring = _RIGHTING_RATE if now.state in ("jump", "fall") else _SQUARING_RATE
            normal += (last.normal - normal) * math.exp(-squaring * elapsed)
            stride = last.stride + stride_rate(now.speed / size) * elapsed
        shot = Shot(
            position=position,
            orientation=np.array(now.orientation),
            normal=normal,
            tilt=now.tilt,
            stride=stride,
            posture=posture,
            rig=np.array(drawn_in(Rig(*rig), position, self._ground, size)),
            shadow=None,
            size=size,
            hanging=hanging,
            hang_depth=config.grind.hang_depth,
            readout=self._readout(before, now, config),
            is_cut=last is None,
            figure=self._figure,
        )
        self._last = now, shot._replace(shadow=self._ground_under(shot))
        return self._last[1]

    def _readout(self, before: Telemetry | None, now: Telemetry, config: Config) -> Readout:
        if now.corrections:
            self._correction = now.corrections[-1], now.time
        reason, since = self._correction
        mark = reason if now.time - since < _MARK_TIME else ""
        return Readout(
            now.time, now.speed, now.state, *turning(before, now, config), mark, self.seat
        )

    def _ground_under(self, shot: Shot) -> Floats | None:
        start = np.append(shot.feet[:2], shot.position[2])
        (depth,), (normal,) = cast_rays(self._ground, start[None], -Z[None], _DEEPEST_SHADOW)
        return np.stack([start - depth * Z, normal]) if depth < _DEEPEST_SHADOW else None


class Reel:
    """The shots of a whole episode."""

    def __init__(
        self,
        course: Course,
        moments: Sequence[Telemetry],
        config: Config,
        figure: Figure | None = None,
        rivals: Sequence[Sequence[Telemetry]] = (),
    ) -> None:
        follower, pairs = Follower(course, figure), zip(moments, rivals or repeat(()), strict=False)
        self.shots = [follower.shoot(now, config, others) for now, others in pairs]
        self._times = [now.time for now in moments]

    def at(self, time: float) -> Shot:
        """Any moment, between steps too. After the end, the last."""
        after = bisect.bisect_left(self._times, time)
        if not 0 < after < len(self.shots):
            return self.shots[min(after, len(self.shots) - 1)]
        start, end = self._times[after - 1 : after + 1]
        return self.shots[after].eased_from(self.shots[after - 1], (time - start) / (end - start))


def _follows(now: Telemetry, before: Telemetry) -> bool:
    elapsed = now.time - before.time
    return elapsed > 0 and math.dist(now.position, before.position) < _FASTEST * elapsed
