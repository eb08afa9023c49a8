"""The options of a reset, checked."""

import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from railgrind.common.errors import InputError
from railgrind.common.files.text import read_toml
from railgrind.common.schema import Document, Model, NonNegative, Point
from railgrind.config import Config
from railgrind.courses.course import Finish
from railgrind.envs.options.keywords import GENERATED_LEVELS, Keywords
from railgrind.envs.options.randomization import SAME_IN_EVERY_EPISODE
from railgrind.envs.options.values import is_list, whole_number

_ONE_FOR_EACH_ENV = ("course", "level", "config", "slot", "finish")


class Posing(Model):
    """How one body starts."""

    position: Point | None = None  # of the centre, m
    yaw: float | None = None  # rad
    speed: NonNegative = 0.0  # m/s
    camera_yaw: float = 0.0  # rad


class ResetOptions(Document, Posing):
    """Its own `Posing` is the first racer's."""

    course: Any = None
    level: int | None = None
    config: Any = None  # a `Config`, or the tables to lay over the episode's
    finish: Finish | None = None  # in place of the course's
    slot: int | None = None  # the first racer's on the grid; 0 is the pole
    rivals: tuple[Posing, ...] = ()

    @property
    def alters_level(self) -> bool:
        return not (self.config is None and self.finish is None and self.position is None)


DEFAULT_RESET = ResetOptions()


def read_reset_options(keywords: Keywords, options: Mapping[str, Any] | None) -> ResetOptions:
    if not options:
        return DEFAULT_RESET
    fields = dict(options)
    if fields.get("course") is not None:
        from railgrind.courses.lookup import as_course

        fields["course"] = keywords.adopt(as_course(fields["course"]))
    try:
        if fields.get("level") is not None:
            if fields.get("course") is not None:
                raise InputError("level picks a course, so it cannot go with course")
            last = len(keywords.courses or GENERATED_LEVELS) - 1
            fields["level"] = whole_number(fields["level"], "level", 0, last)
        if _is_point(fields.get("finish")):
            fields["finish"] = {"position": fields["finish"]}
        if isinstance(fields.get("config"), str | os.PathLike):
            fields["config"] = read_toml(Path(fields["config"]))
        if fields.get("slot") is not None:
            fields["slot"] = whole_number(fields["slot"], "slot", 0, keywords.racers - 1)
        checked = ResetOptions(**fields)
        if len(checked.rivals) >= keywords.racers:
            count = len(checked.rivals)
            raise InputError(f"rivals has {count} entries for {keywords.racers - 1} rivals")
        fastest = max(each.speed for each in (checked, *checked.rivals))
        _config_of(keywords, checked).check_speed("speed", fastest)
    except InputError as error:
        raise InputError(f"reset option {error}") from None
    return checked


def spread_reset_options(
    keywords: Keywords, options: Mapping[str, Any], count: int
) -> list[ResetOptions]:
    """The options of each env of a vector env. Some may be lists, with an entry for each."""
    lists = {name: options[name] for name in _ONE_FOR_EACH_ENV if is_list(options.get(name))}
    if _is_point(lists.get("finish")):
        del lists["finish"]
    if len(lists.get("course", ())) == 1:  # a list of one course stands for that course
        del lists["course"]
    if not lists:
        return [read_reset_options(keywords, options)] * count
    for name, entries in lists.items():
        if len(entries) != count:
            raise InputError(f"reset option {name} has {len(entries)} entries for {count} envs")
    shared = dict(options)
    if "course" not in lists and shared.get("course") is not None:  # so that it is read once
        shared["course"] = read_reset_options(keywords, {"course": shared["course"]}).course
    rows = zip(*lists.values(), strict=True)
    return [
        read_reset_options(keywords, shared | dict(zip(lists, row, strict=True))) for row in rows
    ]


def _is_point(value: Any) -> bool:
    return is_list(value) and all(isinstance(each, Real) for each in value)


def _config_of(keywords: Keywords, options: ResetOptions) -> Config:
    if options.config is None:
        return keywords.config
    config = keywords.task.configured(options.config, keywords.config)
    for name in SAME_IN_EVERY_EPISODE:
        if getattr(config.physics, name) != getattr(keywords.config.physics, name):
            raise InputError(f"config: physics.{name} cannot differ between episodes")
    return config
