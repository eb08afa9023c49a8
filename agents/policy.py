"""Trained policies, run by onnxruntime: no torch, and nothing is unpickled."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from railgrind.agents.runs.folder import Run
from railgrind.agents.runs.run_config import env_tables, laid_over, read_train
from railgrind.common.errors import InputError
from railgrind.common.files.text import PathLike, check_format
from railgrind.envs.keywords import Keywords, read_keywords
from railgrind.envs.registry import BUILT_IN, find_id, get_task, short_name
from railgrind.envs.sensors.sensing import PICTURE

POLICY_FORMAT = 1
RECURRENT_POLICY_FORMAT = 2  # it adds the input `state` and the output `next_state`

_SHIPPED = Path(__file__).parent / "policies"

Array = NDArray[Any]


class Policy:
    """Maps one observation, or a batch of them, to the deterministic action.

    `gym.make(policy.env_id, **policy.env_keywords)` is the env that it was trained in, under
    the server's `policy.rules`.
    """

    def __init__(self, model: bytes, run: Run | None = None) -> None:
        self._session = open_session(model)
        facts = self._session.get_modelmeta().custom_metadata_map
        version = _fact(facts, "format", int)
        check_format(version, RECURRENT_POLICY_FORMAT)
        settings = _fact({"settings": ""} | facts, "settings", tomllib.loads)
        named = {"env": _fact(facts, "env_id", str), "controls": _fact(facts, "controls", str)}
        named |= {"action_repeat": _fact(facts, "action_repeat", int)}
        train = read_train(laid_over([settings, {"train": named}]))
        self.env_id: str = train.env
        self.rules: str = train.rules
        self.env_keywords = train.env_keywords(get_task(train.env).configured(env_tables(settings)))
        self._observed = read_keywords(self.env_id, **self.env_keywords).observation_names
        if "observations" in facts:  # a user's task may have been edited since
            self._observed = _fact(facts, "observations", lambda text: tuple(json.loads(text)))
        self._sources = _inputs_of(self._session, 1 + (version == RECURRENT_POLICY_FORMAT))
        rows, *shape = self._sources[0].shape
        self._shape = tuple(shape)
        self._takes_batches = rows != 1
        if run is not None and (courses := run.courses()):
            self.env_keywords["course"] = courses

    def __call__(self, observation: ArrayLike) -> Array:
        if len(self._sources) > 1:
            raise InputError("this policy is recurrent: call predict, and pass its state back in")
        return self.predict(observation)[0]

    def predict(
        self,
        observation: ArrayLike,
        state: Array | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[Array, Array | None]:
        """As Stable-Baselines3's: the action, which is always deterministic, and the next state."""
        given = np.asarray(observation, dtype=np.float32)
        is_batch = given.shape != self._shape
        if given.shape[is_batch:] != self._shape:
            raise InputError(
                f"a {self.env_id} policy takes observations of "
                f"{' by '.join(map(str, self._shape))} numbers, "
                f"not an array of shape {given.shape}"
            )
        if not np.isfinite(given).all():
            raise InputError("the observation holds NaN or infinity")
        inputs = [given if is_batch else given[None]]
        for source in self._sources[1:]:
            memory = np.zeros((len(inputs[0]), source.shape[1]), np.float32)
            if state is not None:
                starts = np.reshape(False if episode_start is None else episode_start, (-1, 1))
                np.copyto(memory, state, where=starts == 0)
            inputs.append(memory)
        actions, *others = self._run(inputs)
        return actions if is_batch else actions[0], others[0] if inputs[1:] else None

    def check(self, env: "gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]") -> None:
        """Raise a `ValueError` that says why, if the policy does not fit the env."""
        theirs: Keywords | None = getattr(env.unwrapped, "keywords", None)
        if not isinstance(theirs, Keywords):
            raise InputError(f"the policy needs a railgrind env, not {env}")
        found = {"controls": theirs.controls.name.lower(), "action_repeat": theirs.action_repeat}
        for name, value in (found | {"observation": theirs.sensor.name.lower()}).items():
            if value != (mine := self.env_keywords.get(name, "features")):
                raise InputError(f"the policy was trained with {name}={mine!r}, not {value!r}")
        if theirs.observation_names != self._observed:
            now = "that task as it is now" if theirs.env_id == self.env_id else theirs.env_id
            raise InputError(
                f"the policy was trained on {self.env_id}, not on {now}, whose observations differ"
            )
        vector = isinstance(env, gym.vector.VectorEnv)
        shape = getattr(env, "single_observation_space" if vector else "observation_space").shape
        if shape != self._shape:
            raise InputError(
                f"the policy takes observations of shape {self._shape}; the env's are {shape}"
            )

    def _run(self, inputs: list[Array]) -> list[Array]:
        if not self._takes_batches and len(inputs[0]) > 1:
            rows = [self._run([each[k : k + 1] for each in inputs]) for k in range(len(inputs[0]))]
            return [np.concatenate(outputs) for outputs in zip(*rows, strict=True)]
        feed = {source.name: each for source, each in zip(self._sources, inputs, strict=True)}
        try:
            return list(self._session.run(None, feed))
        except Exception as error:  # onnxruntime's errors have no common base of their own
            raise InputError(
                f"the policy's graph fails: {' '.join(str(error).split()):.300}"
            ) from None


