"""All that decides a training run, resolved from defaults, a settings file and flags."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import Field, field_validator, model_validator

from railgrind.agents.runs.editions import EDITIONS, LATEST, Edition, edition_of_run
from railgrind.agents.runs.head_start import read_head_start
from railgrind.agents.runs.hyperparameters import (
    BY_ALGORITHM,
    BY_CONTROLS,
    BY_OBSERVATION,
    CRITIC_WARMUP,
    FIRST_RUN,
    HEAD_START,
    HEAD_START_IN_A_RACE,
    Count,
    Dqn,
    Layer,
    Ppo,
    Sac,
    SelfPlay,
)
from railgrind.common.errors import InputError
from railgrind.common.files.text import read_toml
from railgrind.common.schema import Document, Model, NonNegative
from railgrind.config import SETTINGS_FORMAT, Config, as_config, in_metres, merged
from railgrind.envs.options.keywords import read_keywords
from railgrind.envs.options.randomization import flattened, own_ranges
from railgrind.envs.registry import BUILT_IN, TASKS, full_id, get_task
from railgrind.envs.specs import plain
from railgrind.envs.tasks.race import RACE
from railgrind.envs.tasks.task import Task

RulesName = Literal["none", "turn", "strict"]

_TRAINING_TABLES = ("train", "ppo", "sac", "dqn", "self_play")
_BY_ELEMENT = ("action_bias", "choices", "noise_memory")  # they suit only one kind of controls
_RANGES = "train.randomize."


class Train(Model):
    env: str = "railgrind/GrindRace-v0"
    algo: Literal["ppo", "sac", "dqn"] = "ppo"
    steps: Count = 2_500_000
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    controls: str = "steer"
    observation: str = "features"
    action_repeat: Count = 4
    cheat: str = "none"
    init_from: str | None = None  # a run, an .onnx file or a shipped policy, to begin from
    practice: Any = None  # these six are checked as the env's keywords
    rivals: Any = None
    levels: Any = None
    difficulty: Any = None
    randomize: dict[str, Any] = Field(default_factory=dict)
    latency: Any = 0
    rules: RulesName = "strict"
    penalty: NonNegative = 0.0  # reward lost for each violation
    max_violations: Count | None = None  # ends the episode
    validation_episodes: Count = 128
    workers: Annotated[int, Field(ge=1, le=1024)] = 1  # processes that step the envs
    threads: Annotated[int, Field(ge=1, le=1024)] = 1  # of torch; the result depends on it
    device: str = "cpu"  # torch's name for where the networks learn, or "auto"

    @field_validator("env")
    @classmethod
    def _name_in_full(cls, name: str) -> str:
        return full_id(name)

    @field_validator("randomize")
    @classmethod
    def _key_by_setting(cls, ranges: dict[str, Any]) -> dict[str, Any]:
        return dict(sorted(dict(flattened(ranges)).items()))

    def env_keywords(self, config: Config) -> dict[str, Any]:
        chosen = {name: getattr(self, name) for name in ("levels", "difficulty", "rivals")}
        task = get_task(self.env)
        studies = {name: getattr(self, name) for name in ("randomize", "latency")}
        return {
            "config": config,
            "controls": self.controls,
            "action_repeat": self.action_repeat,
            "cheat": None if self.cheat == "none" else self.cheat,
            **{name: value for name, value in chosen.items() if value is not None},
            **{name: value for name, value in studies.items() if value or getattr(task, name)},
            **({} if self.observation == "features" else {"observation": self.observation}),
        }


class RunConfig(Document):
    """Build it with `resolve`, which applies the defaults of the task and the algorithm."""

    train: Train = Train()
    ppo: Ppo = Ppo()
    sac: Sac = Sac()
    dqn: Dqn = Dqn()
    self_play: SelfPlay = SelfPlay()
    config: Config = Config()

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        algo, controls = self.train.algo, self.train.controls
        if not get_task(self.train.env).rewards:
            learnable = ", ".join(env_id for env_id, task in TASKS.items() if task.rewards)
            raise InputError(
                f"train.env: {self.train.env} is no task to learn; choose from {learnable}"
            )
        if algo == "dqn" and controls != "discrete":
            raise InputError(f"dqn needs discrete controls, not {controls!r}")
        if algo == "sac" and controls.endswith("discrete"):
            raise InputError("sac needs continuous controls; use ppo or dqn with discrete ones")
        if algo != "ppo" and self.train.init_from is not None:
            raise InputError(f"train.init_from is for ppo, not {algo}")
        if self.train.steps < self.learning.n_envs:
            raise InputError(
                f"train.steps: must be at least {algo}.n_envs, which is {self.learning.n_envs}"
            )
        if algo == "sac" and self.sac.learn_ent_coef and self.sac.ent_coef == 0:
            raise InputError("sac.ent_coef: must start above 0 to be learned")
        return self

    @property
    def learning(self) -> Ppo | Sac | Dqn:
        """The hyperparameters of the chosen algorithm."""
        chosen: Ppo | Sac | Dqn = getattr(self, self.train.algo)
        return chosen

    @property
    def is_race(self) -> bool:
        return bool(get_task(self.train.env).rivals)

    @property
    def env_keywords(self) -> dict[str, Any]:
        return self.train.env_keywords(self.config)

    @property
    def learning_keywords(self) -> dict[str, Any]:
        """Those of the envs that it learns in, and not of those that it is judged in."""
        return {} if self.train.practice is None else {"practice": self.train.practice}

    def as_layer(self) -> Layer:
        """The tables of a settings file, without those that are not in use."""
        used = {"train", self.train.algo, *["self_play"] * self.is_race}
        training = self.model_dump(mode="json", include=used, exclude_none=True)
        return {"format": SETTINGS_FORMAT, **training, **self.config.model_dump(exclude_none=True)}

    def as_toml(self) -> str:
        return tomli_w.dumps(self.as_layer())

    def differences(self, other: "RunConfig") -> Iterator[tuple[str, Any, Any]]:
        """Each `table.key` that differs, with its value here and in `other`."""
        mine, theirs = (dict(_entries(each.as_layer())) for each in (self, other))
        for key in mine | theirs:
            if mine.get(key) != theirs.get(key):
                yield key, mine.get(key), theirs.get(key)


def resolve(*layers: Mapping[str, Any], edition: Edition = EDITIONS[LATEST]) -> RunConfig:
    """The defaults with `layers` laid over them in order.

    Each is shaped like a settings file, and its `units` hold for it alone.
    """
    asked = read_train(*layers)
    task, algo = get_task(asked.env), asked.algo
    given = laid_over([edition.former.get(algo, {}), *map(in_metres, layers)])
    by_task = edition.task_defaults(asked.env, algo)
    if edition.shortens_first_run and _is_first_run(asked):
        by_task = FIRST_RUN
    train = read_train(BY_ALGORITHM[algo], by_task, given)
    by_controls = BY_CONTROLS.get(train.controls, {})
    lopsided = {} if _is_even_handed(task, train) else {"ppo": {"symmetric": False}}
    by_observation = BY_OBSERVATION.get(train.observation, {})
    if train.controls != read_train(BY_ALGORITHM[algo], by_task).controls:
        by_task = by_task | {algo: _for_any_controls(by_task.get(algo, {}))}
    defaults = (BY_ALGORITHM[algo], by_controls, by_task, by_observation, lopsided)
    fields = merged(*defaults, _by_head_start(task, train, given), given)
    training = {table: fields[table] for table in _TRAINING_TABLES if table in fields}
    resolved = RunConfig(**training, config=task.configured(env_tables(fields)))
    read_keywords(train.env, **resolved.env_keywords, **resolved.learning_keywords)
    return resolved


def resolve_stored(stored: Mapping[str, Any], *changes: Mapping[str, Any]) -> RunConfig:
    """For a run's own settings, so that no later default reaches what they leave out."""
    return resolve(stored, *changes, edition=edition_of_run(stored))


