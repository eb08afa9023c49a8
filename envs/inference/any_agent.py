"""One way to call any agent: a function of a batch of observations, or one with SB3's `predict`."""

from collections.abc import Callable
from typing import Any, Protocol

from railgrind.common.errors import InputError


class Predictor(Protocol):
    def predict(self, observation: Any, state: Any, episode_start: Any, deterministic: bool) -> Any:
        """The actions and the next state, as in Stable-Baselines3."""


Agent = Predictor | Callable[[Any], Any]
Predict = Callable[[Any, Any, Any], tuple[Any, Any]]


def predictor(agent: Agent, shape: tuple[int, ...] | None) -> Predict:
    """From observations of that `shape`, a state and who is starting, to actions and a state."""
    if not hasattr(agent, "predict") and not callable(agent):
        raise InputError(
            f"an agent is a function of a batch of observations, or has predict; not {agent!r:.60}"
        )
    takes = getattr(getattr(agent, "observation_space", None), "shape", shape)
    # SB3 puts a picture's colours first.
    if shape and takes not in (shape, (shape[-1], *shape[:-1])):
        raise InputError(
            f"the agent takes observations of shape {takes}, and the env's are {shape}; if it was "
            "trained behind a wrapper, give evaluate that in wrappers, or give a function that "
            "does its work"
        )
    # A model that was trained behind VecNormalize would make nothing of raw observations.
    normaliser = getattr(agent, "get_vec_normalize_env", lambda: None)()

    def predict(observations: Any, state: Any, starts: Any) -> tuple[Any, Any]:
        seen = observations if normaliser is None else normaliser.normalize_obs(observations)
        if not hasattr(agent, "predict"):
            return agent(seen), None
        actions, state = agent.predict(seen, state=state, episode_start=starts, deterministic=True)
        return actions, state

    return predict
