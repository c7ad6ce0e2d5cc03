"""Plan the robot's feet: fixed while planted, and clear of the floor in between."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import binary_dilation

from onlooker.policies.motion.retargeting.signals import (
    ease,
    envelope,
    pinned_spline,
    runs,
    smooth,
    unit,
)
from onlooker.policies.motion.retargeting.stances import (
    HEEL,
    TOE,
    HumanFeet,
    foot_rotations,
    sole_depth,
)

LEG_M = 0.64
"""From hip to ankle, with the knee bent enough to keep control of its length."""
_STRAIGHT_LEG_M = 0.655

# People walk almost on a line. The G1's feet and shins need a track this wide to pass.
_TRACK_M = 0.15
_SWING_CLEARANCE_M = 0.05
# A heel that the human lifts by less than this stays down.
_FLAT_RAD, _MAX_HEEL_RAD = 0.15, 0.8
_TWIST_RAD = 0.5
_LIFT_FRAMES = 6
# A little inside the ankle's limits of pitch and roll.
_ANKLE_LOWEST, _ANKLE_HIGHEST = np.array([-0.8, -0.23]), np.array([0.45, 0.23])


@dataclass(frozen=True, eq=False)
class Footsteps:
    """Axis 1 is left, right."""

    toes: np.ndarray  # (T, 2, 2)
    angles: np.ndarray
    """(T, 2, 3): yaw, pitch and roll."""
    heights: np.ndarray
    """(T, 2): of the sole's lowest point."""
    planted: np.ndarray  # (T, 2)

    @cached_property
    def rotations(self) -> np.ndarray:
        return foot_rotations(self.angles)

    @cached_property
    def ankles(self) -> np.ndarray:
        level = self.toes - (self.rotations @ TOE)[..., :2]
        # With its toes up, a foot rocks on its heel.
        yaw, pitch = self.angles[..., 0], self.angles[..., 1]
        back = (TOE - HEEL)[0] * (1 - np.cos(np.minimum(pitch, 0)))
        level -= back[..., None] * np.stack([np.cos(yaw), np.sin(yaw)], axis=-1)
        return np.dstack([level, self.heights + sole_depth(self.rotations)])


def plan_footsteps(feet: HumanFeet, leftward: np.ndarray, height_scale: float) -> Footsteps:
    """`leftward` (T, 2) is the direction from the right hip to the left."""
    gap = np.einsum("ti,ti->t", feet.toes[:, 0] - feet.toes[:, 1], leftward)
    # Legs that are crossed on purpose stay so.
    widening = smooth(np.interp(gap, [-0.2, -0.03, _TRACK_M + 0.03], [0, _TRACK_M, 0]), 0.1)
    toes = feet.toes + (widening[:, None] * leftward)[:, None] * [[0.5], [-0.5]]
    # Columns: the toe's x and y, yaw, pitch, roll and height.
    paths = np.concatenate([toes, feet.angles, height_scale * feet.heights[..., None]], axis=-1)
    paths = np.stack([_one_foot(paths[:, i], feet.planted[:, i]) for i in range(2)], axis=1)
    return Footsteps(paths[..., :2], paths[..., 2:5], paths[..., 5], feet.planted)


def knee_bend(hip_to_ankle: np.ndarray) -> np.ndarray:
    """Of a leg of two equal bones."""
    return 2 * np.arccos((np.linalg.norm(hip_to_ankle, axis=-1) / _STRAIGHT_LEG_M).clip(0.2, 0.98))


def drawn_towards(steps: Footsteps, hips: np.ndarray) -> Footsteps:
    """Draw a raised foot, such as a kicking one, in to where the leg can reach it."""
    legs = hips - steps.ankles
    excess = envelope((np.linalg.norm(legs, axis=-1) - LEG_M).clip(0), 0.02)
    pull = (excess * ease((steps.heights - 0.03) / 0.1))[..., None] * unit(legs)
    return replace(steps, toes=steps.toes + pull[..., :2], heights=steps.heights + pull[..., 2])


def tipped_towards(steps: Footsteps, hips: np.ndarray) -> Footsteps:
    """Tip each foot onto an edge where its ankle cannot bend enough under (T, 2, 3) hips."""
    # Tipping moves the ankle, so it is approached in rounds.
    for _ in range(3):
        legs = hips - steps.ankles
        ahead, left, up = np.einsum("tsji,tsj->its", steps.rotations, legs)
        pitch = -np.arctan2(ahead, up) - knee_bend(legs) / 2
        ankle = np.dstack([pitch, np.arctan2(left, np.hypot(ahead, up))])
        near_floor = 1 - ease((steps.heights[..., None] - 0.05) / 0.1)
        over, under = (
            envelope(near_floor * excess.clip(0, 0.5), 0.03)
            for excess in (ankle - _ANKLE_HIGHEST, _ANKLE_LOWEST - ankle)
        )
        tips = np.pad(0.7 * (under - over), ((0, 0), (0, 0), (1, 0)))
        steps = replace(steps, angles=steps.angles + tips)
    return steps


def _one_foot(human: np.ndarray, planted: np.ndarray) -> np.ndarray:
    human = human.copy()
    # The robot lands as flat as it can, and may push off from its toes.
    pitch = human[:, 3]
    heel_up = smooth(np.maximum(pitch - _FLAT_RAD, 0), 0.02).clip(0)
    toes_up = np.minimum(pitch, 0) * ease(human[:, 5] / 0.3)
    human[:, 3] = heel_up + toes_up
    human[:, 4] *= ease(human[:, 5] / 0.15)
    path = human.copy()
    for start, stop in runs(planted):
        path[start:stop, :3] = np.median(human[start:stop, :3], axis=0)
        # On its toes, a foot may follow a pivot that the hip could not absorb.
        turn = human[start:stop, 2] - path[start:stop, 2]
        turn -= turn.clip(-_TWIST_RAD, _TWIST_RAD)
        path[start:stop, 2] += turn * ease(heel_up[start:stop] / 0.15)
        path[start:stop, 3] = np.minimum(heel_up[start:stop], _MAX_HEEL_RAD)
        path[start:stop, 4:] = 0
    for start, stop in runs(~planted):
        path[start:stop] = _swing(human, path, start, stop)
    # The foot leaves the floor before it travels, and has stopped before it lands.
    held = binary_dilation(planted)
    path[:, :3] = pinned_spline(path[:, :3], held, 0.04)
    path[:, 3:5] = smooth(path[:, 3:5], 0.025)
    path[planted, 3:5] = path[planted, 3:5].clip(0, [_MAX_HEEL_RAD, 0])
    path[:, 5:] = pinned_spline(path[:, 5:], planted, 0.02).clip(0)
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
        swing[away == 1, :3] = path[end, :3]
        lift *= ease(away / min(_LIFT_FRAMES, span / 2))
    clearance = _SWING_CLEARANCE_M * min(span / 15, 1) * lift
    swing[:, 5] = np.hypot(swing[:, 5].clip(0), clearance)
    return swing
