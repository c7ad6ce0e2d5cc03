"""Turn a human motion into a G1 motion."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.core.motion import Motion, joint_speeds
from onlooker.policies.motion.human.body import Human
from onlooker.policies.motion.retargeting import timing
from onlooker.policies.motion.retargeting.arms import arm_targets, fit_arms, guess_arms
from onlooker.policies.motion.retargeting.balance import balancing_shift, falling_lift, seated
from onlooker.policies.motion.retargeting.footsteps import (
    LEG_M,
    drawn_towards,
    plan_footsteps,
    tipped_towards,
)
from onlooker.policies.motion.retargeting.legs import fit_legs, guess_legs
from onlooker.policies.motion.retargeting.signals import smooth, speed, unit
from onlooker.policies.motion.retargeting.solve import Poses
from onlooker.policies.motion.retargeting.stances import find_feet
from onlooker.policies.motion.retargeting.trunk import (
    WAIST,
    hip_joints,
    pelvis_path,
    trunk_rotations,
    within_reach,
)
from onlooker.policies.motion.variants import without_sign_flips

MAX_ROOT_SPEED = 2.5
_ATTEMPTS = 4


def retarget(human: Human) -> Motion:
    """The G1 doing what `human` does, along the same path, at 50 frames a second."""
    return retarget_with_times(human)[0]


def retarget_with_times(human: Human) -> tuple[Motion, np.ndarray]:
    """Also the human's time at each frame, which falls behind where the motion was slowed."""
    human = timing.without_glitches(human)
    times = timing.even_times(human)
    hips = timing.at_times(human, times).part("hip").mean(1)
    excess = speed(smooth(hips[:, :2], 0.1)) / MAX_ROOT_SPEED
    causes = [f"travels at {excess.max() * MAX_ROOT_SPEED:.1f} m/s"] if excess.max() > 1 else []
    for attempt in range(_ATTEMPTS):
        times = timing.slowed(times, excess)
        motion = _fit(timing.at_times(human, times), np.gradient(times) * g1.RATE_HZ)
        shares = joint_speeds(motion) / g1.MAX_SPEED
        if shares.max() <= 1:
            break
        if attempt == 0:
            causes.append(f"turns {g1.JOINT_NAMES[shares.max(0).argmax()]} too fast")
        excess = 1.2 * np.append(shares.max(1), 0)
    warnings = list(motion.warnings)
    if causes:
        warnings.append(
            f"It {' and '.join(causes)}, past the robot's limits: slowed from "
            f"{human.seconds:.2f} s to {motion.seconds:.2f} s."
        )
    if shares.max() > 1:
        warnings.append("Even slowed, a joint turns faster than its motor can. Mend the capture.")
    return replace(motion, warnings=tuple(warnings)), times


def _fit(human: Human, pace: np.ndarray) -> Motion:
    scale = LEG_M / human.length("hip", "knee", "ankle")
    rotation, waist = trunk_rotations(human)
    feet = find_feet(human, pace)
    steps = plan_footsteps(feet, unit(rotation[:, :2, 1]), scale)
    path = pelvis_path(human, feet, rotation, scale)
    joint_pos = np.tile(g1.STANDING_JOINTS, (len(human), 1))
    joint_pos[:, WAIST] = waist

    # A rough pose is enough to find the centre of mass.
    rough = Poses(within_reach(path, rotation, steps), rotation, joint_pos)
    rough = guess_arms(human, guess_legs(rough, steps))
    mass_centre = rough.links().mass_centre()
    pelvis = within_reach(path + balancing_shift(mass_centre, steps), rotation, steps)
    lift = falling_lift(pelvis[:, 2], steps)
    pelvis[:, 2] += smooth(lift, 0.03)
    steps = replace(steps, heights=steps.heights + 0.5 * lift[:, None])
    hips = hip_joints(pelvis, rotation)
    steps = tipped_towards(drawn_towards(steps, hips), hips)

    poses = fit_legs(guess_legs(replace(rough, root_pos=pelvis), steps), pelvis, steps, 10)
    elbows, wrists = arm_targets(human, poses)
    poses = fit_arms(poses, elbows, wrists, 10)

    warnings = list(human.warnings)
    if feet.leave_flat_ground():
        warnings.append("It leaves flat ground: for a while neither foot is on the floor.")
    if feet.skating:
        warnings.append("Its feet slide over the floor, as on a treadmill: they were held still.")
    if seated(mass_centre, steps).any():
        warnings.append("It sits or leans on something: the feet alone cannot bear the weight.")
    quats = Rotation.from_matrix(poses.root_rotation).as_quat(canonical=True, scalar_first=True)
    return Motion(
        fps=g1.RATE_HZ,
        root_pos=poses.root_pos,
        root_quat_wxyz=without_sign_flips(quats),
        joint_pos=poses.joint_pos,
        key_pos=np.concatenate([pelvis[:, None], wrists, steps.ankles], axis=1),
        name=human.name,
        warnings=tuple(warnings),
    )
