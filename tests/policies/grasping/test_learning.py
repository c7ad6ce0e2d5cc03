import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import silent
from onlooker.core.rig import mug_rig
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.worlds import MugWorlds
from onlooker.envs.rotations import downward_quat
from onlooker.perception.mug.view import View
from onlooker.policies.grasping.control import Belief, Control, Frames, Memory
from onlooker.policies.grasping.distilling import distil_reader
from onlooker.policies.grasping.practice import GraspPractice
from onlooker.policies.grasping.reward import grasp_reward
from onlooker.policies.grasping.sightings import sight_mugs
from onlooker.policies.networks import seeded
from onlooker.policies.training import CHECKPOINT_FILE, Schedule, Trainer

RIG, MUGS = mug_rig(), generate_mugs(50, seed=1)


def new_practice(worlds, seed=0):
    with seeded(0):
        return GraspPractice(Control(RIG, Frames()), MugWorlds(MUGS, worlds, seed=seed))


def test_the_teacher_learns_to_reach_the_handle(tmp_path):
    def distance_left(model):
        practice = new_practice(32, seed=9)
        practice.worlds.steps.zero_()
        for _ in range(35):
            practice.step(model(*practice.observe()).detach())
        return (
            (practice.worlds.mug().grip - practice.worlds.scene.arm.position).norm(dim=-1).median()
        )

    practice = new_practice(128)
    assert distance_left(practice.model) > 0.2
    trainer = Trainer(practice, tmp_path, Schedule(2.0, 300, 10, 80))

    def stop_once_learned(*_):
        if (
            len(trainer.record.history) in range(30, 80, 10)
            and distance_left(practice.model) < 0.04
        ):
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        trainer.train(math.inf, stop_once_learned)
    assert distance_left(practice.model) < 0.04


def test_the_reader_learns_the_grips_of_unseen_mugs(tmp_path):
    path = tmp_path / "reader.safetensors"
    reader = distil_reader(path, RIG, Frames(), 0, "cpu", math.inf, silent, effort=0.06)
    views, inverted, targets = map(torch.from_numpy, sight_mugs(20, 99, RIG, View(), turned=True))
    read = reader(views.float(), inverted)
    error, of_the_mean = (
        (guess - targets)[:, :3].norm(dim=-1).mean() for guess in (read, reader.typical)
    )
    assert error < 0.008 and error < of_the_mean / 2
    kept = distil_reader(path, RIG, Frames(), 1, "cpu", 0, silent)
    assert torch.equal(kept(views.float(), inverted), read)


def test_a_camera_that_misses_the_table_is_refused(tmp_path):
    rig = replace(RIG, camera=replace(RIG.camera, position=(0.75, 1.2, 0.8)))
    with pytest.raises(OnlookerError, match="camera finds only"):
        distil_reader(tmp_path / "r", rig, Frames(), 0, "cpu", math.inf, silent, effort=0.01)


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    def train(name, stop_at, seed=0):
        def stop(*_):
            if len(trainer.record.history) == stop_at:
                raise KeyboardInterrupt

        (tmp_path / name).mkdir(exist_ok=True)
        practice = new_practice(32, seed)
        practice.worlds.spread += 0.2 * (seed == 0)
        trainer = Trainer(practice, tmp_path / name, Schedule(2.0, 300, 2, 4))
        trainer.train(math.inf, stop)
        return load_file(tmp_path / name / CHECKPOINT_FILE)

    with pytest.raises(KeyboardInterrupt):
        train("broken", stop_at=2)
    torch.testing.assert_close(train("broken", None, 5), train("straight", None), rtol=0, atol=0)


def test_the_curriculum_widens_only_with_success():
    practice = new_practice(64)
    narrow = practice.worlds.mug().yaw.std()
    for succeeded, expected in ((0, practice.difficulty), (9, 1)):
        for _ in range(20):
            practice._tally[0], practice._tally[1] = succeeded, 10
            practice.review()
        assert practice.difficulty == expected
    practice.worlds.reset()
    assert practice.worlds.mug().yaw.std() > 2 * narrow


def test_each_step_towards_a_lift_pays_more_and_closing_on_air_less():
    mug = MugWorlds(MUGS, 16).mug()
    mug, zero = mug._replace(lean=0 * mug.lean), torch.zeros(16)
    belief = Belief(mug.origin, mug.yaw, zero, mug.height, mug.grip, mug.yaw, zero).pack()

    def pay(above, opening, grasping, lift=0.0, pinched=False, twist=0.0):
        up = torch.tensor([0, 0, 1.0])
        memory = replace(
            Memory.unpack(torch.zeros(16, Memory.width())),
            belief=belief,
            hand_position=mug.grip + (above + lift) * up,
            hand_quat=downward_quat(mug.yaw + twist),
            opening=zero + opening,
            grasping=zero + grasping,
        )
        lifted = mug._replace(grip=mug.grip + lift * up, rise=zero + lift)
        return grasp_reward(memory, memory, lifted, zero + pinched > 0, zero + lift)

    ladder = [
        pay(0.06, 0.0, 1),
        pay(0.06, 0.08, 0),
        pay(0, 0.08, 0),
        pay(0, 0.04, 1),
        pay(0, 0.012, 1, pinched=True),
        pay(0, 0.012, 1, lift=0.05, pinched=True),
        pay(0, 0.012, 1, lift=0.14, pinched=True),
    ]
    assert (torch.stack(ladder).diff(dim=0) > 0.01).all()
    assert (pay(0, 0.08, 0, twist=1.0) < ladder[2] - 0.05).all()
    assert pay(0, 0.08, 0, twist=np.pi).numpy() == pytest.approx(ladder[2].numpy(), abs=1e-4)


def test_a_world_that_blows_up_is_left_out_and_restarted():
    practice = new_practice(16)
    practice.worlds.physics.qpos[5] = torch.nan
    assert (~practice.step(torch.zeros(16, 7)).counts).nonzero().flatten().tolist() == [5]
    assert practice.observe().features.isfinite().all()


def test_a_reader_that_was_cut_short_is_made_again_only_with_more_time(tmp_path):
    def weights(seed, seconds):
        reader = distil_reader(tmp_path / "r", RIG, Frames(), seed, "cpu", seconds, silent, 0.01)
        return reader.head[0].weight

    cut_short = weights(0, 0.02)
    assert torch.equal(weights(1, 0.01), cut_short)
    assert not torch.equal(weights(1, 0.1), cut_short)
