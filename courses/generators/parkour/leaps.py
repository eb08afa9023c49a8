"""Sections that are crossed through the air, or on a rail.

Each gap is what a jump covers at a speed that the floor before it gives room to reach.
"""

import math

import numpy as np

from railgrind.controllers.kinematics import flight_distance, speed_after
from railgrind.courses.generators.parkour.section import LevelSection
from railgrind.courses.generators.rail_builder import RailBuilder

_CATCH = 1.0  # m; a rail's search radius
_LEAST_RUN = 2.0  # m
_POST_REACH = 3.2  # times the width of a post and the body together, that a jump onto it is long
_SPARE = 0.7  # of the longest jump from a pad, that a gap after it may take
_SLOPE_BOOST = 3.0  # m/s that a rider may have gained at a rail's end


def gap(section: LevelSection) -> None:
    speed, width = section.hop_speed(0.7, 1.0), section.body * section.graded(6.0, 2.5)
    rise = section.jump_height * section.draw(-1.2, 0.45)
    section.floor(_LEAST_RUN + section.run_up(speed), width)
    length = section.jump_length(speed, rise) * section.graded(0.4, 0.9)
    section.x, section.y = section.x + length, section.draw(-0.25, 0.25) * length
    section.floor(_LEAST_RUN + section.run_out(speed), width, rise)


def pads(section: LevelSection) -> None:
    """Each is long enough to stop on, or to cross while the next jump has to wait."""
    speed, ground_time = section.hop_speed(0.35, 0.8), section.config.jump.ground_time
    least = min(section.run_out(speed), 1.5 * speed * ground_time)
    side = least + section.body * section.graded(2.6, 0.3)
    section.floor(_LEAST_RUN + section.run_up(speed), max(side, 3 * section.body))
    heading, count = 0.0, int(section.draw(2, 4 + 3 * section.hardness))
    for k in range(count + 1):
        rise = section.jump_height * section.draw(-0.5, 0.4) * section.chance(0.6)
        length = max(section.jump_length(speed, rise) - side / 2, section.body * section.hardness)
        length = min(
            length, 0.9 * section.jump_length(speed, rise), _SPARE * section.hop_from(side, rise)
        )
        heading = min(max(heading + section.draw(-1, 1) * section.graded(0.1, 0.4), -0.5), 0.5)
        section.x += length * math.cos(heading)
        section.y += (length + side) * math.sin(heading)
        if k < count:
            section.floor(side, side, rise)
    section.floor(_LEAST_RUN + section.run_out(speed), max(side, 3 * section.body), rise)


def posts(section: LevelSection) -> None:
    """Pads that may be narrower than the body, in a row. It can stand a little past their edges."""
    config, side = section.config, section.body * max(section.graded(1.9, -0.1), 0.25)
    room = side + 0.5 * section.body
    stopping = speed_after(0.0, min(config.gait.deceleration, 1e3), room)
    most = max(stopping, room / max(config.jump.ground_time, 1e-3))
    speed = min(section.hop_speed(0.5, 0.9), most * section.draw(0.75, 1.05))
    speed = min(speed, _POST_REACH * (side + section.body) / section.jump_length(1.0, 0.0))
    length = min(section.jump_length(speed, 0.0), _SPARE * section.hop_from(side, 0.0))
    width = 3 * section.body
    section.floor(_LEAST_RUN + section.run_up(speed), width)
    for _ in range(int(section.draw(2, 4 + 3 * section.hardness))):
        section.x += max(length * section.draw(0.9, 1.05) - side, 0.0)
        section.y += length * section.draw(-0.1, 0.1) * section.chance(0.5)
        section.floor(side, side)
    section.x += 0.8 * length
    section.floor(_LEAST_RUN + section.run_out(speed), width)


def ledges(section: LevelSection) -> None:
    width = section.body * section.graded(6.0, 2.5)
    section.floor(section.draw(2, 5), width)
    for _ in range(int(section.draw(1, 4))):
        rise = section.jump_height * section.graded(0.45, 0.92)
        section.floor(section.body * section.graded(5.0, 1.6), width, rise)


def hurdles(section: LevelSection) -> None:
    """Low walls. Some leave a way round."""
    width, apart = section.body * section.draw(4, 8), section.body * section.draw(5, 9)
    count = int(section.draw(1, 3))
    section.floor((count + 0.8) * apart, width)
    for k in range(1, count + 1):
        height = section.jump_height * section.graded(0.4, 0.85)
        left_open = 2 * section.body * section.chance(0.4)
        y = left_open / 2 * (1 if section.chance(0.5) else -1)
        section.stand(k * apart, y, (section.draw(0.3, 1.5), width - left_open, height))


def drop(section: LevelSection) -> None:
    depth, width = section.draw(1.5, 9.0), section.body * section.graded(9.0, 4.0)
    speed, gravity = section.hop_speed(0.3, 0.6), section.config.physics.gravity
    flight = flight_distance(speed, 0.0, depth, gravity)
    section.floor(section.draw(1, 4), section.body * section.draw(3, 6))
    section.x += flight * section.draw(0.0, 0.6) * section.chance(0.5)
    section.floor(_LEAST_RUN + flight + section.run_out(speed), width, -depth)


def rail(section: LevelSection) -> None:
    _ride(section, 0.0)


def zipline(section: LevelSection) -> None:
    _ride(section, section.config.physics.radius + section.config.grind.hang_depth)


def _ride(section: LevelSection, overhead: float) -> None:
    """One rail or two, `overhead` metres above the feet. Some take a jump to get on."""
    config, width, hangs = section.config, section.body * section.graded(6.0, 3.0), overhead > 0
    section.floor(section.draw(4, 7), width)
    lift = 0.3
    if section.chance(0.6 * section.hardness) and section.jump_height > 0.5:
        lift = _CATCH + section.jump_height * section.draw(0.1, 0.5)
    x, y = section.x - section.draw(0.5, 2.5), section.draw(-0.3, 0.3) * width
    builder = RailBuilder(x, y, lift + overhead, section.draw(-0.2, 0.2))
    builder.run(section.draw(8, 16), section.draw(-0.7, 0.7), section.draw(-3, 0.0 if hangs else 2))
    if not hangs and config.jump.speed > 0 and section.chance(0.7 * section.hardness):
        builder.run(4.0)
        section.rails.append((np.array(builder.points), False))
        speed, fall = min(config.grind.fast_speed, config.grind.max_speed), section.draw(0, 1.5)
        length = section.jump_length(speed, -fall) * section.graded(0.35, 0.8)
        builder = RailBuilder(*builder.place.moved(length, section.draw(-0.5, 0.5), -fall))
        builder.run(6.0)
    builder.run(section.draw(8, 16), -builder.yaw, section.draw(-3, 0.0 if hangs else 1.5))
    section.rails.append((np.array(builder.points), hangs))
    (x, y, z), fall = builder.points[-1], section.draw(0.3, 1.5)
    speed = config.grind.stand_speed + _SLOPE_BOOST
    flight = flight_distance(speed, 0.0, fall, config.physics.gravity)
    section.x, section.y, section.z = x - 1.0, y, z - overhead - fall
    section.floor(1.0 + _LEAST_RUN + flight + section.run_out(speed), width)
