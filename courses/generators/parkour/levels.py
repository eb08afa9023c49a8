"""A level is a chain of sections over a void, with a square landing at each turn."""

import math
from collections.abc import Callable

import numpy as np

from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import jump_height
from railgrind.courses.course import Course, Finish, Platform, Start
from railgrind.courses.generators.parkour import leaps, walks
from railgrind.courses.generators.parkour.section import LevelSection
from railgrind.courses.generators.rail_builder import Waypoint
from railgrind.courses.mesh import Mesh
from railgrind.rails.rail import Rail

_Kind = Callable[[LevelSection], None]

# How often each kind is drawn.
_ANY: dict[_Kind, float] = {
    **{walks.corridor: 1.0, walks.room: 1.5, walks.pillars: 0.8, walks.stairs: 1.0},
    **{walks.ramp: 1.0, walks.beam: 0.5, walks.terrain: 1.0, leaps.drop: 1.0},
}
_JUMPS: dict[_Kind, float] = {
    **{leaps.gap: 1.0, leaps.pads: 1.1, leaps.posts: 0.6, leaps.ledges: 1.0, leaps.hurdles: 0.6}
}
_RAILS: dict[_Kind, float] = {leaps.rail: 1.3, leaps.zipline: 0.8}
_SQUARE_TURNS = (0.0, math.pi / 2, -math.pi / 2)
_TRIES = 8  # of a turn and a section that overlap nothing, after which the level ends
_HIGH_FINISH = 0.12  # share of the levels whose finish takes a jump
_FINISH_RADIUS = 1.5  # widths of the body


def parkour_level(
    rng: np.random.Generator, difficulty: float = 0.5, config: Config | None = None
) -> Course:
    """Four to eight sections. Harder ones have narrower floors and doors, and longer gaps."""
    config = config or Config()
    kinds = _ANY | (_JUMPS if config.jump.speed > 0 else {})
    kinds |= _RAILS if config.grind.path_constraint else {}
    shares = np.array(list(kinds.values())) / sum(kinds.values())
    # Most people's levels are drawn on a grid.
    is_square, body = rng.random() < 0.4, 2 * config.physics.radius
    layout, side = _Layout(), body * rng.uniform(4, 6)
    x, y = rng.uniform(-1, 1, 2)
    place = Waypoint(x, y, 0.0, 0.0 if is_square else rng.uniform(0, math.tau))
    start = Start(position=(place.x, place.y, body / 2), yaw_deg=rng.uniform(-180, 180))
    layout.land(place, side)
    for _ in range(round(4 + 4 * difficulty)):
        kind = list(kinds)[rng.choice(len(kinds), p=shares)]
        for _ in range(_TRIES):
            turn = _SQUARE_TURNS[rng.integers(3)] if is_square else rng.uniform(-1.7, 1.7)
            kind(section := LevelSection(rng, config, difficulty + rng.uniform(-0.3, 0.3)))
            onward = body * section.graded(6.0, 3.0)
            if end := layout.add(section, place, turn, side, onward):
                place, side = end, onward
                break
        else:
            break
    radius, height = _FINISH_RADIUS * body, place.z + body / 2
    if rng.random() < _HIGH_FINISH and config.jump.speed > 0:
        height += radius + jump_height(config.jump, config.physics.gravity) * rng.uniform(0.0, 0.5)
    finish = Finish(position=(place.x, place.y, height), radius=radius)
    return Course.model_validate({"ground": False, "start": start, "finish": finish} | layout.parts)


class _Layout:
    def __init__(self) -> None:
        self.parts: dict[str, list[Platform | Mesh | Rail]] = {
            name: [] for name in ("platforms", "meshes", "rails")
        }
        self._taken: list[Floats] = []  # the corners of a rectangle round each part

    def land(self, middle: Waypoint, side: float) -> None:
        self._block(middle, (0.0, 0.0, -0.25), (side, side, 0.5), (0.0, 0.0, 0.0))

    def add(
        self, section: LevelSection, middle: Waypoint, turn: float, side: float, onward: float
    ) -> Waypoint | None:
        """From a landing to a new one, of those sides. Gives its middle, if there is room."""
        landing = middle.turned(turn)
        entry = landing.moved(side / 2)
        end = entry.moved(section.x + onward / 2, section.y, section.z)
        taken = [
            _corners(entry, 0.0, section.x, *section.bounds()),
            _corners(end, -onward / 2, onward / 2, -onward / 2, onward / 2),
        ]
        if self._taken and _overlap(np.array(taken)[:, None], np.array(self._taken)):
            return None
        self._taken += [taken[0], _corners(landing, -side / 2, side / 2, -side / 2, side / 2)]
        if abs(math.sin(2 * turn)) > 1e-9:  # the section needs a side that is square to it
            self.land(landing, side)
        self.land(end, onward)
        for block in section.blocks:
            self._block(entry, *block)
        for points, hangs in section.rails:
            self.parts["rails"].append(Rail(points=_placed(entry, points), hang=hangs))
        if section.terrain is not None:
            vertices, faces = section.terrain
            self.parts["meshes"].append(Mesh(vertices=_placed(entry, vertices), faces=faces))
        return end

    def _block(self, frame: Waypoint, *block: tuple[float, float, float]) -> None:
        position, size, (roll, pitch, yaw) = block
        rotation = (roll, pitch, yaw + math.degrees(frame.yaw))
        self.parts["platforms"].append(
            Platform(position=frame.moved(*position)[:3], size=size, rotation_deg=rotation)
        )


def _placed(frame: Waypoint, points: Floats) -> Floats:
    return np.column_stack(frame.moved(*points.T)[:3])


def _corners(frame: Waypoint, back: float, front: float, right: float, left: float) -> Floats:
    places = ((back, right), (front, right), (front, left), (back, left))
    return np.array([frame.moved(*place)[:2] for place in places])


def _overlap(ones: Floats, others: Floats) -> bool:
    """Whether any two rectangles do. They are apart if the direction of some side parts them."""
    pairs = np.stack(np.broadcast_arrays(ones, others))
    sides = np.concatenate(pairs[..., 1:3, :] - pairs[..., :2, :], axis=-2)
    a, b = pairs @ sides.swapaxes(-1, -2)
    return bool(((a.min(-2) < b.max(-2)) & (b.min(-2) < a.max(-2))).all(axis=-1).any())
