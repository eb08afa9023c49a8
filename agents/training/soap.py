"""SOAP (Vyas and others, 2024): Adam, in the eigenbasis of each layer's gradients.

A step costs more than Adam's, but an agent needs fewer of them, and so fewer steps of its envs.
"""

from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM, _MEMORY = 0.9, 0.99  # the decay of the gradient's mean, and of its squares
_NEW_BASIS_EVERY = 20  # steps
_FLOOR = 1e-4  # of a layer's mean spread, so that rounding errors are not taken for gradients


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[torch.Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    state = self.state[parameter]
                    parameter.sub_(_direction(parameter.grad, state), alpha=group["lr"])


def _direction(gradient: torch.Tensor, state: dict[str, Any]) -> torch.Tensor:
    if not state:
        state.update(steps=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    if gradient.ndim != 2:
        return _adam(state["mean"], gradient, state)
    left, right = _bases(gradient, state)
    turned = _adam(left.T @ state["mean"] @ right, left.T @ gradient @ right, state)
    direction: torch.Tensor = left @ turned @ right.T
    return direction


def _bases(gradient: torch.Tensor, state: dict[str, Any]) -> Any:
    """The eigenvectors of the covariance between the gradient's rows, and between its columns."""
    if not state["steps"]:
        state["covariances"] = [gradient.new_zeros(size, size) for size in gradient.shape]
    for covariance, side in zip(state["covariances"], (gradient, gradient.T), strict=True):
        covariance.addmm_(side, side.T, beta=_MEMORY, alpha=1 - _MEMORY)
    if state["steps"] % _NEW_BASIS_EVERY == 0:
        # Single precision may not converge, and not every device has double.
        exact = (each.cpu().double() for each in state["covariances"])
        state["bases"] = [torch.linalg.eigh(each).eigenvectors.to(gradient) for each in exact]
    return state["bases"]


def _adam(mean: torch.Tensor, gradient: torch.Tensor, state: dict[str, Any]) -> torch.Tensor:
    state["steps"] += 1
    square: torch.Tensor = state["square"].lerp_(gradient * gradient, 1 - _MEMORY)
    spread = (square / (1 - _MEMORY ** state["steps"])).sqrt_()
    spread += _FLOOR * spread.mean() + 1e-12
    # After a change of basis, the squares may for a while belong to other directions.
    return torch.clamp(mean / spread, -1.0, 1.0)
