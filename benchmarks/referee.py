"""A second opinion on the server: which limits did a body break, going by Bullet alone?

It imports none of railgrind's laws. Each limit is written out again from docs/model.md, so that a
fault in the validator cannot hide here too. The env only names the state that the body is in.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pybullet
import shapely

HZ, G, RADIUS = 60, 9.8, 0.5
EXACT = 1e-5  # m/s or rad/s
ON_RAIL = 0.15  # m/s; a tick's chord and pitch only approximate the rail's arc and slope


class Pose(NamedTuple):
    centre: Any
    forward: Any
    up: Any
    velocity: Any

    @property
    def feet(self) -> Any:
        return self.centre - RADIUS * self.up


class Referee:
    """Made just after a reset of an env with `action_repeat=1`; call `watch` after each step."""

    def __init__(self, env: Any) -> None:
        self.breaches: Counter[str] = Counter()
        self.seen: Counter[str] = Counter()  # ticks of each kind
        self._env = env.unwrapped
        self._config, self._course = self._env.config, self._env.course
        circuit = self._course.circuit
        self._walls = shapely.MultiLineString(circuit.walls) if circuit else None
        self._pose = self._read()
        self._ticks_on_ground = math.inf
        self._ticks_on_rail = 0
        self._ticks_since_exit = math.inf
        self._bases, self._boosts = np.zeros((2, 2))  # the least and the most, m/s

    def watch(self) -> None:
        before, after = self._pose, self._read()
        told = self._env.telemetry()
        if "enter" in told.events:
            self._mount(before)
        if "exit" in told.events:
            self.breaches.update(self._exit(before, after))
        elif told.rail is not None:
            self.breaches.update(self._grind(before, after, self._course.rails[told.rail]))
        else:
            # A jump off a banked rail may meet the ground and still be a jump, for a while.
            self._ticks_since_exit += 1
            young = self._ticks_since_exit / HZ < self._config.jump.speed / G
            skimming = young and told.state == "jump" and after.velocity[2] <= 1e-3
            self.breaches.update(self._free(before, after, skimming))
        self._pose = after

    def _read(self) -> Pose:
        body, client = self._env.body_id, self._env.client_id
        centre, turn = pybullet.getBasePositionAndOrientation(body, client)
        axes = np.reshape(pybullet.getMatrixFromQuaternion(turn), (3, 3)).T
        velocity, _ = pybullet.getBaseVelocity(body, client)
        return Pose(np.array(centre), axes[0], axes[2], np.array(velocity))

    def _free(self, before: Pose, after: Pose, skimming: bool) -> Iterator[str]:
        gait, jump, turning = self._config.gait, self._config.jump, self._config.turning
        moved = (after.centre - before.centre) * HZ
        was, now = math.hypot(*before.velocity[:2]), math.hypot(*moved[:2])
        standing = before.velocity[2] <= 1e-3 and self._over_floor(before.feet) <= 1e-3
        standing = standing and not skimming
        rested = self._ticks_on_ground / HZ >= jump.ground_time - 1e-9
        self._ticks_on_ground = self._ticks_on_ground + 1 if standing else 0
        jumped = standing and after.velocity[2] > 1e-3
        running, blocked = standing and not jumped, self._is_blocked(before.centre)
        self.seen["blocked" if blocked else "ground" if running else "air"] += 1
        self.seen["jump"] += jumped
        lean = math.hypot(*before.up[:2]) * jump.speed * jumped  # a tilted jump pushes sideways

        turn = _angle(before.forward, after.forward)
        slowest = max(was - lean if blocked or jumped else max(was, now), 0.0)
        cap = turning.base_rate / (1 + turning.speed_decay * slowest)
        if abs(turn) * HZ > cap * (1 if running else jump.air_control) + EXACT:
            yield "turn"
        top = max(gait.run_speed, gait.sprint_speed)
        least = was - gait.deceleration / HZ if running else was - lean
        most = max(min(was + gait.acceleration / HZ, top), least) if running else was + lean
        rise = jump.speed if jumped and rested else before.velocity[2]
        if blocked:
            # A contact may take speed or turn it, but gives none.
            if np.linalg.norm(after.velocity) > math.hypot(most, abs(rise) + G / HZ) + EXACT:
                yield "acceleration"
            return
        if now > most + EXACT:
            yield "speed" if now > top else "acceleration"
        if now < least - EXACT:
            yield "braking"
        astray = _angle(after.forward, moved) if running else _angle(before.velocity, moved) - turn
        if (running or was > 1e-3) and not lean and abs(math.sin(astray / 2)) * now > EXACT:
            yield "direction"
        fall = rise - G / HZ
        if standing or self._over_floor(before.centre) <= RADIUS + 1e-6:
            if after.velocity[2] > max(fall, 0.0) + EXACT:
                yield "vertical"
        elif not jumped and abs(moved[2] - fall) > EXACT:
            yield "vertical"

    def _mount(self, before: Pose) -> None:
        grind = self._config.grind
        stand = grind.speeds[grind.stand_index - 1]
        self._ticks_on_rail = self._ticks_on_ground = 0
        self._bases[:], self._boosts[:] = stand, 0.0
        if grind.keep_entry_speed:
            entry = math.hypot(*before.velocity[:2]), math.hypot(*before.velocity)
            self._boosts = np.clip(entry, grind.min_speed, grind.max_speed) - stand

    def _rail_speeds(self, before: Pose) -> Any:
        """The least and most speed on this tick, had the rider always held the extreme level."""
        grind = self._config.grind
        indices = (grind.stand_index, grind.fast_index, grind.sprint_index)
        levels = np.sort([grind.speeds[index - 1] for index in indices])[[0, -1]]
        self._bases += (levels - self._bases) * min(grind.level_smoothing / HZ, 1)
        if self._ticks_on_rail / HZ >= grind.mount_time - 1e-9:
            descent, friction = -before.forward[2], grind.slope_friction
            pull = grind.downhill_acceleration if descent > 0 else grind.uphill_deceleration
            gain = -math.expm1(-friction / HZ) / friction if friction else 1 / HZ
            self._boosts += (pull * descent - friction * self._boosts) * gain
        # The boost gives way at a speed limit, by most for the other extreme's base.
        others = self._bases[::-1]
        self._boosts = np.clip(self._boosts, grind.min_speed - others, grind.max_speed - others)
        self._ticks_on_rail += 1
        return np.clip(self._bases + self._boosts, grind.min_speed, grind.max_speed)

    def _grind(self, before: Pose, after: Pose, rail: Any) -> Iterator[str]:
        mounting = self._ticks_on_rail / HZ < self._config.grind.mount_time + 0.5 / HZ
        least, most = self._rail_speeds(before)
        self.seen["mount" if mounting else "rail"] += 1
        if mounting:
            return
        if not least - ON_RAIL <= np.linalg.norm(after.feet - before.feet) * HZ <= most + ON_RAIL:
            yield "rail_speed"
        offsets = after.feet - rail.curve.positions
        near = np.linalg.norm(offsets, axis=1) < 0.3
        across = np.linalg.norm(np.cross(offsets[near], rail.curve.tangents[near]), axis=1)
        if across.min(initial=math.inf) > 0.01:
            yield "rail_path"

    def _exit(self, before: Pose, after: Pose) -> Iterator[str]:
        self.seen["exit"] += 1
        self._ticks_since_exit = 0
        _, most = self._rail_speeds(before)
        launch = np.linalg.norm(after.velocity + np.array([0, 0, G / HZ]))
        if launch > math.hypot(most, self._config.jump.speed) + ON_RAIL:
            yield "rail_speed"

    def _over_floor(self, point: Any) -> float:
        """Metres above whatever there is to stand on under `point`."""
        tops = [0.0] if self._course.ground else []
        for box in self._course.platforms:
            top = box.position[2] + box.size[2] / 2
            inside = np.abs(point - box.position)[:2] <= np.array(box.size[:2]) / 2
            if inside.all() and point[2] > top - RADIUS:
                tops.append(top)
        return float(point[2] - max(tops, default=-math.inf))

    def _is_blocked(self, centre: Any) -> bool:
        """Whether the body touches a wall, or a platform other than on its top."""
        for box in self._course.platforms:
            outside = np.abs(centre - box.position) - np.array(box.size) / 2
            # Bullet rounds a box's edges.
            on_top = outside[:2].max() < -0.05 and outside[2] > 0 and centre[2] > box.position[2]
            if np.linalg.norm(outside.clip(0)) < RADIUS + 0.01 and not on_top:
                return True
        if self._walls is None:
            return False
        aside = shapely.distance(self._walls, shapely.points(centre[:2]))
        return math.hypot(aside, max(centre[2] - 2.0, 0.0)) < RADIUS + 1e-6


def _angle(start: Any, end: Any) -> float:
    """Radians counter-clockwise between two directions, seen from above."""
    return math.atan2(start[0] * end[1] - start[1] * end[0], start[0] * end[0] + start[1] * end[1])
