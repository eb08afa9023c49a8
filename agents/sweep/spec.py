"""A sweep's TOML file, checked and spelled out into the settings of every trial."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, field_validator

from railgrind.agents.runs.editions import EDITIONS, LATEST, Edition
from railgrind.agents.runs.hyperparameters import Count, Layer
from railgrind.agents.runs.run_config import RunConfig, is_setting, layer_of, resolve
from railgrind.common.errors import InputError
from railgrind.common.files.text import check_format, read_toml
from railgrind.common.schema import Document, Positive
from railgrind.courses.course import Course
from railgrind.courses.lookup import find_courses
from railgrind.envs.options.keywords import read_keywords

SPEC_FORMAT = 1
MAX_TRIALS = 10_000

_LONGEST_NAME = 120  # characters; file systems allow 255

Metric = Literal["success_rate", "clean_rate", "mean_time", "mean_return"]


class Variant(NamedTuple):
    """One point of the grid."""

    name: str  # of its folder
    choices: dict[str, Any]  # by `table.key`
    settings: RunConfig


class Job(NamedTuple):
    """One trial: a variant and a seed."""

    name: str  # its run folder, within the sweep's
    settings: RunConfig


class Spec(NamedTuple):
    variants: tuple[Variant, ...]
    seeds: tuple[int, ...]
    courses: tuple[Course, ...]  # none means generated ones
    episodes: int  # that score each trial
    rank_by: Metric

    def jobs(self) -> list[Job]:
        """Seed by seed, so that every variant has a result early."""
        return [job_of(variant, seed) for seed in self.seeds for variant in self.variants]


def job_of(variant: Variant, seed: int) -> Job:
    train = variant.settings.train.model_copy(update={"seed": seed})
    return Job(f"{variant.name}/seed-{seed}", variant.settings.model_copy(update={"train": train}))


class _Keys(Document):
    """The file's own keys. The others are the tables of a settings file."""

    seeds: tuple[Annotated[int, Field(ge=0, lt=2**63, strict=True)], ...] = (0, 1, 2)
    episodes: Count = 200
    rank_by: Metric = "success_rate"
    course: str | None = None
    scale: Positive | None = None
    up: str | None = None
    grid: dict[str, Any] = Field(default_factory=dict)

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_from_zero(cls, seeds: Any) -> Any:
        if type(seeds) is int and seeds > MAX_TRIALS:
            raise InputError(f"the limit is {MAX_TRIALS:,} trials")
        return range(seeds) if type(seeds) is int else seeds

    @field_validator("seeds")
    @classmethod
    def _check_distinct(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if not seeds or len(set(seeds)) < len(seeds):
            raise InputError("must be a count of at least 1, or a list of different seeds")
        return seeds


def read_spec(path: Path, edition: Edition = EDITIONS[LATEST]) -> Spec:
    """Every trial's settings are checked here, so that a mistake costs no training."""
    fields = read_toml(path)
    try:
        check_format(fields.pop("format", SPEC_FORMAT), SPEC_FORMAT)
        keys = _Keys(**{name: fields.pop(name) for name in _Keys.model_fields if name in fields})
        courses = _courses(keys, path.parent)
        variants = _variants(fields, dict(_axes(keys.grid)), len(keys.seeds), courses, edition)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Spec(variants, keys.seeds, courses, keys.episodes, keys.rank_by)


def _courses(keys: _Keys, folder: Path) -> tuple[Course, ...]:
    if keys.course is None:
        if keys.scale is not None or keys.up is not None:
            raise InputError("scale and up say how to read a file, so they need course")
        return ()
    beside = folder / keys.course
    return tuple(find_courses(beside if beside.exists() else keys.course, keys.scale, keys.up))


def _axes(grid: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """`ppo.gamma = […]` and `"ppo.gamma" = […]` are the same axis."""
    for name, values in grid.items():
        key = prefix + name
        if isinstance(values, dict):
            yield from _axes(values, f"{key}.")
        elif not is_setting(key):
            raise InputError(f"grid: {key!r:.60} is not of the form table.key, as in ppo.gamma")
        elif not isinstance(values, list) or not values:
            raise InputError(f"grid: {key!r:.60} needs a list of values, not {values!r:.60}")
        else:
            yield key, values


def _variants(
    base: Layer,
    axes: dict[str, list[Any]],
    seeds: int,
    courses: tuple[Course, ...],
    edition: Edition,
) -> tuple[Variant, ...]:
    if "train.seed" in axes or (isinstance(base.get("train"), dict) and "seed" in base["train"]):
        raise InputError("train.seed: a sweep takes its seeds from the key seeds")
    if (count := seeds * math.prod(map(len, axes.values()))) > MAX_TRIALS:
        raise InputError(f"this makes {count:,} trials; the limit is {MAX_TRIALS:,}")
    variants: dict[str, Variant] = {}  # by their settings
    units = {"units": base.get("units", "metres")}  # the file's hold for its grid too
    for values in product(*axes.values()):
        choices = dict(zip(axes, values, strict=True))
        layers = (units | layer_of(*choice) for choice in choices.items())
        settings = resolve(base, *layers, edition=edition)
        read_keywords(settings.train.env, courses or None, **settings.env_keywords)
        for key in choices.keys() & settings.train.randomize.keys():
            raise InputError(f"grid: {key} is in train.randomize too, whose draws would replace it")
        variant = Variant(_name(choices), choices, settings)
        twin = variants.setdefault(settings.as_toml(), variant)
        if twin is not variant:
            raise InputError(
                f"grid: {twin.name} and {variant.name} would train alike; a value is given "
                "twice, or a key belongs to an algorithm that is not in use"
            )
    for name, count in Counter(each.name for each in variants.values()).most_common(1):
        if count > 1:
            raise InputError(f"grid: two values would share the folder {name}")
    return tuple(variants.values())


def _name(choices: dict[str, Any]) -> str:
    """Made from the values alone, so that a grid can grow without moving a trial."""
    words = [f"{key}={_word(value)}" for key, value in sorted(choices.items())]
    name = re.sub(r"[^\w.=,+-]", "_", ",".join(words)) or "base"
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:_LONGEST_NAME]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _word(value: Any) -> str:
    if isinstance(value, dict):
        return "+".join(f"{key}={_word(each)}" for key, each in value.items()) or "none"
    return "x".join(map(_word, value)) if isinstance(value, list) else str(value).lower()
