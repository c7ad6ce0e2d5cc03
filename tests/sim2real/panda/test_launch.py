import json

import onnx
import pytest

import onlooker
from onlooker.core import panda
from onlooker.core.errors import OnlookerError
from onlooker.policies.library import find_policy
from onlooker.sim2real.launching.description import Arguments
from onlooker.sim2real.panda.launch import panda_mug, panda_task
from onlooker.sim2real.panda.policy_file import checked_rig


def edited_drawer(folder, extra_input=None, **metadata):
    model = onnx.load(find_policy("drawer"))
    (entry,) = [each for each in model.metadata_props if each.key == "onlooker"]
    entry.value = json.dumps(json.loads(entry.value) | metadata)
    if extra_input:
        model.graph.input.append(onnx.helper.make_tensor_value_info(extra_input, 1, [1]))
    onnx.save(model, folder / "policy.onnx")
    return folder / "policy.onnx"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"robot": "ur5"}, "robot ur5"),
        ({"joints": [*panda.JOINT_NAMES[:6], "wrist"]}, "joints panda_joint7, wrist"),
        ({"extra_input": "torque"}, "inputs torque"),
    ],
)
def test_a_policy_for_other_hardware_is_refused_by_name(tmp_path, change, words):
    with pytest.raises(OnlookerError, match=words):
        panda_task(Arguments(tmp_path, policy=edited_drawer(tmp_path, **change)))


def test_a_policy_in_the_wrong_launch_is_sent_to_the_right_one(tmp_path):
    with pytest.raises(OnlookerError, match="Start it with panda_task"):
        panda_mug(Arguments(tmp_path, policy=find_policy("drawer")))


def test_a_real_arm_needs_a_rig_file_unless_nothing_is_sent(tmp_path):
    with pytest.raises(OnlookerError, match="onlooker calibrate"):
        panda_task(Arguments(tmp_path))
    assert "supervisor" in [each.name for each in panda_task(Arguments(tmp_path, dry_run=True))]


def test_a_rig_file_may_slow_the_arm_but_not_change_the_policys_rate(tmp_path):
    rig = tmp_path / "rig.toml"
    rig.write_text("format_version = 1\n[arm]\ntarget_linear_speed = 0.1")
    slowed = checked_rig(find_policy("mug"), rig)
    assert (slowed.arm.target_linear_speed, slowed.gripper.force) == (0.1, 50)
    rig.write_text("format_version = 1\n[arm]\nrate_hz = 20")
    with pytest.raises(OnlookerError, match="runs at 10 Hz"):
        checked_rig(find_policy("mug"), rig)


@pytest.mark.usefixtures("ros_python")
def test_a_rehearsal_lifts_a_mug_from_depth_images_on_topics(tmp_path):
    result = onlooker.deploy("panda", "mug", sim=True, episodes=1, seed=100, out=tmp_path)
    assert [(trial["success"], trial["reason"]) for trial in result.trials] == [
        (True, "The mug is held.")
    ]
