"""Plan the robot's feet: fixed while planted, and clear of the floor in between."""

from dataclasses import dataclass

import numpy as np

from onlooker.policies.motion.retargeting.signals import ease, runs, smooth
from onlooker.policies.motion.retargeting.stances import (
    TOE,
    HumanFeet,
    foot_rotations,
    sole_depth,
)

# People walk almost on a line. The G1's feet and shins need a track this wide to pass.
_TRACK_M = 0.15
_SWING_CLEARANCE_M = 0.04
# A heel that the human lifts by less than this stays down.
_FLAT_RAD, _MAX_HEEL_RAD = 0.2, 0.7
_LIFT_FRAMES = 4


@dataclass(frozen=True, eq=False)
class Footsteps:
    ankles: np.ndarray  # (T, 2, 3)
    rotations: np.ndarray  # (T, 2, 3, 3)
    planted: np.ndarray  # (T, 2)
    heights: np.ndarray
    """(T, 2): of the sole's lowest point."""


def plan_footsteps(feet: HumanFeet, leftward: np.ndarray, height_scale: float) -> Footsteps:
    """`leftward` (T, 2) is the direction from the right hip to the left."""
    gap = np.einsum("ti,ti->t", feet.toes[:, 0] - feet.toes[:, 1], leftward)
    # Legs that are crossed on purpose stay so.
    widening = smooth(np.interp(gap, [-0.2, -0.03, _TRACK_M + 0.03], [0, _TRACK_M, 0]), 0.1)
    toes = feet.toes + (widening[:, None] * leftward)[:, None] * [[0.5], [-0.5]]
    # Columns: the toe's x and y, yaw, pitch, roll and height.
    paths = np.concatenate([toes, feet.angles, height_scale * feet.heights[..., None]], axis=-1)
    paths = np.stack([_one_foot(paths[:, i], feet.planted[:, i]) for i in range(2)], axis=1)
    rotations = foot_rotations(paths[..., 2:5])
    ankles = np.dstack(
        [paths[..., :2] - (rotations @ TOE)[..., :2], paths[..., 5] + sole_depth(rotations)]
    )
    return Footsteps(ankles, rotations, feet.planted, paths[..., 5])


def _one_foot(human: np.ndarray, planted: np.ndarray) -> np.ndarray:
    human = human.copy()
    # The robot lands flat, not on its heel, and may push off from its toes.
    pitch = human[:, 3]
    heel_up = smooth(np.maximum(pitch - _FLAT_RAD, 0), 0.02).clip(0)
    toes_up = np.minimum(pitch, 0) * ease(human[:, 5] / 0.3)
    human[:, 3] = heel_up + toes_up
    human[:, 4] *= ease(human[:, 5] / 0.15)
    path = human.copy()
    for start, stop in runs(planted):
        path[start:stop, :3] = np.median(human[start:stop, :3], axis=0)
        path[start:stop, 3] = np.minimum(heel_up[start:stop], _MAX_HEEL_RAD)
        path[start:stop, 4:] = 0
    for start, stop in runs(~planted):
        path[start:stop] = _swing(human, path, start, stop)
    return path


def _swing(human: np.ndarray, path: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The human's swing, bent to join the stances before and after it."""
    frames = np.arange(start, stop)
    ends = [end for end in (start - 1, stop) if 0 <= end < len(path)]
    swing, lift = human[start:stop].copy(), np.ones(len(frames))
    span = min(stop - start + 1, 25) if len(ends) == 2 else 15
    for end in ends:
        swing += (path[end] - human[end]) * ease(1 - np.abs(frames - end) / span)[:, None]
    for end in ends:
        away = np.abs(frames - end)
        # The foot rises before it travels, and has stopped before it lands.
        travel = ease((away - 0.5) / min(_LIFT_FRAMES, span / 2))[:, None]
        swing[:, :3] = path[end, :3] + travel * (swing[:, :3] - path[end, :3])
        lift *= np.sin(np.pi / 2 * np.minimum(away / _LIFT_FRAMES, 1))
    clearance = _SWING_CLEARANCE_M * min(span / 15, 1) * lift
    swing[:, 5] = np.hypot(swing[:, 5].clip(0), clearance)
    return swing
