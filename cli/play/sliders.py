"""The settings that `play` puts on sliders and switches."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from railgrind.common.files.units import METRES_IN
from railgrind.config import LENGTH_POWERS, Config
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
_DIGITS = 12  # so that a change of unit leaves no 15.999999999999998


def sliders_for(config: Config, unit: str = "metres") -> tuple[Slider, ...]:
    """Each starts at its setting, with room on both sides of it whatever its magnitude.

    Their values are in metres. They are shown in `unit`, and move by round steps of it.
    """
    return tuple(_sliders(config, unit))


def _sliders(config: Config, unit: str) -> Iterator[Slider]:
    for page, kinds in _PAGES.items():
        for name, kind in kinds.items():
            section, key = name.split(".")
            value = getattr(getattr(config, section), key)
            if isinstance(kind, list):
                choices = tuple(str(choice).lower() for choice in kind)
                yield Slider(page, name, 0, len(kind) - 1, kind.index(value), choices)
            else:
                size = _size_of(unit, "grind.speeds" if _is_level(section, key) else name)
                high = min(size * _far_end(value / size, _range_in(size, kind)), kind.most)
                low = min(high / 200, value) if kind.positive else 0.0
                yield Slider(page, name, low, high, value, endless=kind.endless, unit=size)


def _is_level(section: str, key: str) -> bool:
    return section == "grind" and key in _LEVELS


def _size_of(unit: str, setting: str) -> float:
    """What 1 of that setting is in a `Config`, where a file's lengths are in `unit`."""
    return METRES_IN[unit] ** LENGTH_POWERS.get(setting, 0)


def _range_in(size: float, kind: _Range) -> _Range:
    usual = kind.usual if size == 1 else float(f"{kind.usual / size:.1g}")
    return kind._replace(usual=usual, most=kind.most / size)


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
        if _is_level(section, key):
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


def in_unit(unit: str, setting: str, value: Any) -> Any:
    """A value of a `Config`, as a file whose lengths are in `unit` has it."""
    if isinstance(value, tuple):
        return [in_unit(unit, setting, each) for each in value]
    if isinstance(value, float):
        return float(f"{value / _size_of(unit, setting):.{_DIGITS}g}")
    return value


def changes(before: Config, after: Config, unit: str = "metres") -> list[str]:
    """As `table.key = value`, which a settings file in `unit` takes."""
    values = {f"{table}.{key}": value for table, key, _, value in moved(before, after)}
    return [
        f"{name} = {json.dumps(in_unit(unit, name, value)).replace('Infinity', 'inf')}"
        for name, value in values.items()
    ]
