"""What users and the viewer may read of a body."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from railgrind.common.compiled.kernels import kernel
from railgrind.common.compiled.records import Array3, Array4, Record, Table, layout
from railgrind.common.compiled.rotations import Quaternion
from railgrind.common.compiled.vectors import UP, Vector, load, store
from railgrind.controllers.server import Reason
from railgrind.courses.course import Course
from railgrind.rails.path import Path, crosses, distance_to
from railgrind.sim.body import Body, State, camera_yaw_of, speed_of

STATE_NAMES = np.array([state.name.lower() for state in State])
REASON_NAMES = np.array([reason.name.lower() if reason else "" for reason in Reason])


@dataclass(frozen=True)
class Telemetry:
    time: float  # s since the reset
    position: Vector  # of the centre, m
    orientation: Quaternion  # x, y, z, w; without the tilt
    velocity: Vector  # m/s
    yaw: float  # rad
    yaw_rate: float  # rad/s; left is positive
    speed: float  # m/s: along the rail when grinding, along the ground when on it, else horizontal
    tilt: float  # rad; right is positive
    state: str  # "idle", "locomotion", "jump", "fall" or "grind"
    rail: int | None
    boost: float  # m/s
    lean: float  # -1..1; right is positive
    vertical: float  # the pose blend: 1 Stand, 2 Fast, 3 Sprint; 0 off a rail
    camera_yaw: float  # rad; what the stick is relative to
    progress: float  # m along the route, net
    wall_hits: int  # since the reset
    events: tuple[str, ...]  # during the last step
    corrections: tuple[str, ...]  # the server's reasons during the last step
    ground_normal: Vector = UP  # straight up when it is not supported
    contacts: int = 0  # with rivals, since the reset
    place: int = 1  # in a race


class TelemetryRow(Record):
    """The numbers of a `Telemetry`. Off a rail, `rail` is -1."""

    time: float
    position: Array3
    orientation: Array4
    velocity: Array3
    yaw: float
    yaw_rate: float
    speed: float
    tilt: float
    state: int
    rail: int
    boost: float
    lean: float
    vertical: float
    camera_yaw: float
    progress: float
    wall_hits: int
    ground_normal: Array3
    contacts: int
    place: int


def take_readings(bodies: Table) -> Table:
    readings = np.empty(len(bodies), layout(TelemetryRow))
    _take_readings(bodies, readings)
    return readings


@kernel
def _take_readings(bodies: Table, readings: Table) -> None:
    for i in range(len(bodies)):
        body: Body = bodies[i]
        now: TelemetryRow = readings[i]
        ride, grinding = body.ride, body.state == State.GRIND
        now.time = body.tick / body.config.physics.tick_rate
        store(now.position, load(body.position))
        store(now.velocity, load(body.velocity))
        store(now.ground_normal, load(body.ground_normal))
        for axis in range(4):
            now.orientation[axis] = body.orientation[axis]
        now.yaw, now.yaw_rate, now.tilt = body.yaw, body.yaw_rate, body.tilt
        now.speed, now.state, now.rail = speed_of(body), body.state, ride.rail if grinding else -1
        now.boost, now.lean, now.vertical = ride.boost, ride.lean, ride.vertical
        now.camera_yaw = camera_yaw_of(body)
        now.progress, now.wall_hits = body.tally.progress, body.tally.wall_hits
        now.contacts, now.place = body.tally.contacts, body.racing.place


def as_telemetry(reading: Any, logs: Table, course: Course) -> Telemetry:
    """`logs` are those of the last step's ticks."""
    fields = dict(zip(reading.dtype.names, reading.item(), strict=True))
    for name in ("position", "orientation", "velocity", "ground_normal"):
        fields[name] = tuple(fields[name].tolist())
    fields["state"] = str(STATE_NAMES[fields["state"]])
    fields["rail"] = None if fields["rail"] < 0 else fields["rail"]
    return Telemetry(**fields, events=events_in(logs, course), corrections=corrections_in(logs))


def corrections_in(logs: Table) -> tuple[str, ...]:
    return tuple(filter(None, REASON_NAMES[logs["reason"]].tolist()))


def events_in(logs: Table, course: Course) -> tuple[str, ...]:
    names: list[str] = []
    for index, start, end, entered, exited, *_ in logs.tolist():
        if index < 0:
            continue
        rail, way = course.rails[index], 1.0 if end >= start else -1.0
        path = cast(Path, rail)  # of a path, these two laws read only `length` and `closed`
        marks = [(event.at * rail.length, event.name) for event in rail.events]
        crossed = [mark for mark in marks if crosses(path, mark[0], start, end, entered)]
        crossed.sort(key=lambda mark: distance_to(path, mark[0], start, way))
        names += ["enter"] * entered + [name for _, name in crossed] + ["exit"] * exited
    return tuple(names)