def laid_over(layers: Sequence[Mapping[str, Any]]) -> Layer:
    """Ranges add up from the task's own, layer by layer, until one has `train.randomize = {}`.

    A setting that the task draws by default is held fixed from the layer that names it.
    """
    task = get_task(read_train(*layers).env)
    drawn = own_ranges(task, None)
    result: Layer = {"train": {"randomize": drawn, "latency": plain(task.latency)}}
    for layer in layers:
        fixed = drawn.keys() - own_ranges(task, layer).keys()
        ranges = flattened(result["train"]["randomize"])
        result["train"]["randomize"] = {key: ends for key, ends in ranges if key not in fixed}
        result = merged(result, layer)
        if isinstance(train := layer.get("train"), Mapping) and train.get("randomize") == {}:
            result["train"] = {**result["train"], "randomize": {}}
    return result


def _for_any_controls(table: Layer) -> Layer:
    return {key: value for key, value in table.items() if key not in _BY_ELEMENT}


def _by_head_start(task: Task, train: Train, given: Layer) -> Layer:
    """A run's own settings state its network, so it needs the policy only when it begins."""
    if train.init_from is None or train.algo != "ppo":
        return {}
    warmup = {"ppo": {"critic_warmup": min(CRITIC_WARMUP, train.steps // 5)}}
    layer = merged(HEAD_START, warmup, HEAD_START_IN_A_RACE if task.rewards == RACE.rewards else {})
    if isinstance(stated := given.get("ppo"), Mapping) and {"net_arch", "activation"} <= {*stated}:
        return layer
    return merged(layer, {"ppo": read_head_start(train.init_from).network()})


def _is_first_run(train: Train) -> bool:
    chosen = {"env", "algo", "controls", "observation", "action_repeat", "levels", "randomize"}
    chosen.add("init_from")
    return train.model_dump(include=chosen) == Train().model_dump(include=chosen)


def _is_even_handed(task: Task, train: Train) -> bool:
    """Whether left and right are known to be alike. A few courses may favour one side."""
    try:
        task.mirror_map()
    except InputError:
        return False
    if train.observation == "pixels":
        return False
    return train.levels is None and any(task.courses is ours.courses for ours in BUILT_IN.values())


class _Choices(Document):
    train: Train


def read_train(*layers: Mapping[str, Any]) -> Train:
    """The table `train` of the layers."""
    return _Choices(train=merged(*layers).get("train", {})).train


def env_tables(layer: Mapping[str, Any]) -> Layer:
    """The env's own settings in a settings file."""
    return {key: table for key, table in layer.items() if key not in _TRAINING_TABLES}


def read_layer(path: Path) -> Layer:
    """A settings file, which may hold training tables beside the env's, in metres."""
    layer = read_toml(path)
    try:
        as_config(env_tables(layer))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return in_metres(layer)


def assignment(text: str) -> Layer:
    """The layer for `table.key=value`. The value is TOML, or else plain text."""
    key, equals, written = (part.strip() for part in text.partition("="))
    if not equals or not is_setting(key):
        raise InputError(f"{text!r:.60} is not of the form table.key=value, as in ppo.gamma=0.98")
    value: Any
    try:
        value = tomllib.loads(f"value = {written}")["value"]
    except ValueError:
        value = written
    return layer_of(key, value)


def is_setting(key: str) -> bool:
    """Whether it has the form `table.key`, or names one range of `train.randomize`."""
    return key.removeprefix(_RANGES).count(".") == 1


def layer_of(key: str, value: Any) -> Layer:
    if key.startswith(_RANGES):
        return {"train": {"randomize": {key.removeprefix(_RANGES): value}}}
    table, name = key.split(".")
    return {table: {name: value}}


def _entries(layer: Layer) -> Iterator[tuple[str, Any]]:
    for table, values in layer.items():
        if isinstance(values, Mapping):
            yield from ((f"{table}.{key}", value) for key, value in values.items())
