"""Sections that are crossed on foot."""

import math

import numpy as np

from railgrind.courses.generators.parkour.section import LevelSection, SectionBox

_TERRAIN_CELL = 2.0  # m


def corridor(section: LevelSection) -> None:
    """Some have a roof, and some are narrowed by door frames."""
    length, width = section.draw(6, 14), section.body * section.graded(5.0, 2.0)
    section.floor(length, width)
    section.walls_beside(0.0, 0.0, width, 0.0, 0.0)
    if section.chance(0.3):
        roof = (length / 2, 0.0, section.wall_height + 0.2)
        section.blocks.append(SectionBox(roof, (length, width, 0.4)))
    for x in (0.25 * length, 0.75 * length):
        if section.chance(0.4):
            _doorway(section, x, 0.0, width)


def room(section: LevelSection) -> None:
    """With a door at each end, and between them a partition or some furniture."""
    length, width = section.body * section.draw(8, 14), section.body * section.draw(6, 12)
    middle = section.draw(-0.5, 0.5) * (width - 4 * section.body)
    section.floor(length, width, aside=middle)
    section.walls_beside(0.0, middle, width, 0.0, 0.0)
    section.wall_across(0.0, middle - width / 2, middle + width / 2, 0.0, _door_width(section))
    if section.chance(0.6):
        _doorway(section, length * section.draw(0.4, 0.6), middle, width)
    else:
        _scatter(section, length, width, middle)
    section.y = _doorway(section, length - 0.4, middle, width)


def _door_width(section: LevelSection) -> float:
    return section.body * section.graded(3.2, 1.4)


def _doorway(section: LevelSection, x: float, middle: float, width: float) -> float:
    """A wall across a floor, with a door anywhere in it. Returns the door's y."""
    opening = min(_door_width(section), width)
    door = middle + section.draw(-0.5, 0.5) * (width - opening)
    section.wall_across(x, middle - width / 2, middle + width / 2, door, opening)
    return door


def pillars(section: LevelSection) -> None:
    length, width = section.body * section.draw(10, 18), section.body * section.draw(6, 11)
    section.floor(length, width)
    _scatter(section, length, width, 0.0)
    section.y = section.draw(-0.3, 0.3) * width


def _scatter(section: LevelSection, length: float, width: float, middle: float) -> None:
    """Pillars and crates, with room for the body between any two and round the edge."""
    placed: list[tuple[float, float, float]] = []
    room_between = section.body * section.graded(2.4, 1.4)
    for _ in range(round(length * width / section.body**2 * section.graded(0.05, 0.16))):
        side = section.body * section.draw(0.4, 2.2)
        reach = side / math.sqrt(2)
        x = length / 2 + section.draw(-1, 1) * (length / 2 - reach - room_between - 0.4)
        y = middle + section.draw(-1, 1) * (width / 2 - reach)
        if all(math.dist((x, y), (a, b)) > reach + own + room_between for a, b, own in placed):
            height = section.wall_height * (1.0 if section.chance(0.6) else section.draw(0.1, 0.6))
            section.stand(x, y, (side, side, height), section.draw(0, 90) * section.chance(0.5))
            placed.append((x, y, reach))


def stairs(section: LevelSection) -> None:
    limits, width = section.config.ground, section.body * section.graded(5.0, 2.0)
    rise = limits.step_height * section.draw(0.5, 0.9) * (1 if section.chance(0.65) else -1)
    tread = max(abs(rise) * section.draw(1.3, 2.6), 0.3 * section.body)
    for _ in range(int(section.draw(5, 14))):
        section.floor(tread, width, rise)
    _perhaps_walled(section, width)


def ramp(section: LevelSection) -> None:
    angle = math.radians(section.config.ground.max_slope_deg) * section.draw(0.2, 0.85)
    length, width = section.draw(4, 12), section.body * section.graded(5.0, 2.0)
    rise = min(length * math.tan(angle), 6.0) * (1 if section.chance(0.55) else -1)
    section.slope(length, width, rise)
    section.floor(section.draw(1, 4), width)
    _perhaps_walled(section, width)


def _perhaps_walled(section: LevelSection, width: float) -> None:
    if section.chance(0.35):
        section.walls_beside(0.0, 0.0, width, min(section.z, 0.0), max(section.z, 0.0))


def beam(section: LevelSection) -> None:
    """A narrow walk over the void, which may step to one side."""
    width = section.body * section.graded(2.4, 0.8)
    section.floor(section.draw(3, 8), width)
    if section.chance(0.6):
        shift = section.draw(2, 6) * (1 if section.chance(0.5) else -1)
        section.floor(width, abs(shift) + width, aside=shift / 2)
        section.y += shift
        section.floor(section.draw(3, 6), width)


def terrain(section: LevelSection) -> None:
    """Rolling ground with boulders. It flattens toward both ends."""
    rng, rows, columns = section.rng, int(section.draw(9, 14)), int(section.draw(6, 9))
    x, y = _TERRAIN_CELL * np.mgrid[:rows, :columns]
    length, width = x.max(), y.max()
    y -= width / 2
    ways, rates = rng.uniform(0, math.tau, (2, 1, 1)), math.tau / rng.uniform(11, 30, (2, 1, 1))
    along = x * np.cos(ways) + y * np.sin(ways) + rng.uniform(0, 30, (2, 1, 1))
    z = (np.sin(rates * along) / rates).sum(axis=0) * np.sin(math.pi * x / length)
    grades = [np.abs(np.diff(z, axis=axis)).max() / _TERRAIN_CELL for axis in (0, 1)]
    steepest = math.tan(math.radians(section.config.ground.max_slope_deg))
    z *= section.graded(0.35, 0.95) * min(steepest, 1.2) / math.hypot(*grades)
    corners = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    faces = corners + np.array([(0, columns, columns + 1), (0, columns + 1, 1)])
    section.terrain = np.column_stack([x.ravel(), y.ravel(), z.ravel()]), faces.reshape(-1, 3)
    for row in range(2, rows - 2, 3):
        if section.chance(0.6):
            at, side = (row, int(section.draw(0, columns))), section.draw(1.5, 3.0)
            tilt = (section.draw(-25, 25), section.draw(-25, 25), section.draw(0, 90))
            section.blocks.append(SectionBox((x[at], y[at], z[at] + 0.5), (side, side, 3.5), tilt))
    section.x, section.y = length, section.draw(-0.3, 0.3) * width
