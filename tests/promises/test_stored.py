"""Stored files keep opening. Those in stored/ are never made again: see make_stored.py."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from onlooker.core import g1
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig, rig_from_dict
from onlooker.core.scene_graph import Node, SceneGraph
from onlooker.envs.rebuilt.task import SceneTask
from onlooker.perception.example_file import read_examples
from onlooker.perception.live.things import Thing, read_things
from onlooker.perception.store import open_episodes
from onlooker.policies.checkpoint import load_checkpoint
from onlooker.policies.grasping.driver import MugPolicy
from onlooker.policies.motion.clips.store import read_clips
from onlooker.policies.motion.files import load_motion
from onlooker.policies.motion.generation.generator import Generator
from onlooker.runtime.motion_file import read_motion
from onlooker.runtime.policy import Policy
from onlooker.runtime.reward import Reward
from onlooker.runtime.tracker import Tracker
from onlooker.sim2real.recording.bag import open_bag
from onlooker.sim2real.recording.tally import read_trials
from onlooker.sim2real.seeing.calibration.views import read_sitting
from onlooker.workflows.own_task.scene import read_scene
from onlooker.workflows.reward import episodes_of, load_reward
from onlooker.workflows.run_folder import open_run
from tests.promises.trainers import TRAININGS, lesson_and_trainer

STORED = Path(__file__).with_name("stored")
RED = (200, 30, 30)


def zeros_of(name):
    metadata, *layout = map(json.loads, (STORED / f"{name}-layout.jsonl").read_text().splitlines())
    return metadata, {name: np.zeros(shape, kind) for name, kind, shape in layout}


def test_demonstrations():
    (episode,) = open_episodes(STORED / "demos")
    assert (episode.source, episode.times.tolist()) == ("take.mp4", [0, 0.1, 0.2])
    frames = np.array(list(episode.frames()))
    assert frames.shape == (3, episode.camera.height, episode.camera.width, 3)
    assert frames.mean(axis=(0, 1, 2)) == pytest.approx(RED, abs=4)
    np.testing.assert_allclose(list(episode.depths()), 0.8)
    ends = episode.graph().select(["cup"]).center[[0, -1], 0, :2]
    np.testing.assert_allclose(ends, [[0.2, 0.3], [0.8, 0.6]], atol=0.02)
    (example,) = read_examples(episode.path)
    assert (example.track_id, example.box.tolist()) == ("cup", [0.1, 0.2, 0.3, 0.4])
    things = read_things(STORED / "demos/objects.toml")
    assert things == (Thing("cup", (0.08, 0.08, 0.1), (RED,), 0.5),)


def test_a_runs_settings_and_checkpoint(tmp_path):
    shutil.copy(STORED / "run/config.json", tmp_path)
    with open_run("drawer", tmp_path, True, 0, "cpu", None) as (_, config):
        assert (config.task, config.seed, config.num_envs) == ("drawer", 3, 16)
        assert rig_from_dict(config.rig).camera.width == 640
    parts, notes = load_checkpoint(STORED / "checkpoint.safetensors", [("hand", 3)])
    assert (parts["policy"]["w"].tolist(), notes["record"]) == ([0, 1, 2], {"steps": 64})


@pytest.mark.parametrize("name", TRAININGS)
def test_a_checkpoint_of_the_stored_layout_resumes(name, tmp_path):
    metadata, tensors = zeros_of(f"{name}-checkpoint")
    tensors["random/cpu"] = torch.Generator().get_state().numpy()
    save_file(tensors, tmp_path / "checkpoint.safetensors", metadata)
    lesson, trainer = lesson_and_trainer(name, tmp_path)
    assert len(trainer.record.history) == 1
    assert not any(weights.any() for weights in lesson.model.parameters())


def test_a_reward_judges_as_it_did_from_its_weights_and_its_export():
    graph = episodes_of(STORED / "run")[0].graph()
    backwards = SceneGraph(**vars(graph) | {"center": graph.center[::-1]})
    rewards = Reward(STORED / "run/reward.onnx"), load_reward(STORED / "run").reward
    for reward in rewards:
        assert (reward.judge(graph).success, reward.judge(backwards).success) == (True, False)
    np.testing.assert_allclose(*(reward.judge(graph).progress for reward in rewards), atol=1e-3)


def test_a_taught_policy_acts():
    policy = Policy(STORED / "drawer-policy.onnx")
    nodes = (*(Node(name, name) for name in policy.metadata["objects"]), Node("h", "h", "hand"))
    ones = [np.ones((1, len(nodes), *tail)) for tail in ([3], [3], [4], [], [])]
    action, _ = policy.act(SceneGraph(nodes, "3d", np.zeros(1), *ones), policy.initial_state())
    assert (action.position.shape, policy.task, len(policy.stages)) == ((1, 3), "drawer", 3)


def test_a_mug_policy_starts():
    policy = MugPolicy(STORED / "mug-policy.onnx")
    assert policy.start() is not None
    assert policy.rig.arm.rate_hz == policy.metadata["rig"]["arm"]["rate_hz"]


@pytest.mark.parametrize("read", [read_motion, load_motion])
def test_a_tracker_follows_a_motion(read):
    motion = read(STORED / "motion.npz")
    assert (motion.fps, len(motion)) == (50, 3)
    assert motion.key_pos[:, 0] == pytest.approx(motion.root_pos)
    playback = Tracker(STORED / "track-policy.onnx").start(motion)
    still = np.zeros(len(g1.JOINT_NAMES))
    assert playback.act(still, still, [1, 0, 0, 0], [0, 0, 0]).shape == still.shape


def test_a_generator_of_the_stored_layout_opens_without_pretrained_models(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    metadata, tensors = zeros_of("generator")
    entries = tensors["words/lexicon.entries"]
    entries[:] = list(b'{"kick": [7]}'.ljust(len(entries)))
    save_file(tensors, tmp_path / "generator.safetensors", metadata)
    generator = Generator.load(tmp_path / "generator.safetensors")
    assert (generator.notes["takes"], generator.words.lexicon.rows) == (5000, {"kick": 1})
    assert not any(weights.any() for weights in generator.parameters())
    (human,) = generator.tokeniser.decode([np.zeros((2, 15), int)])
    assert human.positions.shape == (8, 14, 3)


def test_a_rig():
    rig = read_rig(STORED / "rig.toml", Rig())
    assert (rig.camera.position, rig.camera.fy) == ((0.8, 0.1, 0.9), 616)
    assert (rig.arm.latency, rig.g1.variant) == (0.04, 27)


def test_a_scene():
    task = SceneTask(read_scene(STORED / "scene.xml"), ["tray", "block"], [])
    assert task.objects[1].size == pytest.approx([0.04] * 3, abs=0.002)


def test_clips():
    (clip,) = read_clips(STORED / "clips")
    assert (clip.sentence, clip.human.fps, clip.origin) == ("wave", 30, ("a", 0, 1))
    assert clip.human.positions.ravel().tolist() == list(range(84))
    assert (clip.image == RED).all()


def test_what_a_deployment_and_a_calibration_leave():
    assert read_trials(STORED / "trials.json") == [{"success": True}]
    with open_bag(STORED / "bag") as bag:
        assert [(time, bytes(raw)) for _, time, raw in bag.messages()] == [(5, b"message")]
    (view,) = read_sitting(STORED / "views.json").views
    assert view.pixels[-1].tolist() == [22, 23]
