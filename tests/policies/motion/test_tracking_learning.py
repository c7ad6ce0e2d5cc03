import math
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

from onlooker.core.progress import silent
from onlooker.envs.humanoid import G1Worlds
from onlooker.policies.fusing import can_fuse
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.policies.motion.tracking.baseline import tracking_ppo
from onlooker.policies.motion.tracking.imagination import Imagination, ImaginationSettings
from onlooker.policies.motion.tracking.practice import TrackingPractice
from onlooker.policies.networks import seeded
from onlooker.policies.training import CHECKPOINT_FILE, Schedule, Trainer

QUICK = ImaginationSettings(rounds=3, warm_up_rounds=2, horizon=4, memory_steps=40)


@pytest.fixture(scope="module")
def standing():
    return [
        motion for motion in synthesise(14, seed=0) if motion.name.startswith(("stand", "wave"))
    ]


def new_learner(motions, worlds, settings, seed=0):
    with seeded(0):
        practice = TrackingPractice(motions, [1] * len(motions), G1Worlds(worlds, seed=seed))
        return practice, Imagination(practice, settings)


def test_the_model_learns_the_dynamics_and_the_policy_learns_from_the_model(standing):
    def reward_in_physics(model):
        practice, _ = new_learner(standing, 48, QUICK, seed=5)
        with torch.no_grad():
            return (
                sum(practice.step(model(*practice.observe())).reward.mean() for _ in range(30)) / 30
            )

    settings = replace(ImaginationSettings(), horizon=16, warm_up_rounds=80, averaging=0.9)
    practice, learner = new_learner(standing, 48, settings)
    untrained = reward_in_physics(practice.model)
    learner.iterate()
    first_error = learner.model_error
    for _ in range(21):
        learner.iterate()
    assert learner.model_error < 0.6 * first_error
    assert reward_in_physics(practice.model) > untrained + 0.03


@pytest.mark.parametrize("world_model", [True, False])
def test_a_resumed_run_equals_an_unbroken_one(standing, tmp_path, world_model):
    def train(name, stop_at, seed=0):
        def stop(*_):
            if len(trainer.record.history) == stop_at:
                raise KeyboardInterrupt

        (tmp_path / name).mkdir(exist_ok=True)
        practice, learner = new_learner(standing, 16, QUICK, seed)
        schedule = Schedule(2.0, 300, 2, 4)
        trainer = Trainer(
            practice, tmp_path / name, schedule, learner if world_model else tracking_ppo(practice)
        )
        trainer.train(math.inf, stop if stop_at else silent)
        return load_file(tmp_path / name / CHECKPOINT_FILE)

    with pytest.raises(KeyboardInterrupt):
        train("broken", stop_at=2)
    torch.testing.assert_close(train("broken", None, 5), train("straight", None), rtol=0, atol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("make", [tracking_ppo, lambda practice: Imagination(practice, QUICK)])
def test_both_learners_run_on_a_gpu(standing, make):
    practice = TrackingPractice(standing, [1] * len(standing), G1Worlds(64, device="cuda"))
    before, learner = [weights.clone() for weights in practice.actor.parameters()], make(practice)
    assert all(learner.iterate().isfinite().all() for _ in range(4))
    assert not any(map(torch.equal, before[:2], practice.actor.parameters()))


def test_a_compiler_that_does_not_work_is_done_without(caplog):
    with torch._inductor.config.patch({"cpp.cxx": ("false",), "force_disable_caches": True}):
        assert not can_fuse()
    assert "slower" in caplog.text


def test_a_world_that_blows_up_poisons_nothing(standing):
    practice, learner = new_learner(standing, 16, QUICK)
    learner.iterate()
    practice.worlds.physics.qvel[3] = 1e9
    for _ in range(3):
        learner.iterate()
    assert all(weights.isfinite().all() for weights in learner.world_model.parameters())
    assert all(weights.isfinite().all() for weights in practice.model.parameters())
    assert practice.observe().features.isfinite().all()
