import json
import re
from dataclasses import asdict, fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Mount, Rig, mug_rig
from onlooker.core.rig_file import read_rig, rig_from_dict

WRIST = Mount((0.05, 0.0, -0.04), (0.6, 0.0, 0.0, 0.8))


@pytest.fixture
def read(tmp_path):
    def read(text, defaults=None):
        path = tmp_path / "rig.toml"
        path.write_bytes(text.encode())
        return read_rig(path, defaults or mug_rig())

    return read


def test_what_is_left_out_keeps_its_default(read):
    default = mug_rig()
    assert read("") == default
    rig = read("\ufefftable_height = -0.02\r\n[gripper]\r\ndelay = 1\r\n")
    arm = replace(default.arm, workspace_low=(*default.arm.workspace_low[:2], 0.012 - 0.02))
    gripper = replace(default.gripper, delay=1.0)
    assert rig == replace(default, table_height=-0.02, gripper=gripper, arm=arm)


def test_every_field_of_a_rig_can_be_set(read):
    rig = Rig(table_height=0.01, wrist_camera=WRIST)
    lines = ["table_height = 0.01"]
    for field in fields(rig):
        if is_dataclass(section := getattr(rig, field.name)):
            values = asdict(section)
            if values.pop("rotation", None):
                values["look_at"] = (0.42, 0.07, 0.13)
            lines += [f"[{field.name}]", *(f"{k} = {json.dumps(v)}" for k, v in values.items())]
    assert read("\n".join(lines)) == rig


def test_the_quaternion_is_w_first(read):
    turn = Rotation.from_euler("xz", (160, 90), degrees=True)
    camera = read(f"camera.quat_wxyz = {turn.as_quat()[[3, 0, 1, 2]].tolist()}").camera
    np.testing.assert_allclose(camera.rotation, turn.as_matrix(), atol=1e-12)


def test_look_at_is_the_middle_of_an_image_of_any_size(read):
    text = "position = [1, 0.2, 0.6]\nlook_at = [0.4, 0, 0]\nwidth = 1280\nheight = 720"
    camera = read(f"[camera]\n{text}").camera
    np.testing.assert_allclose(camera.project((0.4, 0, 0)), (639.5, 359.5))
    assert camera.fy == pytest.approx(1.5 * mug_rig().camera.fy)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("table_hieght = 0", "table_hieght is not a setting.*table_height"),
        ("[arm]\nlatncy = 0", "arm.latncy is not a setting.*latency"),
        ("camera = 3", r"Write \[camera\]"),
        ("table_height = '0'", "table_height.*a number"),
        ("gripper.force = true", "gripper.force.*a number"),
        ("camera.width = 640.5", "camera.width.*whole number"),
        ("camera.position = [1, 2]", "camera.position.*list of 3"),
        ("camera.position = [750, 0, 800]", "camera.position.*implausible.*metres"),
        ("table_height = nan", "table_height.*implausible"),
        ("arm.latency = 30", "arm.latency.*seconds"),
        ("arm.latency = 0.1", "arm.latency.*control period"),
        ("arm.rate_hz = 30", "no whole number"),
        ("arm.workspace_low = [0.8, 0, 0]", "arm.workspace_low is not below"),
        ("camera.cx = 960", "camera.cx.*outside the image"),
        ("camera.position = [1, 0, -0.5]", "not above table_height"),
        ("camera.quat_wxyz = [0, 0.5, 0, 0]", "unit quaternion"),
        ("camera.quat_wxyz = [1, 0, 0, 0]", "away from the table.*w first"),
        ("camera.look_at = [0.75, 0, 0]", "straight above or below"),
        ("[camera]\nlook_at = [0, 0, 0]\nquat_wxyz = [0, 1, 0, 0]", "Keep one"),
        ("wrist_camera.position = [0, 0, 0]", "wrist_camera.quat_wxyz is missing"),
        ("g1.variant = 25", "g1.variant = 25 is no G1"),
        ("g1.stiffness = 40", "g1.stiffness.*multiples"),
        ("format_version = 2\nnovelty = 1", "format version 2.*Upgrade"),
        ("[camera", "cannot be read as a rig"),
    ],
)
def test_mistakes_are_refused_by_name(read, text, message):
    with pytest.raises(OnlookerError, match=f"rig.toml.*{message}"):
        read(text)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(OnlookerError, match=r"absent\.toml cannot be read"):
        read_rig(tmp_path / "absent.toml", Rig())


def test_a_rig_survives_a_policys_metadata():
    rig = replace(mug_rig(), table_height=0.03, wrist_camera=WRIST)
    assert rig_from_dict(json.loads(json.dumps(asdict(rig)))) == rig


def test_metadata_from_before_the_g1_section_opens():
    stored = asdict(mug_rig())
    del stored["g1"], stored["wrist_camera"]
    assert rig_from_dict(stored) == mug_rig()


@pytest.mark.parametrize("variant", [23, 27, 29])
def test_a_g1_variant_is_its_number_of_joints(read, variant):
    assert len(read(f"g1.variant = {variant}").g1.missing_joints) == 29 - variant


def test_the_manuals_example_is_read(read):
    page = (Path(__file__).parents[2] / "docs" / "rig.md").read_text("utf-8")
    assert read(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]).table_height == -0.015
