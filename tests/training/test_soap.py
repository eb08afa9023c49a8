"""SOAP, against Adam and against what follows from its definition."""

import pytest
import torch

from railgrind.agents.training.soap import Soap


def rotation(size, seed):
    numbers = torch.randn(size, size, generator=torch.Generator().manual_seed(seed))
    return torch.linalg.qr(numbers.double()).Q


def descend(optimiser_class, start, loss, steps, rate):
    weights = start.clone().requires_grad_()
    optimiser = optimiser_class([weights], lr=rate)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * (1 - step / steps)
        optimiser.zero_grad()
        loss(weights).backward()
        optimiser.step()
    return weights.detach()


def skewed_bowl(weights):
    """Its steep and its shallow directions lie across the axes, where Adam cannot scale them."""
    scales = torch.logspace(0, -1.5, 6).double()
    errors = rotation(6, 1) @ (weights - rotation(6, 3)) @ rotation(6, 2)
    return (scales[:, None] * errors * scales).square().sum()


def test_it_finds_the_bottom_of_a_skewed_bowl_where_adam_stalls():
    start = torch.zeros(6, 6, dtype=torch.float64)
    soap, adam = (
        (descend(each, start, skewed_bowl, 400, 0.05) - rotation(6, 3)).norm()
        for each in (Soap, torch.optim.Adam)
    )
    assert soap < adam / 3


def test_its_steps_turn_with_the_problem():
    left, right, start = rotation(6, 4), rotation(6, 5), rotation(6, 6)
    plain = descend(Soap, start, skewed_bowl, 30, 0.01)
    turned = descend(
        Soap, left @ start @ right, lambda w: skewed_bowl(left.T @ w @ right.T), 30, 0.01
    )
    assert (plain - start).norm() > 0.1
    assert (left @ plain @ right).numpy() == pytest.approx(turned.numpy(), abs=1e-5)


def test_a_vector_takes_adams_steps_after_a_warm_up():
    """Under a steady gradient Adam moves by the rate, and the mean here rises to that."""
    weights = torch.zeros(3, requires_grad=True)
    optimiser = Soap([weights, torch.ones(2, requires_grad=True)], lr=0.1)
    for step in range(1, 6):
        before, weights.grad = weights.detach().clone(), torch.tensor([2.0, -30.0, 0.0])
        optimiser.step()
        size = 0.1 * (1 - 0.9**step)
        assert (weights - before).tolist() == pytest.approx([-size, size, 0], rel=1e-2)
