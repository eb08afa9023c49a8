"""What a user's term is given: the telemetry of all the envs at once."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from railgrind.common.compiled.records import Table
from railgrind.common.schema import Model
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.sim.telemetry import STATE_NAMES, Telemetry, corrections_in, events_in

_FIELDS = (*(field.name for field in fields(Telemetry)), "action", "previous")
_FIELDS += ("level", "course", "config")


class Moment(NamedTuple):
    """A row for each env. Nothing writes to these arrays once they are made."""

    readings: Table
    logs: Table
    actions: NDArray[Any]


class Circumstances(NamedTuple):
    """What each env keeps through its episode."""

    levels: NDArray[np.int64]
    courses: Mapping[int, Course]
    configs: Sequence[Config]


class SettingsView:
    """The settings of all the envs: `config.gait.run_speed` is an array with a row for each."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models = models

    def __getattr__(self, name: str) -> Any:
        values = [getattr(model, name) for model in vars(self).get("_models", [None])]
        return SettingsView(values) if isinstance(values[0], Model) else np.array(values)


class StateView:
    """Each field of the telemetry, and the last `action`, as a read-only array over the envs.

    `previous` is the same a step ago. Off a rail, `rail` is -1. The episode's `level`, `course`
    and `config` are there too.
    """

    __slots__ = ("_before", "_given", "_now")
    _before: Moment | None
    _given: Circumstances
    _now: Moment

    def __init__(self, now: Moment, before: Moment | None, given: Circumstances) -> None:
        for name, value in zip(self.__slots__, (before, given, now), strict=True):
            object.__setattr__(self, name, value)

    @property
    def previous(self) -> "StateView":
        if self._before is None:
            raise AttributeError("previous")
        return StateView(self._before, None, self._given)

    def __getattr__(self, name: str) -> Any:
        if name == "previous":
            raise AttributeError("the state goes back one step only")
        if name not in _FIELDS:
            raise AttributeError(f"the state has no field {name!r}; it has {', '.join(_FIELDS)}")
        readings, logs, actions = self._now
        levels, courses, configs = self._given
        if name == "config":
            return SettingsView(configs)
        if name == "level":
            values = levels.view()
        elif name == "course":
            values = _objects(courses[row] for row in range(len(levels)))
        elif name == "action":
            values = actions.clip(-1.0, 1.0) if actions.dtype.kind == "f" else actions.view()
        elif name == "state":
            values = STATE_NAMES[readings[name]]
        elif name == "events":
            values = _objects(events_in(row, courses[i]) for i, row in enumerate(logs))
        elif name == "corrections":
            values = _objects(map(corrections_in, logs))
        else:
            values = readings[name]
        values.flags.writeable = False
        return values

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("the state is read-only")

    def __dir__(self) -> tuple[str, ...]:
        return _FIELDS


def _objects(rows: Any) -> NDArray[Any]:
    return np.fromiter(rows, object)
