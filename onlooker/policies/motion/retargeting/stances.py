"""Find how a human's feet are turned, and when they stand on the floor."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial.transform import Rotation

from onlooker.core.g1 import RATE_HZ
from onlooker.policies.motion.human.body import Human
from onlooker.policies.motion.retargeting.signals import dot, runs, smooth, speed, unit

HEEL, TOE = np.array([-0.05, 0, -0.027]), np.array([0.12, 0, -0.027])
"""In the frame of the robot's foot: the centres of its sole's rounded edges."""

# A planted foot is this slow, plus a share of the body's speed, and this low.
_STILL_M_S, _STILL_SHARE, _LOW_M = 0.25, 0.22, 0.08
_SHORTEST_STANCE, _SHORTEST_SWING = 3, 7
LONGEST_FLIGHT_SECONDS = 0.9
# Captured floors tilt, and those of inertial suits drift. Stairs rise much faster than either.
_FLOOR_SLOPE, _FLOOR_DRIFT_M_S = 0.04, 0.02
# A foot that shuffles or pivots by more than this while it is planted takes a step instead.
_SHUFFLE_M, _PIVOT_RAD, _STEP_FRAMES = 0.1, 0.9, 12


@dataclass(frozen=True, eq=False)
class HumanFeet:
    """The robot's feet as if they were strapped to the human's ankles. Axis 1 is left, right."""

    toes: np.ndarray  # (T, 2, 2)
    angles: np.ndarray
    """(T, 2, 3): yaw, pitch (heel up is positive) and roll."""
    heights: np.ndarray
    """(T, 2): of the sole's lowest point above the floor."""
    planted: np.ndarray  # (T, 2)
    floor: np.ndarray  # (T,)
    skating: bool
    """Whether the body was carried for a while by feet that never came to rest."""

    def leave_flat_ground(self) -> bool:
        """Whether both stay off the floor for longer than a jump lasts."""
        aloft = runs(~self.planted.any(1) & (self.heights.min(1) > _LOW_M / 2))
        return any(stop - start > LONGEST_FLIGHT_SECONDS * RATE_HZ for start, stop in aloft)


def foot_rotations(angles: np.ndarray) -> np.ndarray:
    matrices = Rotation.from_euler("ZYX", angles.reshape(-1, 3)).as_matrix()
    return matrices.reshape(*angles.shape, 3)


def sole_depth(rotations: np.ndarray) -> np.ndarray:
    """From the ankle down to the lowest edge of the sole."""
    up = rotations[..., 2, :]
    return 0.008 + 0.03 * np.abs(up[..., 1]) - np.minimum(up @ HEEL, up @ TOE)


def find_feet(human: Human, pace: np.ndarray) -> HumanFeet:
    """`pace` is the share of its true speed at which each frame is played."""
    ankles, toes = human.part("ankle"), human.part("toe")
    ankle_speed, toe_speed = (speed(smooth(part, 0.015)) / pace[:, None] for part in (ankles, toes))
    body_speed = smooth(speed(human.part("hip").mean(1)[:, :2]) / pace, 0.2)
    limit = _STILL_M_S + _STILL_SHARE * body_speed[:, None].clip(0)
    still = np.minimum(ankle_speed, toe_speed) < limit
    angles = _angles(human, _flat_frames(ankles, ankle_speed, limit))
    rotations = foot_rotations(angles)
    heights = ankles[..., 2] - sole_depth(rotations)
    floor = _floor(heights.min(1), body_speed * pace, pace)
    heights -= floor[:, None]
    planted = still & (heights < _LOW_M)
    skating = False
    for start, stop in runs(~planted.any(1)):
        low = heights[start:stop] < np.minimum(heights[start:stop, ::-1] + 0.01, _LOW_M / 2)
        if stop - start > LONGEST_FLIGHT_SECONDS * RATE_HZ and low.any(1).mean() > 0.2:
            planted[start:stop], skating = low, True
    toes = (ankles + rotations @ TOE)[..., :2]
    # Scaled so that a stance which spans more than 1 has moved too much.
    places = np.dstack([toes / _SHUFFLE_M, angles[..., 0] / _PIVOT_RAD])
    for side in range(2):
        _tidy(planted[:, side], places[:, side])
    for side in range(2):
        _add_steps(planted[:, side], planted[:, 1 - side], places[:, side])
    return HumanFeet(toes, angles, heights, planted, floor, skating)


