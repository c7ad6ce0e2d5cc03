import pytest

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.core.rig_update import update_rig

FITTED = {"arm": {"latency": 0.05, "linear_damping": 90.0}, "g1": {"stiffness": 0.8}}


@pytest.mark.parametrize(
    "arm",
    [
        "[arm]\nlatency = 0.01  # guessed\nmax_lead = 0.04\n",
        "[arm]\r\nlatency = 0.01  # guessed\r\nmax_lead = 0.04\r\n",
        "arm.latency = 0.01  # guessed\ntable_height = 0\narm.max_lead = 0.04\n",
        "arm = { latency = 0.01, max_lead = 0.04 }  # guessed",
    ],
)
def test_the_rest_of_the_file_stays(tmp_path, arm):
    path = tmp_path / "rig.toml"
    path.write_bytes(f"\ufeff# Bench 3\ngripper.force = 35\n{arm}".encode())
    rig = update_rig(path, FITTED, Rig())
    assert rig == read_rig(path, Rig())
    assert (rig.arm.latency, rig.arm.linear_damping, rig.g1.stiffness) == (0.05, 90, 0.8)
    assert (rig.arm.max_lead, rig.gripper.force) == (0.04, 35)
    assert "# Bench 3" in path.read_text()
    assert "# guessed" in path.read_text()


def test_a_file_is_made_and_a_key_removed_through_a_link(tmp_path):
    path, link = tmp_path / "new" / "rig.toml", tmp_path / "link.toml"
    update_rig(path, FITTED, Rig())
    link.symlink_to(path)
    update_rig(link, {"arm": {"latency": None}}, Rig())
    arm = read_rig(path, Rig()).arm
    assert (arm.latency, arm.linear_damping) == (Rig().arm.latency, 90)


def test_a_change_that_spoils_the_rig_is_not_made(tmp_path):
    path = tmp_path / "rig.toml"
    path.write_text("arm.rate_hz = 25\n")
    with pytest.raises(OnlookerError, match=r"rig\.toml is left as it was.*control period"):
        update_rig(path, FITTED, Rig())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["arm.rate_hz = 25\n"]
