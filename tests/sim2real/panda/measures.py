"""A check of targets against the limits, by a route that the supervisor does not use."""

import numpy as np
from scipy.spatial.transform import Rotation


def shares_of_limits(targets, arm, limits):
    """Peak speed, acceleration and jerk over each limit, for targets that start and end at rest."""
    period = 1 / limits.command_rate_hz
    padded = [targets[0]] * 3 + list(targets) + [targets[-1]] * 3
    positions, quats = (np.array(column) for column in zip(*padded, strict=True))
    turns = Rotation.from_quat(quats[:, [1, 2, 3, 0]])
    steps = (np.diff(positions, axis=0), (turns[1:] * turns[:-1].inv()).as_rotvec())
    peaks = [
        [np.linalg.norm(np.diff(step, n, axis=0), axis=1).max() for n in range(3)] for step in steps
    ]
    bounds = [
        (arm.target_linear_speed, limits.linear_acceleration, limits.linear_jerk),
        (arm.target_angular_speed, limits.angular_acceleration, limits.angular_jerk),
    ]
    return np.divide(peaks, period ** np.arange(1, 4)) / bounds


def assert_within_limits(targets, arm, limits):
    assert shares_of_limits(targets, arm, limits).max() <= 1 + 1e-6
    positions = np.array([position for position, _ in targets])
    assert np.abs(positions - positions.clip(arm.workspace_low, arm.workspace_high)).max() < 1e-9
