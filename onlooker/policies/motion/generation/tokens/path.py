"""A motion's path as tokens, and its joints as seen from that path.

Each step is rounded from where the tokens before it really lead, so errors do not add up.
"""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from onlooker.core import g1
from onlooker.policies.motion.human.body import Human

ROBOT_FRAMES, FRAMES = 3, 4
"""The robot's frames in one of the tokeniser's, and those in a step of tokens."""
FPS = g1.RATE_HZ / ROBOT_FRAMES
LEVELS = 127
_FINE, _MOST = np.array([0.06, 0.06, 0.1]), np.array([1.4, 1.0, 1.5])
_RANGE = np.arcsinh(_MOST / _FINE)
_SMOOTHING_SECONDS = 0.3


def on_grid(human: Human, speed: float = 1.0) -> np.ndarray:
    """(steps * FRAMES, 14, 3) at `FPS`. The last pose fills the last step."""
    count = -(-(int(human.seconds * FPS / speed + 1e-6) + 1) // FRAMES) * FRAMES
    positions = human.positions
    if human.fps > 2 * FPS:
        positions = gaussian_filter1d(positions, 0.2 * human.fps / FPS, axis=0, mode="nearest")
    spline = CubicSpline(np.arange(len(human)) / human.fps, positions)
    return np.asarray(spline((np.arange(count) * speed / FPS).clip(max=human.seconds)))


def at_origin(human: Human) -> Human:
    """Moved and turned so that it begins at the origin, facing along x."""
    start = ground_poses(human.positions[:1])
    return replace(human, positions=seen_from(start, human.positions))


def ground_poses(positions: np.ndarray) -> np.ndarray:
    """(T, 3): the hips' place, and the heading of hips and shoulders."""
    left = positions[:, 0] - positions[:, 1] + positions[:, 8] - positions[:, 9]
    return np.c_[positions[:, :2, :2].mean(1), np.unwrap(np.arctan2(-left[:, 0], left[:, 1]))]


def path_tokens(positions: np.ndarray) -> np.ndarray:
    """(steps, 3), for a motion that begins at the origin."""
    smooth = gaussian_filter1d(
        ground_poses(positions), _SMOOTHING_SECONDS * FPS, axis=0, mode="nearest"
    )
    pose, tokens = np.zeros(3), []
    for knot in np.r_[smooth[FRAMES::FRAMES], smooth[-1:]]:
        way = (complex(*knot[:2]) - complex(*pose[:2])) * np.exp(-1j * pose[2])
        share = np.arcsinh(np.array([way.real, way.imag, knot[2] - pose[2]]) / _FINE) / _RANGE
        tokens.append(np.rint((share.clip(-1, 1) + 1) * (LEVELS // 2)).astype(int))
        pose = stepped(pose, tokens[-1])
    return np.array(tokens)


def step_of(tokens: np.ndarray) -> np.ndarray:
    """(..., 3): metres ahead and to the left, and the turn."""
    return np.asarray(_FINE * np.sinh((tokens / (LEVELS // 2) - 1) * _RANGE))


def stepped(pose: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    step = step_of(tokens)
    way = (step[..., 0] + 1j * step[..., 1]) * np.exp(1j * pose[..., 2])
    return np.asarray(pose + np.stack([way.real, way.imag, step[..., 2]], -1))


def knots_of(tokens: np.ndarray) -> np.ndarray:
    """(steps + 1, 3): the pose before each step, and after the last."""
    steps = step_of(tokens[:, :3])
    yaw = np.r_[0, steps[:, 2].cumsum()]
    place = np.r_[0, ((steps[:, 0] + 1j * steps[:, 1]) * np.exp(1j * yaw[:-1])).cumsum()]
    return np.c_[place.real, place.imag, yaw]


def frame_poses(tokens: np.ndarray) -> np.ndarray:
    knots, within = knots_of(tokens), np.arange(FRAMES)[:, None] / FRAMES
    return np.asarray(knots[:-1, None] + within * np.diff(knots, axis=0)[:, None]).reshape(-1, 3)


def seen_from(poses: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (T, N, 3) in the frames of poses (T, 3) on the floor."""
    x, y, yaw = poses.T[..., None]
    flat = (points[..., 0] - x + 1j * (points[..., 1] - y)) * np.exp(-1j * yaw)
    return np.stack([flat.real, flat.imag, points[..., 2]], -1)


def placed_at(poses: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y, yaw = poses.T[..., None]
    flat = (points[..., 0] + 1j * points[..., 1]) * np.exp(1j * yaw)
    return np.stack([flat.real + x, flat.imag + y, points[..., 2]], -1)
