"""Which agent drives where: what `eval`, `watch`, `play` and `plot` have in common."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from railgrind.agents.policy import Policy, load_policy
from railgrind.agents.runs.hyperparameters import Layer
from railgrind.agents.runs.run_config import env_tables, read_layer
from railgrind.common.errors import InputError
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.envs.options.randomization import flattened
from railgrind.envs.registry import get_task, short_name

if TYPE_CHECKING:
    from railgrind.agents.evaluation.episodes import EpisodeSet
    from railgrind.agents.evaluation.recording import Recording

SANDBOX = "railgrind/Sandbox-v0"

RunArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="[RUN]",
        help="A run folder, an .onnx file, or an env id for its shipped policy. "
        "Default: GrindRace, or the task that suits --course: HillRace, RailGrind or Parkour. "
        "Where that cannot finish, `watch` and `play` search for a run.",
    ),
]


def agent_and_episodes(
    run: str | None,
    courses: list[Course],
    seed: int,
    config: Path | None = None,
    rules: str | None = None,
    *,
    count: int = 1,
    split: str = "test",
    **keywords: str | int | None,
) -> tuple[Policy, "EpisodeSet"]:
    """What is not given stays as it was in training."""
    from railgrind.agents.evaluation.episodes import episodes_of_run

    policy = load_policy(run or f"railgrind/{usual_task(courses, layer_in(config))}-v0")
    episodes = episodes_of_run(policy, count, seed, split)
    given = {key: value for key, value in keywords.items() if value not in (None, "")}
    if "opponent" in given and not get_task(policy.env_id).rivals:
        raise InputError(
            f"--opponent needs a RUN that was trained on a race, and this one is of "
            f"{short_name(policy.env_id)}; it can be the --opponent of Race instead"
        )
    changed = {**episodes.keywords, **given}
    changed["cheat"] = None if changed["cheat"] == "none" else changed["cheat"]
    if courses:
        changed |= {"course": courses, "levels": None, "difficulty": None}
    if config is not None:
        changed["config"] = overlaid(policy.env_id, changed["config"], config)
        changed |= _study(changed.get("randomize", {}), read_layer(config))
    return policy, replace(episodes, keywords=changed, rules=rules or episodes.rules)


def is_left_to_search(course: Course, seed: int, config: Path | None) -> bool:
    """Whether it has a goal, and the shipped policy for it does not get there."""
    from railgrind.agents.evaluation.recording import record_lap

    if course.circuit is not None or not (course.rails or course.finish):
        return False
    policy, episodes = agent_and_episodes(None, [course], seed, config)
    return record_lap(episodes, policy, seed).outcome != "finished"


def searched_lap(course: Course, seed: int, config: Path | None) -> "Recording | None":
    """The run that `check` would find, if there is one."""
    from railgrind.agents.evaluation.recording import record_run
    from railgrind.agents.search.playtest import STEPS, Playtest, play

    settings = overlaid(SANDBOX, Config(), config)
    print(
        "The shipped policy does not finish this level, so a run is searched for.", file=sys.stderr
    )
    play(found := Playtest(), course, settings, STEPS, seed)
    return record_run(course, settings, found.run.actions) if found.run else None


def usual_task(courses: list[Course], layer: Layer) -> str:
    """The name of the one that suits them all."""
    others = [course for course in courses if course.circuit is None]
    if others:
        settings = get_task("Parkour").configured(env_tables(layer) | {"reward": {}})
        return "RailGrind" if all(_is_ridden(each, settings) for each in others) else "Parkour"
    return "HillRace" if any(c.circuit and c.circuit.heights for c in courses) else "GrindRace"


def task_to_score(courses: list[Course], layer: Layer) -> str:
    """As `eval` and `train` choose: any circuit is GrindRace's."""
    return "GrindRace" if all(each.circuit for each in courses) else usual_task(courses, layer)


def _is_ridden(course: Course, config: Config) -> bool:
    from railgrind.courses.navigation.guide import keeps_to_rails

    return bool(course.rails) and (course.finish is None or keeps_to_rails(course, config))


def _study(drawn: dict[str, Any], layer: Layer) -> dict[str, Any]:
    """The keywords `randomize` and `latency`, as a settings file changes them."""
    train = layer.get("train")
    given = {
        key: train[key]
        for key in ("randomize", "latency")
        if isinstance(train, dict) and key in train
    }
    fixed = dict(flattened(env_tables(layer)))
    return {"randomize": {key: ends for key, ends in drawn.items() if key not in fixed}} | given


def overlaid(env_id: str, config: Config, file: Path | None) -> Config:
    return get_task(env_id).configured(env_tables(layer_in(file)), config)


def layer_in(file: Path | None) -> Layer:
    return {} if file is None else read_layer(file)
