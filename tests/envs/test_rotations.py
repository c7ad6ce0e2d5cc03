import math

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from onlooker.envs import rotations

RANDOM = np.random.default_rng(0)
A, B = (Rotation.from_quat(RANDOM.normal(size=(200, 4))) for _ in range(2))
YAWS, VECTORS = RANDOM.uniform(-10, 10, 200), RANDOM.normal(size=(200, 3))
ABOUT_Z = Rotation.from_rotvec(YAWS[:, None] * [0, 0, 1])


def wxyz(rotation):
    return torch.tensor(rotation.as_quat(scalar_first=True))


def assert_same(quat_wxyz, rotation):
    assert quat_wxyz.norm(dim=-1).numpy() == pytest.approx(1)
    ours = Rotation.from_quat(quat_wxyz.numpy(), scalar_first=True)
    assert (ours * rotation.inv()).magnitude().max() < 1e-7


def test_yaw_of():
    assert rotations.yaw_of(wxyz(A)).numpy() == pytest.approx(A.as_euler("ZYX")[:, 0])


def test_quaternions_from_a_yaw():
    assert_same(rotations.yaw_quat(torch.tensor(YAWS)), ABOUT_Z)
    flipped = Rotation.from_rotvec([math.pi, 0, 0])
    assert_same(rotations.downward_quat(torch.tensor(YAWS)), ABOUT_Z * flipped)


def test_turn():
    turned = rotations.turn(torch.tensor(VECTORS), torch.tensor(YAWS))
    assert turned.numpy() == pytest.approx(ABOUT_Z.apply(VECTORS))


def test_wrap():
    assert rotations.wrap(torch.tensor(YAWS)).numpy() == pytest.approx(np.angle(np.exp(1j * YAWS)))
    quarter = rotations.wrap(torch.tensor(YAWS), math.pi / 2)
    assert quarter.numpy() == pytest.approx(np.angle(np.exp(4j * YAWS)) / 4)


def test_quat_multiply():
    assert_same(rotations.quat_multiply(wxyz(A), wxyz(B)), A * B)


def test_quat_inverse():
    assert_same(rotations.quat_inverse(wxyz(A)), A.inv())


def test_rotate():
    rotated = rotations.rotate(torch.tensor(VECTORS), wxyz(A))
    assert rotated.numpy() == pytest.approx(A.apply(VECTORS))


def test_quat_from_rotvec():
    rotvecs = np.vstack([VECTORS, np.zeros(3)])
    assert_same(rotations.quat_from_rotvec(torch.tensor(rotvecs)), Rotation.from_rotvec(rotvecs))


@pytest.mark.parametrize("max_angle", [0.1, 2.0, 4.0])
def test_turn_towards_goes_the_short_way(max_angle):
    gap = A.inv() * B
    part = np.minimum(1, max_angle / gap.magnitude())[:, None]
    expected = A * Rotation.from_rotvec(gap.as_rotvec() * part)
    assert_same(rotations.turn_towards(wxyz(A), wxyz(B), max_angle), expected)
    assert_same(rotations.turn_towards(wxyz(A), -wxyz(A), max_angle), A)


def test_limit_length():
    limited = rotations.limit_length(torch.tensor([[0.0, 0.0], [0.3, 0.4], [3.0, 4.0]]), 1.0)
    assert torch.allclose(limited, torch.tensor([[0.0, 0.0], [0.3, 0.4], [0.6, 0.8]]))
