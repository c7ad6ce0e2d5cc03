import importlib.util

import pytest
import torch

from onlooker.core.rig import mug_rig
from onlooker.envs.humanoid import G1Worlds
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.worlds import MugWorlds
from onlooker.envs.physics.replay import Replay
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.policies.grasping.control import Control, Frames
from onlooker.policies.grasping.practice import GraspPractice
from onlooker.policies.manipulation.practice import Practice
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.policies.motion.tracking.imagination import Imagination, ImaginationSettings
from onlooker.policies.motion.tracking.practice import TrackingPractice
from onlooker.policies.networks import seeded
from onlooker.policies.ppo import Ppo, PpoSettings
from onlooker.policies.soap import Soap
from tests.policies.pretend_gpu import record_graphs, transfers

needs_warp = pytest.mark.skipif(
    importlib.util.find_spec("mujoco_warp") is None, reason="needs the gpu extra"
)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(params=["drawer", "mug", "track"])
def new_training(request):
    def build(device):
        with seeded(0):
            if request.param == "track":
                worlds = G1Worlds(8, device=device)
                lesson = TrackingPractice(synthesise(2, seed=0), [1, 1], worlds)
                settings = ImaginationSettings(2, 2, 12, warm_up_rounds=1, window=2, horizon=3)
                return lesson, Imagination(lesson, settings)
            if request.param == "mug":
                worlds = MugWorlds(generate_mugs(4, seed=1), 8, device=device)
                lesson = GraspPractice(Control(mug_rig(), Frames()), worlds)
            else:
                policy = request.getfixturevalue("new_policy")()
                lesson = Practice(policy, Simulation(make_task("drawer"), 8, device=device))
                while not lesson.acting().all():
                    lesson.step(torch.zeros(8, 5, device=device))
        settings = PpoSettings(rollout_steps=2, updates=2, minibatch=8)
        return lesson, Ppo(lesson.model, lesson, settings, lesson.worlds.generator)

    return build


def warm_up(lesson, learner):
    for rate_scale in (1.0, 0.9, 0.8):
        learner.iterate(rate_scale)
        lesson.review()


def state_of(lesson, learner):
    return [lesson.model.state_dict(), lesson.state_dict(), learner.optimizer_state()]


def test_training_replays_as_graphs_with_no_transfer_and_the_same_result(new_training, monkeypatch):
    monkeypatch.setattr("onlooker.policies.soap._REFRESH_EVERY", 3)
    plain = new_training("cpu")
    warm_up(*plain)
    before = [weights.clone() for weights in plain[0].model.actor.parameters()]
    expected = plain[1].iterate(0.3)
    assert not any(map(torch.equal, before, plain[0].model.actor.parameters()))

    graphs = record_graphs(monkeypatch)
    lesson, learner = new_training("cpu")
    warm_up(lesson, learner)
    recorded = len(graphs)
    with transfers() as found:
        reward = learner.iterate(0.3)
    assert found == [] and len(graphs) == recorded > 2
    torch.testing.assert_close(reward, expected, rtol=0, atol=0, equal_nan=True)
    torch.testing.assert_close(state_of(lesson, learner), state_of(*plain), rtol=0, atol=0)


@needs_warp
@needs_gpu
def test_training_on_a_gpu_never_waits_for_it(new_training):
    lesson, learner = new_training("cuda")
    warm_up(lesson, learner)
    before = [weights.clone() for weights in lesson.model.actor.parameters()]
    torch.cuda.set_sync_debug_mode("error")
    try:
        learner.iterate(0.3)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not any(map(torch.equal, before, lesson.model.actor.parameters()))
    assert all(weights.isfinite().all() for weights in lesson.model.parameters())


def test_a_recorded_update_survives_a_gradient_that_is_not_finite(monkeypatch):
    graphs, weights = record_graphs(monkeypatch), torch.ones(3, 2, requires_grad=True)
    soap = Soap([weights])
    soap.rate = 0.1

    def update(scale):
        soap.minimise(scale * weights.square().sum())
        return []

    replay = Replay(update, torch.Generator())
    for scale in (1, 1, 1, torch.nan, torch.inf):
        replay(torch.tensor(float(scale)))
    assert graphs and soap.steps == 5 and (weights < 1).all()
    assert all(part.isfinite().all() for part in soap.state.values())


@pytest.mark.parametrize(
    "transfer",
    [
        lambda values: values[0].item(),
        lambda values: 1 if values.any() else 0,
        lambda values: values.tolist(),
        lambda values: values.cpu(),
        lambda values: values.numpy(),
        lambda values: values.nonzero(),
        lambda values: values.unique(),
        lambda values: values[values > 1],
        lambda values: values[[0, 2]],
        lambda values: values.__setitem__(values.argsort(), 1),
        lambda values: values + values.new_tensor([1, 2, 3]),
        lambda values: values + torch.arange(3),
        lambda values: values.repeat_interleave(values.long()),
        lambda values: torch.linalg.inv(values.diag()),
    ],
)
def test_the_count_sees_each_kind_of_transfer(transfer):
    values = torch.tensor([1.0, 2.0, 3.0])
    with transfers() as found:
        values[:1] = 4
        assert found == []
        transfer(values)
    assert found
