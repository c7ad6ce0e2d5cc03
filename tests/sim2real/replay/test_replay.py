from dataclasses import asdict, replace

import pytest
from PIL import Image

import onlooker
from onlooker.core import panda
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import ArmControl, G1Motors, Rig
from onlooker.core.rig_file import read_rig
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.kinematics import Pose
from onlooker.sim2real.replay.opening import open_twin
from tests.sim2real.replay import bags

HIDDEN = {
    "linear_stiffness": 760,
    "linear_damping": 130,
    "angular_stiffness": 52,
    "angular_damping": 3.1,
    "latency": 0.06,
}


@pytest.fixture(scope="module")
def rows():
    return bags.drawer_rows(Rig(arm=ArmControl(**HIDDEN)), seed=0, seconds=11)


def test_a_pandas_hidden_values_reach_the_rig_file(rows, tmp_path):
    bags.write_bag(tmp_path / "bag", bags.panda_messages(rows))
    rig = tmp_path / "rig.toml"
    rig.write_text("# Our cell\n[gripper]\nforce = 33\n")
    found = onlooker.replay(tmp_path, rig=rig)
    written = read_rig(rig)
    assert {name: getattr(written.arm, name) for name in HIDDEN} == pytest.approx(HIDDEN, rel=0.03)
    assert found.fitted == {f"arm.{name}": getattr(written.arm, name) for name in HIDDEN}
    assert rig.read_text().startswith("# Our cell\n[gripper]\nforce = 33\n")
    assert all(found.gap_after[key] < gap / 10 for key, gap in found.gap_before.items())
    with Image.open(tmp_path / "gap.png") as plot:
        assert plot.format == "PNG"


def test_the_order_of_joints_and_the_sign_of_quaternions_change_nothing(rows, tmp_path):
    flipped = [
        (time, Pose(target.position, (-1) ** n * target.quat_wxyz), *rest)
        for n, (time, target, *rest) in enumerate(rows)
    ]
    plain, shuffled = (
        open_twin(bags.write_bag(tmp_path / name, bags.panda_messages(*given)), Rig())
        for name, given in (("plain", [rows]), ("other", [flipped, panda.JOINT_NAMES[::-1]]))
    )
    values = HIDDEN | {"latency": 0.055}
    assert shuffled.recorded == pytest.approx(plain.recorded)
    assert shuffled.replay(values) == pytest.approx(plain.replay(values))


@pytest.mark.parametrize(
    ("end", "names", "dropped", "cause"),
    [
        (50, panda.JOINT_NAMES, topics.TARGET, "that was no dry run"),
        (50, panda.JOINT_NAMES[1:], None, "no joint state with the angles and speeds"),
        (100, panda.JOINT_NAMES, None, "a fit needs 3.2 s"),
    ],
)
def test_a_bag_that_measures_nothing_leaves_the_rig_alone(
    rows, tmp_path, end, names, dropped, cause
):
    messages = [each for each in bags.panda_messages(rows[:end], names) if each[0] != dropped]
    with pytest.raises(OnlookerError, match=cause):
        onlooker.replay(bags.write_bag(tmp_path / "bag", messages), rig=tmp_path / "rig.toml")
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]


def test_a_g1s_hidden_values_reach_the_rig_file(tmp_path):
    hidden = G1Motors(stiffness=0.85, damping=1.25, latency=0.013)
    rehearsal = bags.g1_rehearsal(tmp_path, hidden, seed=0, seconds=4)
    # The robot's own clock began long before the bag.
    states = [(time, replace(state, tick=state.tick + 10**7)) for time, state in rehearsal.states]
    bag = bags.write_bag(tmp_path / "bag", bags.g1_messages(states, rehearsal.commands))
    found = onlooker.replay(bag, rig=tmp_path / "rig.toml")
    written = asdict(read_rig(tmp_path / "rig.toml").g1)
    # On so short a bag, the fitted latency scatters by up to 1.4 ms from seed to seed.
    assert written == pytest.approx(asdict(hidden), rel=0.09, abs=0.002)
    assert found.gap_after["torque_nm"] < found.gap_before["torque_nm"]
