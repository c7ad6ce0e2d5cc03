import math
from contextlib import suppress
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import silent
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.policies.checkpoint import load_checkpoint, save_checkpoint
from onlooker.policies.manipulation.memory import LEARNED
from onlooker.policies.manipulation.practice import Practice
from onlooker.policies.training import CHECKPOINT_FILE, Schedule, Trainer


def new_trainer(policy, run, worlds, iterations, seed=0):
    run.mkdir(exist_ok=True)
    simulation = Simulation(make_task("drawer"), worlds, seed=seed)
    return Trainer(Practice(policy, simulation), run, Schedule(2.0, 300, 2, iterations))


def test_the_first_stage_is_learned_without_the_true_success_test(
    new_policy, tmp_path, monkeypatch
):
    task = type(make_task("drawer"))
    for forbidden in ("success", "milestones", "demonstrate"):
        monkeypatch.setattr(task, forbidden, None)
    trainer = new_trainer(new_policy(), tmp_path, worlds=128, iterations=70)

    def completion(entries):
        done = sum((entry["completion"][0] or 0) * entry["attempts"][0] for entry in entries)
        return done / sum(entry["attempts"][0] for entry in entries)

    def stop_once_learned(*_):
        if len(history := trainer.record.history) > 27 and completion(history[-15:]) > 0.6:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        trainer.train(math.inf, stop_once_learned)
    assert completion(trainer.record.history[:12]) < 0.1
    assert completion(trainer.record.history[-15:]) > 0.6


def test_a_resumed_run_equals_an_unbroken_one(new_policy, tmp_path):
    new_trainer(new_policy(), tmp_path / "straight", 32, 6).train(math.inf, silent)

    def interrupt_after_three(step, fraction, note):
        if len(first.record.history) == 3:
            raise KeyboardInterrupt

    first = new_trainer(new_policy(), tmp_path / "broken", 32, 6)
    with pytest.raises(KeyboardInterrupt):
        first.train(math.inf, interrupt_after_three)
    second = new_trainer(new_policy(), tmp_path / "broken", 32, 6, seed=99)
    assert len(second.record.history) == 3
    second.train(math.inf, silent)

    straight, resumed = (load_file(tmp_path / n / CHECKPOINT_FILE) for n in ("straight", "broken"))
    assert any(name.startswith("optimizer/") for name in straight)
    torch.testing.assert_close(resumed, straight, rtol=0, atol=0)
    log = EventAccumulator(str(tmp_path / "broken" / "tensorboard")).Reload()
    assert [event.step for event in log.Scalars("attempts/stage_1")] == [
        512 * n for n in range(1, 7)
    ]


@pytest.mark.parametrize(
    ("layout", "named"),
    [
        ([("to cube", 3), ("to drawer", 3), ("to ball", 3)], "to ball"),
        ([("to drawer", 3), ("to cube", 3)], "to cube.*to drawer"),
    ],
)
def test_a_checkpoint_for_other_observations_is_refused_by_name(tmp_path, layout, named):
    notes = {"layout": [("to cube", 3), ("to drawer", 3)]}
    save_checkpoint(tmp_path / CHECKPOINT_FILE, {"policy": {"weight": torch.ones(6)}}, notes)
    with pytest.raises(OnlookerError, match=named):
        load_checkpoint(tmp_path / CHECKPOINT_FILE, layout)


@pytest.mark.parametrize("parts", [{}, {"policy": {"log_std": torch.ones(1)}}])
def test_a_checkpoint_of_other_networks_is_refused(new_policy, tmp_path, parts):
    policy = new_policy()
    save_checkpoint(tmp_path / CHECKPOINT_FILE, parts, {"layout": policy.feature_layout})
    with pytest.raises(OnlookerError, match="does not fit this run"):
        new_trainer(policy, tmp_path, 16, 1)


def test_a_damaged_checkpoint_is_refused(tmp_path):
    (tmp_path / CHECKPOINT_FILE).write_bytes(b"half a file")
    with pytest.raises(OnlookerError, match=CHECKPOINT_FILE):
        load_checkpoint(tmp_path / CHECKPOINT_FILE, [])


def test_a_world_that_blows_up_is_left_out_and_restarted(new_policy):
    policy, simulation = new_policy(), Simulation(make_task("drawer"), 16)
    practice, still = Practice(policy, simulation), torch.zeros(16, 5)
    for _ in range(40):
        practice.step(still)
    assert (
        policy.recall(practice.state_dict()["worlds"][:, -policy.width :]).phase == LEARNED
    ).all()

    simulation.physics.qvel[3], simulation.physics.qpos[5] = 1e12, torch.nan
    outcome = practice.step(still)
    assert (~outcome.counts).nonzero().flatten().tolist() == [3, 5]
    assert practice.observe().features.isfinite().all()
    assert all(part.isfinite().all() for part in practice.state_dict().values())


@pytest.mark.parametrize(("made", "left", "scale"), [(0, 40, 1), (25, 15, 0.5), (900, 250, 0.5)])
def test_a_short_budget_still_starts_at_the_full_rate(made, left, scale):
    assert Schedule(cool_down=500).rate_scale(made, left) == scale


def test_a_slow_first_iteration_neither_ends_the_run_nor_cools_it(
    new_policy, tmp_path, monkeypatch
):
    clock, scales = [0.0], []

    def iterate(_, rate_scale):
        clock[0] += 1 if scales else 60
        scales.append(rate_scale)
        return torch.zeros(1)

    monkeypatch.setattr(
        "onlooker.policies.training.time", SimpleNamespace(monotonic=lambda: clock[0])
    )
    monkeypatch.setattr("onlooker.policies.ppo.Ppo.iterate", iterate)
    new_trainer(new_policy(), tmp_path, 16, 1000).train(100, silent)
    assert clock[0] == 100 and scales == [1] * 40 + [0.5]
