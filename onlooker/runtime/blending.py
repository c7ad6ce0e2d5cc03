"""Joins a motion to standing at both ends, and moves it to where the robot is."""

from dataclasses import replace

import numpy as np

from onlooker.core import g1
from onlooker.core.motion import Motion

_STAND_SECONDS = 0.4
_STRIDE_SECONDS = (0.5, 1.6)
_STILL = 0.25
_SEATED_BELOW, _SEATED_BEHIND, _SEATED_LEAN = 0.58, 0.18, 0.45
_SECONDS_PER_SPEED, _COASTING_SECONDS = 0.6, 0.15
# A gait's columns, all free of place and heading: the step along x and y and the turn since the
# frame before, the root's height and tilt, the joints, and the key parts around the root.
_STEP, _HEIGHT, _TILT, _JOINTS, _KEYS = np.s_[:3], 3, np.s_[4:8], np.s_[8:37], np.s_[37:]
_FOOT_HEIGHTS = [-4, -1]
_STANDING_KEYS = [
    (0, 0, g1.STANDING_HEIGHT),
    *((0.097, side * 0.214, 0.733) for side in (1, -1)),
    *((0, side * 0.1185, g1.ANKLE_HEIGHT) for side in (1, -1)),
]
_STANDING = np.r_[
    0, 0, 0, g1.STANDING_HEIGHT, 1, 0, 0, 0, g1.STANDING_JOINTS, np.ravel(_STANDING_KEYS)
]


def between_stands(motion: Motion) -> tuple[Motion, slice]:
    """The motion with a lead-in from standing and a lead-out to it, and where its own frames are.

    A clip that begins in mid-stride gets strides that grow from nothing, and likewise at its end.
    One that ends seated stays so.
    """
    heading = np.unwrap(heading_of(motion.root_quat_wxyz))
    ground = motion.root_pos * (1, 1, 0)
    steps = np.c_[_turned(np.diff(ground, axis=0), -heading[:-1])[:, :2], np.diff(heading)]
    tilt = _turned_quat(motion.root_quat_wxyz, -heading)
    keys = _turned(motion.key_pos - ground[:, None], -heading[:, None]).reshape(len(motion), -1)
    gait = np.c_[
        np.r_[steps[:1], steps],
        motion.root_pos[:, 2],
        tilt * np.where(tilt[:, :1] < 0, -1, 1),
        motion.joint_pos,
        keys,
    ]
    before = _faded_on(gait[::-1], motion.fps)[::-1]
    seated = np.tile(np.r_[0, 0, 0, gait[-1, _HEIGHT:]], (round(_STAND_SECONDS * motion.fps), 1))
    whole = np.r_[before, gait, seated if ends_seated(motion) else _faded_on(gait, motion.fps)]

    first, turns = len(before), whole[:, 2].cumsum()
    heading = turns - turns[first] + heading[0]
    path = _turned(whole[:, _STEP] * (1, 1, 0), heading - whole[:, 2]).cumsum(axis=0)
    path += ground[0] - path[first]
    tilt = whole[:, _TILT] / np.linalg.norm(whole[:, _TILT], axis=1, keepdims=True)
    joined = replace(
        motion,
        root_pos=path + whole[:, _HEIGHT, None] * (0, 0, 1),
        root_quat_wxyz=_turned_quat(tilt, heading),
        joint_pos=whole[:, _JOINTS],
        key_pos=path[:, None] + _turned(whole[:, _KEYS].reshape(-1, 5, 3), heading[:, None]),
    )
    return joined, slice(first, first + len(motion))


def ends_seated(motion: Motion) -> bool:
    """Low, upright and behind its feet, which only a seat allows."""
    root, (_, x, y, _) = motion.root_pos[-1], motion.root_quat_wxyz[-1]
    feet = _turned(motion.key_pos[-1, 3:] - root, -heading_of(motion.root_quat_wxyz[-1]))
    leans = 2 * np.arcsin(min(np.hypot(x, y), 1))
    return bool(
        root[2] < _SEATED_BELOW and feet[:, 0].min() > _SEATED_BEHIND and leans < _SEATED_LEAN
    )


def starting_at(motion: Motion, position: np.ndarray, heading: float) -> Motion:
    """The motion, moved and turned on the floor so that it begins at this place and heading."""
    turn = np.asarray(heading - heading_of(motion.root_quat_wxyz[0]))
    start, place = (np.multiply(point, (1, 1, 0)) for point in (motion.root_pos[0], position))
    return replace(
        motion,
        root_pos=_turned(motion.root_pos - start, turn) + place,
        root_quat_wxyz=_turned_quat(motion.root_quat_wxyz, turn),
        key_pos=_turned(motion.key_pos - start, turn) + place,
    )


def heading_of(quat_wxyz: np.ndarray) -> np.ndarray:
    """The turn about the vertical that leaves only a tilt. It is defined even when bent double."""
    return np.asarray(2 * np.arctan2(quat_wxyz[..., 3], quat_wxyz[..., 0]))


def _faded_on(gait: np.ndarray, fps: float) -> np.ndarray:
    """What follows a gait: its last stride again and again, ever closer to standing."""
    # One frame's step is mostly jitter, which must not be repeated.
    recent = gait[-round(0.2 * fps) :, _STEP].mean(axis=0)
    speed = float(np.linalg.norm(recent[:2]) * fps)
    frames = round((1 + _SECONDS_PER_SPEED * speed) * fps)
    shortest, longest = (min(round(seconds * fps), len(gait) - 3) for seconds in _STRIDE_SECONDS)
    stride = np.tile(gait[-1], (frames, 1))
    stride[:, _STEP] = np.exp(-np.arange(frames) / (_COASTING_SECONDS * fps))[:, None] * recent
    if speed > _STILL and shortest > 0:
        legs = gait[:, _JOINTS][:, :12]
        phase = np.c_[legs[2:], 4 * (legs[2:] - legs[:-2])]
        lengths = np.arange(shortest, longest + 1)
        length = lengths[np.linalg.norm(phase[-1 - lengths] - phase[-1], axis=1).argmin()]
        mismatch = gait[-1] - gait[-1 - length]
        mismatch[_STEP] = recent - gait[:-length][-round(0.2 * fps) :, _STEP].mean(axis=0)
        stride = gait[-length:] + np.linspace(1, 0, length + 1)[1:, None] * mismatch
    share = (1 + np.cos(np.linspace(0, np.pi, frames + 1)[1:, None])) / 2
    faded = _STANDING + share * (stride[np.arange(frames) % len(stride)] - _STANDING)
    faded[:, _FOOT_HEIGHTS] = faded[:, _FOOT_HEIGHTS].clip(
        min(g1.ANKLE_HEIGHT, *gait[-1, _FOOT_HEIGHTS])
    )
    return np.asarray(np.r_[faded, np.tile(_STANDING, (round(_STAND_SECONDS * fps), 1))])


def _turned(vectors: np.ndarray, angle: np.ndarray) -> np.ndarray:
    flat = (vectors[..., 0] + 1j * vectors[..., 1]) * np.exp(1j * angle)
    return np.stack([flat.real, flat.imag, vectors[..., 2]], -1)


def _turned_quat(quat_wxyz: np.ndarray, angle: np.ndarray) -> np.ndarray:
    half = np.asarray(angle)[..., None] / 2
    return np.asarray(
        np.cos(half) * quat_wxyz + np.sin(half) * quat_wxyz[..., ::-1] * (-1, -1, 1, 1)
    )
