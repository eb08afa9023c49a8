"""Settings that are drawn anew for each episode: the keyword `randomize`."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from railgrind.common.errors import InputError
from railgrind.common.files.text import read_toml
from railgrind.common.schema import Floats
from railgrind.config import Config, ConfigLike, Tables, merged
from railgrind.envs.tasks.task import Task

Ranges = dict[str, Floats]  # by `table.key`, in sorted order: the low end, then the high end

SAME_IN_EVERY_EPISODE = ("tick_rate", "radius")  # of `physics`; the bodies share Bullet's worlds


def own_ranges(task: Task, named: ConfigLike) -> dict[str, Any]:
    """Those that a task draws by default, but for the settings that are `named`."""
    if not task.randomize or isinstance(named, Config):  # which names them all
        return {}
    tables = read_toml(Path(named)) if isinstance(named, str | os.PathLike) else named or {}
    fixed = dict(flattened(merged(task.config, tables)))
    return {key: ends for key, ends in flattened(task.randomize) if not _is_within(key, fixed)}


def _is_within(key: str, named: Mapping[str, Any]) -> bool:
    """A table may be given whole, as an object."""
    return key in named or key.partition(".")[0] in named


def read_ranges(randomize: object, task: Task, config: Config, named: ConfigLike) -> Ranges:
    """The task's own and the given ones; none for `{}`. Every draw gives sound settings."""
    if randomize is not None and not isinstance(randomize, Mapping):
        raise InputError('randomize must be a dict such as {"turning.base_rate": (3, 5)}')
    settings = dict(flattened(config.model_dump()))
    given = {} if randomize == {} else own_ranges(task, named) | dict(flattened(randomize or {}))
    ranges = {key: _read_range(key, given[key], settings) for key in sorted(given)}
    # Each limit on the settings is met first where one key is at an end and the rest are at one.
    for key in ranges:
        for own, others in ((0, 0), (1, 0), (0, 1), (1, 1)):
            ends = {each: ranges[each][own if each == key else others] for each in ranges}
            try:
                task.configured(as_tables(ends), config)
            except InputError as error:
                raise InputError(
                    f"randomize: a draw of {', '.join(ranges)} may give {error}"
                ) from None
    return ranges


def drawn_by_level(ranges: Ranges, task: Task, given: Any, named: ConfigLike) -> tuple[str, ...]:
    """The keys that the task draws for each of its own levels, and not on a given course.

    They are its own ranges. A saved run states those again, beside a whole `Config`.
    """
    own = dict(flattened(task.randomize)) if task.level_settings else {}
    users = {} if isinstance(named, Config) else dict(flattened(given or {}))
    return tuple(k for k in ranges if k not in users and np.array_equal(ranges[k], own.get(k, ())))


def draw(ranges: Ranges, generator: np.random.Generator) -> Tables:
    return as_tables({key: generator.uniform(*ends) for key, ends in ranges.items()})


def flattened(tables: Tables, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value by its dotted key. `{"a": {"b": 1}}` and `{"a.b": 1}` are the same."""
    for name, value in tables.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _read_range(key: str, value: Any, settings: dict[str, Any]) -> Floats:
    if key not in settings:
        raise InputError(
            f"randomize: {key!r:.60} is no setting; write table.key, as turning.base_rate"
        )
    if key.removeprefix("physics.") in SAME_IN_EVERY_EPISODE:
        raise InputError(f"randomize: {key} cannot differ between episodes")
    if not isinstance(settings[key], float | tuple | None):
        raise InputError(f"randomize: {key} is not a quantity, so it has no range")
    try:
        ends = np.array(value)
    except ValueError:
        ends = np.array(None)
    shaped = ends.shape == (2, *np.shape(settings[key])) and ends.dtype.kind in "iuf"
    if not shaped or not np.isfinite(ends).all() or (ends[0] > ends[1]).any():
        raise InputError(f"randomize: {key} needs a finite range (low, high), not {value!r:.60}")
    return ends.astype(np.float64)


def as_tables(values: Mapping[str, Any]) -> Tables:
    tables: dict[str, dict[str, Any]] = {}
    for key, value in values.items():
        table, name = key.split(".")
        tables.setdefault(table, {})[name] = np.asarray(value).tolist()
    return tables
