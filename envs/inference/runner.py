"""Saved policies, run by onnxruntime: no torch, and nothing is unpickled."""

import json
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from railgrind.common.errors import InputError
from railgrind.common.files.outputs import note_input
from railgrind.common.files.text import PathLike, check_format
from railgrind.envs.inference.onnx_files import open_session, with_external_data
from railgrind.envs.registry import BUILT_IN, find_id, short_name
from railgrind.envs.sensors.sensing import PICTURE

POLICY_FORMAT = 1
RECURRENT_POLICY_FORMAT = 2  # it adds the input `state` and the output `next_state`
RUN_MANIFEST, RUN_POLICY = "run.toml", "policy.onnx"  # in a run folder

_SHIPPED = Path(__file__).parents[2] / "agents" / "policies"

Array = NDArray[Any]
_Read = TypeVar("_Read")


class Runner:
    """An ONNX policy, and what its metadata says of how it sees and acts."""

    def __init__(self, model: bytes) -> None:
        self.model, self._session = model, open_session(model)
        facts: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.facts = facts
        version = _fact(facts, "format", int)
        check_format(version, RECURRENT_POLICY_FORMAT)
        self.settings: dict[str, Any] = _fact({"settings": ""} | facts, "settings", tomllib.loads)
        self.env_id: str = _fact(facts, "env_id", str)
        self.controls: str = _fact(facts, "controls", str)
        self.action_repeat: int = _fact(facts, "action_repeat", int)
        self.observed: tuple[str, ...] | None = None  # a user's task may have been edited since
        if "observations" in facts:
            self.observed = _fact(facts, "observations", lambda text: tuple(json.loads(text)))
        self._sources = _inputs_of(self._session, 1 + (version == RECURRENT_POLICY_FORMAT))
        rows, *shape = self._sources[0].shape
        self.shape, self._takes_batches = tuple(shape), rows != 1

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_session": None, "_sources": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._session = open_session(self.model)
        self._sources = self._session.get_inputs()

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
        is_batch = given.shape != self.shape
        if given.shape[is_batch:] != self.shape:
            raise InputError(
                f"a {self.env_id} policy takes observations of "
                f"{' by '.join(map(str, self.shape))} numbers, "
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


def policy_file(source: PathLike) -> Path:
    """That of a run folder, an .onnx file itself, or the one shipped for an env id."""
    path = Path(source)
    files = {env_id: _SHIPPED / f"{env_id.partition('/')[2]}.onnx" for env_id in BUILT_IN}
    shipped = {env_id: file for env_id, file in files.items() if file.exists()}
    is_run = os.path.isfile(path / RUN_MANIFEST)  # noqa: PTH113 (it takes any name calmly)
    if (env_id := find_id(path.as_posix())) in shipped and not is_run:
        return shipped[env_id]
    if os.path.isfile(path):  # noqa: PTH113
        return path
    if not os.path.isdir(path):  # noqa: PTH112
        raise InputError(
            f"{source}: no such run folder or .onnx file, and not a task with a shipped policy "
            f"({', '.join(map(short_name, shipped))})"
        )
    if is_run and not (path / RUN_POLICY).exists():
        raise InputError(f"{path}: the run has no policy yet; `railgrind train --resume` goes on")
    return path / RUN_POLICY


def read_model(path: Path, reader: Callable[[bytes], _Read]) -> _Read:
    """What `reader` makes of the file. A fault names it."""
    note_input(path)
    try:
        return reader(with_external_data(path.read_bytes(), path.resolve().parent))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
