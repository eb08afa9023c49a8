"""PPO in one file, in the manner of CleanRL, on the vector env: `[STEPS [RUN]]`"""

import sys
from typing import Any

import gymnasium as gym
import torch
from torch import Tensor, nn
from torch.distributions import Normal

import railgrind

ENV_ID = "railgrind/Cornering-v0"
ENVS, HORIZON, MINIBATCH, EPOCHS = 64, 64, 512, 4
GAMMA, LAMBDA, CLIP = 0.98, 0.9, 0.2


def network(inputs: int, outputs: int) -> nn.Module:
    hidden = (nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh())
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


class ActorCritic(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.actor, self.critic = network(inputs, outputs), network(inputs, 1)
        self.log_std = nn.Parameter(torch.full((outputs,), -0.7))

    def policy(self, observations: Tensor) -> Any:
        return Normal(self.actor(observations), self.log_std.exp())

    def value(self, observations: Tensor) -> Any:
        return self.critic(observations).squeeze(-1)


@torch.no_grad()
def collect(
    agent: ActorCritic, envs: Any, now: Tensor, resetting: Tensor
) -> tuple[Any, Tensor, Tensor]:
    """A batch to learn from, and where the envs then are.

    An env resets on the step after its episode ends. That step ignores its action, so it is left
    out, and the observation before it is the episode's last, which a truncation bootstraps from.
    """
    steps = []
    for _ in range(HORIZON):
        policy = agent.policy(now)
        actions = policy.sample()
        after, rewards, terminated, truncated = map(torch.tensor, envs.step(actions.numpy())[:4])
        value, over = agent.value(now), terminated | truncated
        surprise = rewards.float() + GAMMA * agent.value(after) * ~terminated - value
        steps.append(
            (now, actions, policy.log_prob(actions).sum(-1), value, surprise, over, resetting)
        )
        now, resetting = after, over
    seen, actions, log_probs, values, advantages, over, skipped = map(
        torch.stack, zip(*steps, strict=True)
    )
    for t in reversed(range(HORIZON - 1)):
        advantages[t] += GAMMA * LAMBDA * advantages[t + 1] * ~over[t]
    batch = (seen, actions, log_probs, advantages, values + advantages)
    return [part[~skipped] for part in batch], now, resetting


def update(agent: ActorCritic, optimiser: torch.optim.Optimizer, batch: list[Tensor]) -> None:
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(batch[0])).chunk(ENVS * HORIZON // MINIBATCH):
            seen, actions, log_probs, advantages, returns = (part[rows] for part in batch)
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            ratios = (agent.policy(seen).log_prob(actions).sum(-1) - log_probs).exp()
            gains = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
            optimiser.zero_grad()
            (0.5 * (agent.value(seen) - returns).square() - gains).mean().backward()
            optimiser.step()


def main(steps: int = 1_000_000, run: int = 0) -> None:
    seed = 1_000_000 * run  # env i gets seed + i, so runs with nearby seeds would share levels
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    envs = railgrind.VectorServerValidation(gym.make_vec(ENV_ID, ENVS))
    now, resetting = torch.tensor(envs.reset(seed=seed)[0]), torch.zeros(ENVS, dtype=torch.bool)
    agent = ActorCritic(now.shape[1], 3)
    optimiser = torch.optim.Adam(agent.parameters(), 1e-3)
    for done in range(0, steps, ENVS * HORIZON):
        batch, now, resetting = collect(agent, envs, now, resetting)
        update(agent, optimiser, batch)
        print(f"{done:,} steps: mean value {batch[-1].mean():.2f}", end="\r", file=sys.stderr)

    def act(observations: Any) -> Any:
        return agent.actor(torch.tensor(observations)).detach().numpy()

    score = railgrind.evaluate(act, ENV_ID, episodes=20)
    print(f"{score.success_rate:.0%} finished, with a mean return of {score.mean_return:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
