import pytest

from onlooker.core.rig import Rig
from onlooker.perception.store import open_episodes
from onlooker.policies.manipulation.building import build_policy
from onlooker.workflows.reward import load_reward


@pytest.fixture(scope="session")
def learned(drawer_run):
    return load_reward(drawer_run)


@pytest.fixture(scope="session")
def graphs(drawer_run):
    return [episode.graph() for episode in open_episodes(drawer_run / "demos")]


@pytest.fixture(scope="session")
def new_policy(drawer_run, graphs):
    def build():
        learned = load_reward(drawer_run)
        demos = [pair for pair in zip(graphs, learned.segments, strict=True) if pair[1]]
        return build_policy(learned.reward, demos, Rig(), seed=0)

    return build
