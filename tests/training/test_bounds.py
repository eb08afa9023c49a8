import torch

from railgrind.agents.training.bounds import add_bounds_loss


def test_the_gradient_is_that_of_the_stated_loss():
    torch.manual_seed(0)
    head, inputs = torch.nn.Linear(4, 3), 2 * torch.randn(32, 4)
    means = head(inputs)
    stated = means.sum() + 0.3 * (means.abs() - 0.5).relu().square().sum(1).mean()
    (expected,) = torch.autograd.grad(stated, head.weight)
    add_bounds_loss(head, 0.3)
    torch.testing.assert_close(torch.autograd.grad(head(inputs).sum(), head.weight)[0], expected)
