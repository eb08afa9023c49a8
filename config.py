"""All the settings of an env: the laws' parameters and the reward weights."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import ConfigDict, Field, model_validator

from railgrind.common.errors import InputError
from railgrind.common.files.text import PathLike, check_format, read_toml
from railgrind.common.files.writing import replacing
from railgrind.common.schema import Document, Model
from railgrind.controllers.kinematics import launch_speed
from railgrind.controllers.settings import Footing, Gait, Jump, Physics, Tilt, Turning
from railgrind.rails.settings import Grind

SETTINGS_FORMAT = 1

Tables = Mapping[str, Any]  # settings by table and key, as a settings file has them

_MOST_TURN = 2 / 3  # rad in a tick; Bullet cuts any turn above π/4


class RewardWeights(Model):
    """A step's reward is the sum of each term times its weight. Further keys are users' terms."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float] = Field(init=False)

    progress: float = 0.1  # per metre of net progress
    bend_progress: float = 0.1  # per metre that the bends along it are expected to cost
    time: float = -0.3  # per second
    wall_hit: float = -2.0  # per contact begun
    wall_contact: float = -4.0  # per second at a wall; near misses count in part
    jump: float = -0.05  # per jump
    finish: float = 5.0
    fail: float = -5.0


class Config(Document):
    """Frozen, checked settings: `Config(turning={"base_rate": 3})`."""

    turning: Turning = Turning()
    gait: Gait = Gait()
    jump: Jump = Jump()
    tilt: Tilt = Tilt()
    grind: Grind = Grind()
    reward: RewardWeights = RewardWeights()
    physics: Physics = Physics()
    ground: Footing = Footing()

    @model_validator(mode="before")
    @classmethod
    def _take_format(cls, fields: dict[str, Any]) -> dict[str, Any]:
        check_format(fields.get("format", SETTINGS_FORMAT), SETTINGS_FORMAT)
        return {key: value for key, value in fields.items() if key != "format"}

    @model_validator(mode="after")
    def _check_against_the_tick(self) -> Self:
        for name, speed in (
            ("gait.run_speed", self.gait.run_speed),
            ("gait.sprint_speed", self.gait.sprint_speed),
            ("grind.max_speed with jump.speed", launch_speed(self.grind.max_speed, self.jump)),
        ):
            self.check_speed(name, speed)
        if self.turning.base_rate > (most := _MOST_TURN * self.physics.tick_rate):
            raise InputError(
                f"turning.base_rate: at this physics.tick_rate it must be at most {most:g} rad/s"
            )
        return self

    def check_speed(self, name: str, speed: float) -> None:
        if speed >= (limit := self.physics.tunnelling_speed):
            raise InputError(
                f"{name}: at {speed:g} m/s the body would tunnel through walls; keep it under "
                f"{limit:g} m/s, which is physics.radius times physics.tick_rate"
            )

    @classmethod
    def load(cls, path: PathLike) -> "Config":
        """Read a TOML settings file; what it leaves out keeps its default."""
        return as_config(Path(path))

    def save(self, path: PathLike) -> None:
        fields = {"format": SETTINGS_FORMAT, **self.model_dump(exclude_none=True)}
        with replacing(Path(path)) as scratch:
            scratch.write_text(tomli_w.dumps(fields), encoding="utf-8")


ConfigLike = Config | Mapping[str, Any] | PathLike | None


def as_config(config: ConfigLike, defaults: Config | None = None) -> Config:
    """The settings that a `config` keyword stands for. What it leaves out is as in `defaults`."""
    below = {} if defaults is None else defaults.model_dump()
    if isinstance(config, Config):  # it leaves out only the weights of users' rewards
        complete = below.get("reward", {}).keys() <= dict(config.reward).keys()
        return config if complete else Config(**merged(below, config.model_dump()))
    if config is None or isinstance(config, Mapping):
        return Config(**merged(below, {str(key): value for key, value in (config or {}).items()}))
    if not isinstance(config, str | os.PathLike):
        raise InputError(f"config must be a dict, a TOML path or a Config, not {config!r:.60}")
    tables = read_toml(Path(config))
    try:
        return as_config(tables, defaults)
    except InputError as error:
        raise InputError(f"{config}: {error}") from None


def merged(*layers: Tables) -> dict[str, Any]:
    """Each layer laid over those before it, key by key."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if both_tables else value
    return result
