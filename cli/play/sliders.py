"""The settings that `play` puts on sliders and switches."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from railgrind.config import Config
from railgrind.viewer.window.messages import Slider


class _Range(NamedTuple):
    usual: float  # the far end, for settings like the defaults
    most: float = math.inf
    positive: bool = False
    endless: bool = False  # infinity is allowed


_GAIT_SPEED = _Range(30.0, 100.0, positive=True)
_RAIL_SPEED = _Range(25.0, 100.0)
_GAIT_RATE = _Range(40.0, positive=True, endless=True)

# A list holds the choices of a switch. The three named speeds are entries of `grind.speeds`.
_PAGES: dict[str, dict[str, _Range | list[Any]]] = {
    "run": {
        "gait.run_speed": _GAIT_SPEED,
        "gait.sprint_speed": _GAIT_SPEED,
        "gait.acceleration": _GAIT_RATE,
        "gait.deceleration": _GAIT_RATE,
        "turning.base_rate": _Range(10.0, 40.0, positive=True),
        "turning.speed_decay": _Range(1.0),
        "turning.brake_sensitivity": _Range(6.0),
    },
    "air": {
        "physics.gravity": _Range(40.0, 1000.0, positive=True),
        "jump.speed": _Range(20.0, 100.0),
        "jump.air_control": _Range(1.0, 1.0),
        "jump.air_acceleration": _Range(40.0, endless=True),
        "jump.ground_time": _Range(1.0),
    },
    "tilt": {
        "tilt.model": ["turn_rate", "banking"],
        "tilt.max_deg": _Range(90.0, 90.0),
        "tilt.sensitivity": _Range(2.0),
        "tilt.smoothing": _Range(20.0),
    },
    "rail": {
        "grind.stand_speed": _RAIL_SPEED,
        "grind.fast_speed": _RAIL_SPEED,
        "grind.sprint_speed": _RAIL_SPEED,
        "grind.max_speed": _RAIL_SPEED._replace(positive=True),
        "grind.keep_entry_speed": [False, True],
        "grind.level_smoothing": _Range(15.0),
        "grind.downhill_acceleration": _Range(30.0),
        "grind.uphill_deceleration": _Range(30.0),
        "grind.slope_friction": _Range(5.0),
        "grind.curve_lean_angle_deg": _Range(90.0, positive=True),
    },
}
_KINDS = {name: kind for page in _PAGES.values() for name, kind in page.items()}
_LEVELS = {"stand_speed": "stand_index", "fast_speed": "fast_index", "sprint_speed": "sprint_index"}
_USUAL_SHARES = (0.1, 0.8)  # of the usual range; a setting outside them gets a range of its own


def sliders_for(config: Config) -> tuple[Slider, ...]:
    """Each starts at its setting, with room on both sides of it whatever its magnitude."""
    return tuple(_sliders(config))


def _sliders(config: Config) -> Iterator[Slider]:
    for page, kinds in _PAGES.items():
        for name, kind in kinds.items():
            section, key = name.split(".")
            value = getattr(getattr(config, section), key)
            if isinstance(kind, list):
                choices = tuple(str(choice).lower() for choice in kind)
                yield Slider(page, name, 0, len(kind) - 1, kind.index(value), choices)
            else:
                high = _far_end(value, kind)
                low = min(high / 200, value) if kind.positive else 0.0
                yield Slider(page, name, low, high, value, endless=kind.endless)


def _far_end(value: float, kind: _Range) -> float:
    least, most = (share * kind.usual for share in _USUAL_SHARES)
    if value in (0.0, math.inf) or least <= value <= most or kind.usual == kind.most:
        return kind.usual
    decade = 10.0 ** math.floor(math.log10(value))
    round_number = next(decade * step for step in (2, 4, 5, 10, 20) if decade * step >= 1.8 * value)
    return max(min(round_number, kind.most), value)


def tuned(config: Config, sliders: Mapping[str, float]) -> Config:
    """`config` with the sliders' values, or an `InputError` if they do not go together."""
    fields: dict[str, Any] = config.model_dump()
    speeds = fields["grind"]["speeds"] = list(config.grind.speeds)
    for name, value in sliders.items():
        (section, key), kind = name.split("."), _KINDS[name]
        if key in _LEVELS and section == "grind":
            speeds[getattr(config.grind, _LEVELS[key]) - 1] = value
        else:
            fields[section][key] = kind[int(value)] if isinstance(kind, list) else value
    return Config(**fields)


def moved(before: Config, after: Config) -> Iterator[tuple[str, str, Any, Any]]:
    """The table and key of each setting that differs, with its old and its new value."""
    old = before.model_dump()
    for table, values in after.model_dump().items():
        for key, value in values.items():
            if value != old[table][key]:
                yield table, key, old[table][key], value


def changes(before: Config, after: Config) -> list[str]:
    """As `table.key = value`, which a settings file takes."""
    return [
        f"{table}.{key} = {json.dumps(value).replace('Infinity', 'inf')}"
        for table, key, _, value in moved(before, after)
    ]