def _fact(facts: dict[str, str], key: str, parse: Any) -> Any:
    try:
        return parse(facts[key])
    except (KeyError, TypeError, ValueError, RecursionError):
        fault = "cannot be read" if key in facts else "is missing"
        raise InputError(f"not a railgrind policy: its metadata key {key!r} {fault}") from None


def _inputs_of(session: Any, count: int) -> list[Any]:
    """The observation, under any name, and in a recurrent policy the state."""
    sources = session.get_inputs()
    if len(sources) != count or len(session.get_outputs()) < count:
        names = ", ".join(repr(source.name) for source in sources)
        raise InputError(
            f"its format has {count} input(s) and as many outputs; its inputs are {names}"
        )
    for source in sources:
        rows, width, *rest = (*source.shape, None, None)[: max(len(source.shape), 2)]
        fixed_batch = isinstance(rows, int) and rows != 1
        is_picture = source is sources[0] and (width, *rest) == PICTURE
        if (
            source.type != "tensor(float)"
            or (rest and not is_picture)
            or not isinstance(width, int)
            or fixed_batch
        ):
            raise InputError(
                f"its input {source.name!r} must be float32 of shape [batch, n] or [1, n], "
                f"not {source.type} of shape {source.shape}"
            )
    return list(sources)


def load_policy(source: PathLike) -> Policy:
    """The policy of a run folder or an .onnx file, or the one shipped for an env id."""
    path, run = _locate(source)
    try:
        return Policy(path.read_bytes(), run)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _locate(source: PathLike) -> tuple[Path, Run | None]:
    """The policy's file, and the run that it belongs to."""
    path = Path(source)
    run, shipped = Run(path), _shipped_policies().get(find_id(path.as_posix()) or "")
    if shipped is not None and not run.exists():
        return shipped, None
    if os.path.isfile(path):  # noqa: PTH113 (unlike Path.is_file, it takes any name calmly)
        folder = path.absolute().parent
        run = Run(folder.parent if folder.name == "checkpoints" else folder)
        return path, run if run.exists() else None
    if not os.path.isdir(path):  # noqa: PTH112
        raise InputError(
            f"{source}: no such run folder or .onnx file, and not a task with a shipped policy "
            f"({', '.join(map(short_name, _shipped_policies()))})"
        )
    run.check()
    if not run.policy.exists():
        raise InputError(f"{path}: the run has no policy yet; `railgrind train --resume` goes on")
    return run.policy, run


def _shipped_policies() -> dict[str, Path]:
    files = {env_id: _SHIPPED / f"{env_id.partition('/')[2]}.onnx" for env_id in BUILT_IN}
    return {env_id: file for env_id, file in files.items() if file.exists()}


def open_session(model: bytes) -> Any:
    # Without this, onnxruntime starts an uploader that the call below does not stop.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the networks are too small to share out
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception:  # onnxruntime's errors have no common base of their own
        raise InputError("not an ONNX model, or a damaged one") from None
