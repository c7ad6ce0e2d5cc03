"""From a plan to a motion in which the robot's weight rests on its planted feet."""

import numpy as np
from scipy.linalg import solve_banded
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.core.motion import Motion, joint_speeds
from onlooker.policies.motion.poses import Poses, joint_limits, posed
from onlooker.policies.motion.synthesis.legs import HIPS, leg_angles, rough_angles
from onlooker.policies.motion.synthesis.plan import GRAVITY, SIDES, Plan, turned
from onlooker.policies.motion.variants import without_sign_flips

_LONGEST_LEG = 0.638  # From hip to ankle, with the knee still a little bent.
_HANDOVER_SECONDS = 0.2
_PRESSURE_AHEAD, _PRESSURE_INSIDE = 0.03, 0.01  # Of the ankle.
_PRESSURE_ON_TOES = 0.11
_MASS_BELOW_PELVIS = 0.07
_MASS_MOVED_BY_PELVIS = 0.8  # The rest stays behind with the feet.
_SOLVER_ROUNDS = (2, 1, 1, 2)
_TOLERANCE = 5e-4


def balanced(plan: Plan, name: str) -> Motion | None:
    """None if the plan asks for more than the robot can do."""
    motion, poses, legs = solved(plan, name)
    return motion if _is_possible(plan, motion, poses, legs) else None


def solved(plan: Plan, name: str) -> tuple[Motion, Poses, np.ndarray]:
    """Also the poses, and the legs' angles before they were held to their limits."""
    facing = plan.lean + np.outer(_smooth(plan.foot_yaw.mean(axis=1), 9), (1, 0, 0))
    pelvis = Rotation.from_euler("ZYX", facing)
    quats, axes = without_sign_flips(pelvis.as_quat(scalar_first=True)), pelvis.as_matrix()
    ankles = plan.ankles()
    yaw_pitch = np.stack([plan.foot_yaw, plan.foot_pitch + plan.heel_rise], axis=-1)
    soles = Rotation.from_euler("ZY", yaw_pitch.reshape(-1, 2)).as_matrix().reshape(-1, 2, 3, 3)
    soles = axes.swapaxes(1, 2)[:, None] @ soles

    pressure, height = _centre_of_pressure(plan), plan.height
    flies = (plan.to_swing < 0).all(axis=1).any()
    path = _pendulum_path(pressure, height - _MASS_BELOW_PELVIS, np.zeros((len(height), 3)))
    root = np.column_stack([path, height])
    joints, legs = plan.joints.copy(), rough_angles((ankles - root[:, None]) @ axes, soles)
    # The limbs have weight and momentum too, so each pass corrects the pelvis for the last one's.
    for number, rounds in enumerate(_SOLVER_ROUNDS, 1):
        hips = root[:, None] + HIPS @ axes.swapaxes(1, 2)
        root[:, 2] = _within_reach(height, hips - ankles, root[:, 2])
        legs = leg_angles((ankles - root[:, None]) @ axes, soles, legs, rounds)
        joints[:, :12] = legs.reshape(-1, 12)
        joints = np.clip(joints, *joint_limits())
        poses = posed(root, quats, joints)
        if number < len(_SOLVER_ROUNDS):
            centre = poses.centre_of_mass
            path = _pendulum_path(pressure, centre[:, 2], poses.spin(g1.RATE_HZ))
            root[:, :2] += (path - centre[:, :2]) / _MASS_MOVED_BY_PELVIS
            root[:, :2] += plan.borne[:, None] * (plan.seat - root[:, :2])
            if flies:  # What falls freely is the centre of mass, which tucking the legs lifts.
                tuck = centre[:, 2] - root[:, 2]
                height = plan.height - (tuck - _smooth(tuck, 17))
    return Motion(g1.RATE_HZ, root, quats, joints, poses.key_pos, name), poses, legs


def _centre_of_pressure(plan: Plan) -> np.ndarray:
    shares = np.clip(plan.to_swing / _HANDOVER_SECONDS, 1e-6, 1)[..., None]
    ahead = np.interp(plan.heel_rise, (0, 0.03), (_PRESSURE_AHEAD, _PRESSURE_ON_TOES))
    places = plan.feet[..., :2] + turned(plan.foot_yaw, ahead, -_PRESSURE_INSIDE * SIDES)
    return np.asarray((shares * places).sum(axis=1) / shares.sum(axis=1) + plan.sway)


def _pendulum_path(pressure: np.ndarray, height: np.ndarray, spin: np.ndarray) -> np.ndarray:
    """Solve z x'' = (g + z'') (x - pressure) - spin' from rest to rest, for the centre of mass."""
    fall = GRAVITY / g1.RATE_HZ**2 + np.pad(np.diff(height, 2), 1)
    tipping = np.maximum(fall, 0) / height
    turning = np.gradient(spin[:, (1, 0)], axis=0) * (1, -1) / (g1.RATE_HZ * height[:, None])
    bands = np.stack([-np.ones_like(tipping), 2 + tipping, -np.ones_like(tipping)])
    bands[1, [0, -1]] -= 1
    return np.asarray(solve_banded((1, 1), bands, tipping[:, None] * pressure + turning))


def _within_reach(wanted: np.ndarray, legs: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Lower the pelvis smoothly where a leg, now `legs` long at `height`, would be too short."""
    upright = np.sqrt(np.maximum(_LONGEST_LEG**2 - np.sum(legs[..., :2] ** 2, axis=-1), 0))
    excess = np.maximum(wanted - height + (legs[..., 2] - upright).max(axis=1), 0)
    return np.asarray(wanted - _smooth(maximum_filter1d(excess, 9), 7))


def _smooth(values: np.ndarray, frames: int) -> np.ndarray:
    return np.asarray(uniform_filter1d(uniform_filter1d(values, frames), frames))


def _is_possible(plan: Plan, motion: Motion, poses: Poses, legs: np.ndarray) -> bool:
    planted = plan.to_swing >= 0
    clipped = motion.joint_pos[:, :12].reshape(legs.shape) != legs
    speeds = joint_speeds(motion)
    return bool(
        not clipped[planted].any()
        and np.abs(poses.key_pos[:, 3:] - plan.ankles())[planted].max() < _TOLERANCE
        and poses.soles[..., 2].min() > -_TOLERANCE
        and poses.gaps.min() > 0
        and (speeds < 0.8 * g1.MAX_SPEED).all()
    )
