"""One env of a vector env, as Gymnasium's `call` and SB3's `env_method` reach it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gymnasium.error import ResetNeeded

from railgrind.envs.options.keywords import KEYWORD_NAMES

# What a member has, by the name under which the vector env has it, or can be asked for it.
_SHARED = {name: name for name in ("render_mode", "metadata", "spec", "observation_names")}
_SHARED |= {name: f"single_{name}" for name in ("observation_space", "action_space")}
_PROPERTIES = ("course", "config")
_METHODS = {"telemetry": "telemetry", "rivals": "rivals", "snapshot": "snapshot", "render": "image"}
_METHODS |= {"rivals_of": "rivals", "course_of": "course", "config_of": "config"}
_NOT_SETTABLE = {*_SHARED, *_METHODS, *KEYWORD_NAMES, "level", "np_random", "max_episode_steps"}
_NOT_SETTABLE |= {"rules", "penalty", "max_violations"}


class Member:
    """What a single env would answer. The envs are stepped and reset only together."""

    _vector: Any
    _ask: Callable[[str], Any]
    _users: dict[str, Any]

    def __init__(self, vector: Any, ask: Callable[[str], Any], users: dict[str, Any]) -> None:
        vars(self).update(_vector=vector, _ask=ask, _users=users)

    def __getattr__(self, name: str) -> Any:
        if name in _SHARED:
            return getattr(self._vector, _SHARED[name])
        if name == "render" and self._vector.render_mode == "human":
            return self._vector.render  # the window follows the first env
        if name == "set_levels":  # the envs share one curriculum
            return self._vector.set_levels
        if name in _METHODS:
            return partial(self._ask, _METHODS[name])
        if name in _PROPERTIES:
            try:
                return self._ask(name)
            except ResetNeeded:
                return getattr(self._vector, name)
        if name in self._users:
            return self._users[name]
        known = ", ".join([*_SHARED, *_PROPERTIES, *_METHODS])
        raise AttributeError(f"one env of a railgrind vector env has no {name!r}; it has {known}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _NOT_SETTABLE:
            raise AttributeError(
                f"{name} cannot be set on an env that is made; give it as a keyword, or as one of "
                "the reset options course, level and config"
            )
        self._users[name] = value

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)

    def set_wrapper_attr(self, name: str, value: Any) -> None:
        setattr(self, name, value)
