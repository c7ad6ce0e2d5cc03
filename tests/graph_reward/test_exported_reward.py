import json
import shutil
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NodeState
from onlooker.graph_reward.export import export_reward
from onlooker.graph_reward.onnx_export import replace_weights
from onlooker.runtime.onnx_file import open_onnx
from onlooker.runtime.reward import Reward
from tests.graph_reward.synthetic import backwards, chest_demo, replay, slide_demo, with_gap


@pytest.fixture(scope="module")
def file(reward, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "reward.onnx"
    export_reward(reward, path)
    return path


@pytest.fixture(scope="module")
def exported(file):
    return Reward(file)


@pytest.mark.parametrize("frames", [slice(70, 71), slice(None)])
def test_the_file_alone_equals_torch_with_nodes_in_any_order(reward, file, exported, frames):
    demo = chest_demo(100)[frames]
    progress, at_goal = exported.per_stage(demo.select(demo.track_ids[::-1]))
    np.testing.assert_allclose(progress, reward.per_stage(demo)[0], atol=2e-5)
    np.testing.assert_array_equal(at_goal, reward.per_stage(demo)[1])
    assert exported.stages == reward.stages
    assert list(file.parent.iterdir()) == [file]


def test_replaced_weights_give_what_torch_gives(reward, file, exported, tmp_path):
    changed, path, demo = deepcopy(reward), Path(shutil.copy(file, tmp_path)), chest_demo(100)
    for weights in changed.state_dict().values():
        weights.mul_(0.9)
    replace_weights(path, changed)
    progress = Reward(path).per_stage(demo)[0]
    np.testing.assert_allclose(progress, changed.per_stage(demo)[0], atol=2e-5)
    assert np.abs(progress - exported.per_stage(demo)[0]).max() > 0.1


def test_thousands_of_scenes_are_judged_as_each_is_alone(reward, exported):
    demo = chest_demo(100)
    frames = np.random.default_rng(0).integers(len(demo), size=2500)
    for judge in (reward, exported):
        for many, few in zip(judge.per_stage(demo[frames]), judge.per_stage(demo), strict=True):
            np.testing.assert_allclose(many, few[frames], atol=2e-5)


def test_a_whole_task_is_a_success(exported):
    judgement = exported.judge(with_gap(chest_demo(100), "tray", slice(45, 55)))
    assert judgement.success
    assert judgement.stage[[10, 70, 130, -1]].tolist() == [0, 1, 2, 2]
    np.testing.assert_allclose(
        judgement.progress[[0, 50, 110, -1]], [0, 1 / 3, 2 / 3, 1], atol=0.07
    )


def test_unfinished_or_undone_tasks_are_no_success(exported):
    demo = chest_demo(100)
    assert not exported.judge(backwards(demo)).success
    assert not exported.judge(demo[:110]).success
    reopened = replay(demo, np.r_[0:155, 154:110:-1])
    assert not exported.judge(reopened).success
    only_the_last_stage = exported.judge(demo[110:])
    assert not only_the_last_stage.success
    assert only_the_last_stage.stage.max() == 0


def test_only_seeing_an_object_elsewhere_undoes_its_stage(exported):
    demo = chest_demo(100)
    center, state = demo.center.copy(), demo.state.copy()
    center[140:, demo.index("block"), 2] += 0.015
    assert not exported.judge(replace(demo, center=center)).success
    state[125:, demo.index("block")] = NodeState.INFERRED
    assert exported.judge(replace(demo, center=center, state=state)).success


def test_other_scenes_are_refused_by_name(exported):
    demo = chest_demo(100)
    with pytest.raises(OnlookerError, match="learned from 3d boxes, and these are 2d"):
        exported.judge(slide_demo(0))
    with pytest.raises(OnlookerError, match="needs 'tray', 'bystander'"):
        exported.judge(demo.select(["chest", "block"]))
    with pytest.raises(OnlookerError, match="needs 'block'"):
        exported.per_stage(with_gap(demo, "block", slice(None)))


def test_an_object_that_never_shows_fails_only_if_a_stage_needs_it(exported):
    demo = chest_demo(100)
    assert exported.judge(with_gap(demo, "bystander", slice(None))).success
    judgement = exported.judge(with_gap(demo, "chest", slice(None)))
    assert (judgement.success, judgement.reason) == (False, "it never shows 'chest'")
    assert judgement.progress.tolist() == [0] * len(demo)


def test_a_failure_comes_with_its_reason(exported):
    demo = chest_demo(100)
    assert exported.judge(demo).reason == ""
    assert exported.judge(demo[:55]).reason == "block is not moved"
    assert exported.judge(demo[:75]).reason == "block is not brought to its goal at tray"
    reopened = replay(demo, np.r_[0:155, 154:110:-1])
    assert exported.judge(reopened).reason == "tray does not stay at its goal at chest"


def test_bad_files_are_refused_with_the_cause(file, tmp_path, monkeypatch):
    def refuses(name, message, kind="reward"):
        with pytest.raises(OnlookerError, match=f"{name}.*{message}"):
            open_onnx(tmp_path / name, kind, 1)

    refuses("missing.onnx", "cannot be read")
    (tmp_path / "cut.onnx").write_bytes(file.read_bytes()[:5000])
    refuses("cut.onnx", "is damaged")
    model = onnx.load(file)
    onnx.save(model, tmp_path / "whole.onnx")
    refuses("whole.onnx", "holds a reward, not a policy", kind="policy")
    onnx.save(onnx.load(file), tmp_path / "split.onnx", save_as_external_data=True)
    monkeypatch.chdir(tmp_path)
    refuses("split.onnx", "no standalone")
    newer = json.dumps({"kind": "reward", "format_version": 2})
    onnx.helper.set_model_props(model, {"onlooker": newer})
    onnx.save(model, tmp_path / "newer.onnx")
    refuses("newer.onnx", "Upgrade Onlooker")
    onnx.helper.set_model_props(model, {})
    onnx.save(model, tmp_path / "foreign.onnx")
    refuses("foreign.onnx", "no Onlooker metadata")
