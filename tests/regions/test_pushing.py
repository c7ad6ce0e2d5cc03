import numpy as np
import pytest
import torch

from onlooker.envs.regions.camera import RIG
from onlooker.envs.regions.demonstrator import Demonstrator
from onlooker.envs.regions.simulation import RegionsSimulation
from onlooker.graph_reward.learning import learn_reward
from onlooker.graph_reward.look_alikes import in_order_of_moving
from onlooker.graph_reward.training import Recipe
from onlooker.perception.store import open_episodes
from onlooker.perception.video import read_video
from onlooker.policies.manipulation.ledger import DONE
from onlooker.policies.manipulation.practice import Practice
from onlooker.policies.ppo import Ppo, PpoSettings
from onlooker.policies.pushing.policy import build_pusher
from onlooker.policies.pushing.policy_file import export_pusher
from onlooker.policies.pushing.shaping import PushingPay
from onlooker.workflows.evaluate import evaluate
from onlooker.workflows.play import play
from onlooker.workflows.venues.regions import RegionsVenue
from onlooker.workflows.venues.venue import Filming

STAR, SQUARE, BLUE = 0, 1, 2


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A briefly trained reward, and its demonstrations."""
    folder = tmp_path_factory.mktemp("regions") / "demos"
    RegionsVenue(None).record(folder, 6, 0, Filming(videos=1))
    graphs = [episode.graph() for episode in open_episodes(folder)]
    learned = learn_reward(graphs, _recipe=Recipe(steps=60))
    pairs = zip(graphs, learned.segments, strict=True)
    groups = learned.reward.look_alikes
    return learned.reward, [(in_order_of_moving(g, groups), cuts) for g, cuts in pairs if cuts]


def step(policy, arena, state):
    graph = arena.graph().select([*policy.reward.track_ids, "hand"])
    with torch.no_grad():
        action, state, *_ = policy(graph.center, graph.size, graph.quat_wxyz, graph.state, state)
    arena.step(action)
    return state


def watched(policy, *moves):
    """The memory of an untrained policy, which stands still, after each block is put somewhere."""
    arena, state = RegionsSimulation(1), torch.zeros(1, policy.width)
    for block, x, y in moves:
        arena.physics.qpos[0, 5 + 3 * block : 7 + 3 * block] = torch.tensor([x, y])
        for _ in range(12):
            state = step(policy, arena, state)
        yield policy.recall(state)


def test_demonstrations_in_either_order_give_two_goals_within_the_region(taught):
    reward, demos = taught
    assert {bool(graph.center[0, 0, 0] > 0) for graph, _ in demos} == {True, False}
    assert [stage.anchor for stage in reward.stages] == ["region", "region"]
    for goal in (model.goal for model in reward.models):
        assert (np.abs(goal.center) + goal.half_width < (0.3, 0.35, 1)).all()


@pytest.mark.parametrize("order", [(STAR, SQUARE), (SQUARE, STAR)])
def test_either_block_may_go_first_and_undone_work_is_taken_up_again(taught, order):
    first, second = order
    moves = [(first, 0.3, 0.48), (second, 0.5, 0.22), (first, -0.2, 0.75)]
    policy = build_pusher(*taught, RIG, seed=0)
    policy.step_limit.fill_(6)
    memories = list(watched(policy, *moves))
    assert [memory.stage.item() for memory in memories] == [1, 2, 1]
    assert [(memory.record == DONE).sum() for memory in memories] == [1, 2, 1]


def test_a_block_that_demonstrations_leave_out_costs_and_blocks_the_goal(taught):
    policy = build_pusher(*taught, RIG, seed=0)
    pay = PushingPay(policy, taught[1])
    clean, spoilt, waiting = watched(
        policy, (BLUE, 0, -0.3), (BLUE, 0.55, 0.1), (SQUARE, 0.3, 0.48)
    )
    paid = [pay(memory, memory, policy.targets(memory)) for memory in (clean, spoilt)]
    assert paid[1] < paid[0] - 0.2
    assert waiting.stage == 0


def test_practice_teaches_the_robot_to_reach_a_block(taught):
    policy, arenas = build_pusher(*taught, RIG, seed=0), RegionsSimulation(128)
    practice = Practice(policy, arenas, PushingPay(policy, taught[1]))
    learner = Ppo(policy.model, practice, PpoSettings(minibatch=192), arenas.generator)
    for _ in range(16):
        learner.iterate()
        practice.review()
    arena, state, gaps = RegionsSimulation(2), torch.zeros(2, policy.width), []
    for _ in range(20):
        state = step(policy, arena, state)
        gaps.append((arena.grip - arena.blocks[:, SQUARE, :2]).norm(dim=1).max())
    assert min(gaps) < 0.4 * gaps[0]


class Replaying(torch.nn.Module):
    """A policy without stages, which plays a list of actions back."""

    def __init__(self, actions):
        super().__init__()
        self.register_buffer("actions", torch.stack(actions)[:, 0])

    def forward(self, center, size, quat_wxyz, node_state, state_in):
        return self.actions[state_in[:, 0].long()], state_in + 1


def test_any_policy_file_is_scored_at_its_last_step_in_the_variant_asked_for(tmp_path):
    arena, actions = RegionsSimulation(1), []
    demonstrator = Demonstrator(arena)
    for _ in range(arena.step_limit):
        actions.append(demonstrator.action())
        arena.step(actions[-1])
    path, notes = tmp_path / "policy.onnx", {"task": "match-regions", "variant": "layout"}
    export_pusher(Replaying(actions), path, ["region"], (), 1, notes)

    found = evaluate(path, episodes=2, variant="demo")
    assert found.mean_score == found.success_rate == arena.score() == 1
    assert evaluate(path, episodes=4).mean_score < 0.5
    assert play(path, video=tmp_path / "film.mp4").episodes == 1
    assert len(list(read_video(tmp_path / "film.mp4"))) > arena.step_limit