def _floor(lowest: np.ndarray, body_speed: np.ndarray, pace: np.ndarray) -> np.ndarray:
    """The highest line under the feet that rises and falls no faster than a floor may."""
    lowest = median_filter(lowest, 5, mode="nearest")
    rise = np.cumsum(_FLOOR_SLOPE * body_speed.clip(0) + _FLOOR_DRIFT_M_S * pace) / RATE_HZ
    from_past = np.minimum.accumulate(lowest - rise) + rise
    from_future = np.minimum.accumulate((lowest + rise)[::-1])[::-1] - rise
    return smooth(np.minimum(from_past, from_future), 0.1)


def _flat_frames(ankles: np.ndarray, ankle_speed: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """Where each ankle is both low and slow, as it is when the sole is flat."""
    score = ankles[..., 2] + 0.05 * ankle_speed / limit
    return score <= np.percentile(score, 5, axis=0) + 0.02


def _angles(human: Human, flat: np.ndarray) -> np.ndarray:
    hips, knees, ankles = (human.part(part) for part in ("hip", "knee", "ankle"))
    thigh, shin, foot = unit(knees - hips), unit(ankles - knees), unit(human.part("toe") - ankles)
    across = unit(hips[:, :1] - hips[:, 1:])
    # The ankle's axis. The knee's and the hips' stand in when the toes are pointed.
    left = unit(np.cross(foot, shin) + 0.3 * np.cross(thigh, shin) + 0.1 * across)
    left = unit(left - dot(left, foot)[..., None] * foot)
    # A toe is lower than its ankle, by an angle that differs from one skeleton to the next.
    droop = np.array([np.median(np.arcsin(-foot[flat[:, side], side, 2])) for side in range(2)])
    droop = droop.clip(-0.2, 0.9)[:, None]
    ahead = np.cos(droop) * foot + np.sin(droop) * np.cross(foot, left)
    # Yaw comes from the axis too, so that pitch can pass a right angle, as it does in a run.
    level = np.cross(left, [0, 0, 1])
    facing = level + 2 * ahead * np.maximum(dot(ahead, level), 0)[..., None]
    yaw = np.unwrap(np.arctan2(facing[..., 1], facing[..., 0]), axis=0)
    pitch = np.arctan2(-ahead[..., 2], ahead[..., 0] * np.cos(yaw) + ahead[..., 1] * np.sin(yaw))
    pitch = np.where(pitch < -2, pitch + 2 * np.pi, pitch)
    roll = np.arcsin(left[..., 2].clip(-1, 1))
    return smooth(np.stack([yaw, pitch, roll], axis=-1), 0.02)


def _tidy(planted: np.ndarray, places: np.ndarray) -> None:
    """Drop touches too short to stand on. Close gaps too short to step in, or else widen them."""
    frames = len(planted)
    for start, stop in runs(~planted):
        lacking = _SHORTEST_SWING - (stop - start)
        if lacking > 0 and start > 0 and stop < frames:
            if np.linalg.norm(places[stop, :2] - places[start - 1, :2]) < 1:
                planted[start:stop] = True
            else:
                planted[max(start - lacking // 2, 0) : stop + (lacking + 1) // 2] = False
    for start, stop in runs(planted):
        if stop - start < _SHORTEST_STANCE and start > 0 and stop < frames:
            planted[start:stop] = False


def _add_steps(planted: np.ndarray, other_planted: np.ndarray, places: np.ndarray) -> None:
    """Lift a foot where it slides most, provided that the other foot can bear the weight."""
    stances = runs(planted)
    for start, stop in stances:
        starts = np.arange(start + _SHORTEST_STANCE, stop - _SHORTEST_STANCE - _STEP_FRAMES)
        if not len(starts) or np.linalg.norm(np.ptp(places[start:stop], axis=0)) < 1.5:
            continue
        moved = np.linalg.norm(places[starts + _STEP_FRAMES] - places[starts], axis=1)
        moved *= other_planted[starts[:, None] + np.arange(_STEP_FRAMES)].all(1)
        if moved.max() > 0.2:
            lift = int(starts[moved.argmax()])
            planted[lift : lift + _STEP_FRAMES] = False
            stances += [(start, lift), (lift + _STEP_FRAMES, stop)]
