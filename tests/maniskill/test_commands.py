import json
import runpy
import shutil
import sys
from importlib import import_module
from pathlib import Path

import h5py
import numpy as np
import onnx
import pytest
import torch

import onlooker
from onlooker import OnlookerError
from onlooker.envs.maniskill import expert
from onlooker.envs.maniskill.simulation import ManiSkillSimulation
from onlooker.graph_reward import learning
from onlooker.graph_reward.training import Recipe
from onlooker.perception.store import open_episodes
from onlooker.perception.video import read_video
from onlooker.policies.maniskill import evaluate_in_maniskill
from onlooker.runtime.policy import Action

BASE = (-0.615, 0, 0)
PUSH = "maniskill:PushCube-v1"
EXAMPLES = Path(__file__).parents[2] / "examples" / "maniskill"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    runpy.run_path(str(EXAMPLES / "record_pushes.py"))["main"](folder, episodes=5)
    return folder


@pytest.fixture
def file(recorded, tmp_path):
    return Path(shutil.copytree(recorded, tmp_path / "given"), "trajectory.h5")


@pytest.fixture
def hasty(monkeypatch, lowering_policy):
    """Cuts the reward's training and the policy's export, which are slow and tested elsewhere."""

    def export_stand_in(policy, path, task, source):
        assert (policy.rig.arm.rate_hz, source["steps"]) == (20, 1024)
        model = onnx.load(lowering_policy)
        (entry,) = model.metadata_props
        entry.value = json.dumps(json.loads(entry.value) | {"task": task})
        onnx.save(model, path)

    monkeypatch.setattr(learning, "Recipe", lambda: Recipe(steps=30))
    monkeypatch.setattr("onlooker.workflows.venues.maniskill.export_policy", export_stand_in)


def test_the_example_teaches_from_the_states_in_maniskill_s_file(file, hasty, tmp_path, capsys):
    with h5py.File(file, "r+") as opened:
        opened["traj_1/success"][:] = False
        kept = [episode for episode in opened.values() if episode["success"][-1]]
        tracks = [
            np.stack([episode[f"obs/extra/{name}_pose"][:, :3] for name in ("obj", "tcp")], 1)
            for episode in kept
        ]
        for episode in opened.values():
            del episode["actions"], episode["obs"]
    run, teach = tmp_path / "run", runpy.run_path(str(EXAMPLES / "teach.py"))["main"]
    teach(demos=file.parent, out=run, steps=1024, episodes=1)
    assert "success at step 50: 0.0% of 1" in capsys.readouterr().out

    for episode, track in zip(open_episodes(run / "demos"), tracks, strict=True):
        graph = episode.graph().select(["cube", "hand"])
        np.testing.assert_allclose(graph.center[: len(track)], track - BASE, atol=1e-4)
        assert graph.times[20] == pytest.approx(1)
    stages = json.loads((run / "reward.json").read_text())["stages"]
    assert stages == [{"mover": "cube", "anchor": "goal_region"}]
    first, *_, last = (frame.image[60:].astype(int) for frame in read_video(run / "film.mp4"))
    assert (np.abs(first - last) > 50).any(-1).sum() > 500
    with pytest.raises(OnlookerError, match="no real one"):
        onlooker.deploy("panda", run, sim=True, out=tmp_path / "deployed")


class Pusher:
    """Pushes the cube into the target, and never says that it has finished."""

    stages = ()

    def initial_state(self, scenes):
        return 0

    def act(self, graph, step):
        legs = {0: (-0.25, 0, 0.08), 10: (-0.25, 0, 0.02), 15: (-0.11, 0, 0.02)}
        offset = legs[max(start for start in legs if start <= step)]
        place = (graph.center[:, 1] + offset).astype(np.float32)
        no, quat = np.zeros(len(place), bool), np.float32([[0, 1, 0, 0]] * len(place))
        return Action(place, quat, ~no, no * 0, no * 0.0, no, no), step + 1


def test_success_is_maniskill_s_at_any_step_and_is_also_given_for_the_last(monkeypatch):
    step = ManiSkillSimulation.step

    def take_the_first_cube_away_at_the_end(simulation, command):
        if simulation.steps[0] == 49:
            cube = simulation.instances[0].env.obj
            cube.set_state(cube.get_state() + torch.eye(13)[1] * 0.3)
        return step(simulation, command)

    monkeypatch.setattr(ManiSkillSimulation, "step", take_the_first_cube_away_at_the_end)
    found = evaluate_in_maniskill(Pusher(), "PushCube-v1", 2, 0)
    assert (found.success_rate, found.mean_seconds) == (1, 2.5)
    assert [milestone.rate for milestone in found.milestones] == [1, 0.5]


def test_recording_in_parts_repeats_no_episode(tmp_path, monkeypatch):
    monkeypatch.setattr(expert, "_BATCH", 1)
    for _ in range(2):
        onlooker.record(PUSH, tmp_path, episodes=1)
    first, second = open_episodes(tmp_path)
    assert first.task == second.task == PUSH
    assert np.abs(first.graph().center[0, 0] - second.graph().center[0, 0]).max() > 0.001


@pytest.mark.parametrize(
    ("env_id", "message"),
    [
        ("PushCube", "no task 'PushCube'. The nearest: PushCube-v1"),
        ("TwoRobotPickCube-v1", "panda_wristcam and panda_wristcam, .* single Panda"),
        ("PushT-v1", "is panda_stick"),
        ("MS-AntWalk-v1", "single Panda"),
        ("PickSingleYCB-v1", "download_asset PickSingleYCB-v1"),
        ("PokeCube-v1", "download_demo PokeCube-v1"),
    ],
)
def test_a_task_that_cannot_be_taught_says_why(env_id, message, tmp_path, capsys, monkeypatch):
    assets = import_module("mani_skill.utils.assets")
    monkeypatch.setattr(assets, "is_data_source_downloaded", lambda _: False)
    with pytest.raises(OnlookerError, match=message):
        onlooker.teach(f"maniskill:{env_id}", out=tmp_path, device="cpu")
    assert not capsys.readouterr().out
    assert not (tmp_path / "config.json").exists()


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mani_skill.utils.registration", None)
    with pytest.raises(OnlookerError, match=r'pip install "\.\[maniskill\]"'):
        onlooker.teach(PUSH, out=tmp_path)


@pytest.mark.parametrize(
    ("part", "replacement", "message"),
    [
        ("env_states", None, "no env_states in traj_0"),
        ("env_states/actors/cube", None, "differ in cube"),
        ("env_states/actors/cube", np.full((45, 13), np.nan), "damaged.*not finite"),
        ("env_states/actors/cube", np.zeros((5, 13)), "damaged.*differ in length"),
        ("success", [False], "no successful episode"),
    ],
)
def test_a_spoilt_file_is_refused(file, tmp_path, part, replacement, message):
    with h5py.File(file, "r+") as opened:
        for episode in opened.values():
            del episode[part]
            if replacement is not None:
                episode[part] = replacement
    with pytest.raises(OnlookerError, match=message):
        onlooker.teach(PUSH, demos=file, out=tmp_path / "run", device="cpu")


def test_a_file_needs_its_description_and_its_own_task(file, tmp_path):
    with pytest.raises(OnlookerError, match="shows PushCube-v1, not PickCube-v1"):
        onlooker.teach("maniskill:PickCube-v1", demos=file, out=tmp_path / "run", device="cpu")
    file.with_suffix(".json").unlink()
    with pytest.raises(OnlookerError, match=r"trajectory\.json does not describe"):
        onlooker.teach(PUSH, demos=file, out=tmp_path / "run", device="cpu")
