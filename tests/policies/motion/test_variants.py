from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.policies.motion.poses import posed
from onlooker.policies.motion.variants import mirrored, resampled, retimed


def spinning(fps, seconds=2.0, speed=1.0):
    """More than a whole turn about a leaning axis, with every joint moving its own way."""
    t = speed * np.arange(round(seconds * fps) + 1)[:, None] / fps
    root = t * (0.5, 0.2, 0) + (0, 0.3, 0.8)
    quats = Rotation.from_rotvec(t * (0.5, 1, 4)).as_quat(canonical=True, scalar_first=True)
    joints = g1.STANDING_JOINTS + 0.2 * np.sin(2 * t + np.arange(29))
    return Motion(fps, root, quats, joints, posed(root, quats, joints).key_pos, "spin", ("Odd.",))


def assert_same(motion, other):
    assert (motion.fps, motion.name, motion.warnings) == (other.fps, other.name, other.warnings)
    for field in ("root_pos", "joint_pos", "key_pos"):
        assert getattr(motion, field) == pytest.approx(getattr(other, field), abs=2e-3), field
    assert np.abs(np.vecdot(motion.root_quat_wxyz, other.root_quat_wxyz)) == pytest.approx(1)


def test_a_mirrored_robot_reaches_the_mirrored_key_parts():
    motion = spinning(30)
    image = mirrored(motion)
    reached = posed(image.root_pos, image.root_quat_wxyz, image.joint_pos).key_pos
    assert reached == pytest.approx(image.key_pos, abs=1e-4)
    assert image.key_pos[:, 1] == pytest.approx(motion.key_pos[:, 2] * (1, -1, 1))
    assert_same(mirrored(image), motion)


@pytest.mark.parametrize("fps", [30, 50, 120])
def test_resampling_keeps_the_times(fps):
    assert_same(resampled(spinning(fps), 50), spinning(50))


def test_an_odd_rate_loses_less_than_a_frame():
    motion = spinning(29.76)
    assert 0 <= motion.seconds - resampled(motion, 50).seconds < 1 / 50


@pytest.mark.parametrize("speed", [0.5, 1.25])
def test_retiming_keeps_the_path_and_the_rate(speed):
    assert_same(retimed(spinning(50), speed), spinning(50, 2 / speed, speed))


def test_quaternions_of_either_sign_come_out_continuous():
    motion = spinning(30)
    flipping = motion.root_quat_wxyz * np.resize([1, -1], (len(motion), 1))
    result = resampled(replace(motion, root_quat_wxyz=flipping), 50)
    assert_same(result, spinning(50))
    assert np.vecdot(result.root_quat_wxyz[1:], result.root_quat_wxyz[:-1]).min() > 0.99


def test_a_joint_at_its_stop_is_not_carried_past_it():
    motion = spinning(10)
    stopped = replace(motion, joint_pos=np.minimum(motion.joint_pos, 0.1))
    assert resampled(stopped, 50).joint_pos.max() <= 0.1 + 1e-12
