import pytest

from onlooker.graph_reward.learning import learn_reward
from onlooker.graph_reward.training import Recipe
from tests.graph_reward.synthetic import chest_demo


@pytest.fixture(scope="session")
def learned():
    """The three-stage task, learned in half the usual steps."""
    return learn_reward([chest_demo(seed) for seed in range(15)], _recipe=Recipe(steps=1000))


@pytest.fixture(scope="session")
def reward(learned):
    return learned.reward
