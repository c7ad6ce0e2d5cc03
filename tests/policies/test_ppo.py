import numpy as np
import pytest
import torch

from onlooker.policies.networks import ActorCritic, Normalizer
from onlooker.policies.ppo import Observation, Outcome, Ppo, PpoSettings, generalized_advantages

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


class Mirror:
    """Head 0 is paid for echoing its input and head 1 for negating it. A third of steps is junk."""

    def __init__(self, generator):
        self.generator, device = generator, generator.device
        self.head = torch.arange(96, device=device) % 2
        self.counts = torch.arange(96, device=device) % 3 > 0
        self.shown = torch.zeros(96, 1, device=device)

    def observe(self):
        return Observation(5 + self.shown, self.head)

    def step(self, action):
        reward = -(action[:, 0] - (1 - 2 * self.head) * self.shown[:, 0]).abs()
        self.shown.uniform_(-1, 1, generator=self.generator)
        ended = torch.ones_like(self.counts)
        return Outcome(torch.where(self.counts, reward, torch.nan), self.counts, ended, ~ended)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_each_head_learns_its_own_task_and_ignores_steps_that_do_not_count(device):
    torch.manual_seed(0)
    generator = torch.Generator(device).manual_seed(0)
    model = ActorCritic(2, 1, 1, hidden=(32, 32)).to(device)
    ppo = Ppo(model, Mirror(generator), PpoSettings(minibatch=128, discount=0.0), generator)
    for _ in range(30):
        ppo.iterate()
    shown = torch.linspace(-0.8, 0.8, 9, device=device)[:, None]
    for head, sign in enumerate([1, -1]):
        action = model(5 + shown, torch.full((9,), head, device=device))
        assert (action - sign * shown).abs().max() < 0.15


def test_advantages_equal_the_weighted_sum_of_n_step_returns():
    random = np.random.default_rng(0)
    steps, discount, weight = 12, 0.9, 0.8
    reward, values = random.normal(size=steps), random.normal(size=steps + 1)
    terminated, truncated = np.arange(steps) == 3, np.arange(steps) == 7

    def n_step(first, last):
        after = 0 if terminated[last] else values[last if truncated[last] else last + 1]
        rewards = [*reward[first : last + 1], after]
        return np.polyval(rewards[::-1], discount) - values[first]

    expected = []
    for first in range(steps):
        end = next(last for last in (3, 7, 11) if last >= first)
        shorter = sum(weight ** (last - first) * n_step(first, last) for last in range(first, end))
        expected.append((1 - weight) * shorter + weight ** (end - first) * n_step(first, end))

    columns = [
        torch.tensor(a)[:, None] for a in (reward, np.ones(steps, bool), terminated, truncated)
    ]
    found = generalized_advantages(
        Outcome(*columns), torch.tensor(values)[:, None], discount, weight
    )
    assert found[:, 0].numpy() == pytest.approx(expected)


def test_the_normalizer_keeps_each_heads_own_statistics():
    samples = 3 * torch.randn(300, 4, generator=torch.Generator().manual_seed(0)) + 5
    belongs = torch.stack([torch.arange(300) % 3 == 0, torch.arange(300) >= 250])
    normalizer = Normalizer(2, 4)
    for part in torch.arange(300).split(70):
        normalizer.update(samples[part], belongs[:, part])
    for head in range(2):
        own = samples[belongs[head]].numpy()
        assert normalizer.mean[head, 0].numpy() == pytest.approx(own.mean(0), rel=1e-4)
        assert normalizer.variance[head, 0].numpy() == pytest.approx(own.var(0), rel=1e-3)
