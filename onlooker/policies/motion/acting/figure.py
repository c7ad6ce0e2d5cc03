"""A G1 motion as that of a person of its own size, which retargeting turns back into it."""

import mujoco
import numpy as np

from onlooker.core.motion import Motion
from onlooker.envs.robots.g1 import g1_model
from onlooker.policies.motion.human.body import SIDES, Human

# For each of a human's parts: the link, and the left one's point in it.
_POINTS = (
    ("pelvis", (0, 0.1165, -0.1027)),
    ("{}_knee_link", (0, 0, 0)),
    ("{}_ankle_roll_link", (0, 0, 0)),
    ("{}_ankle_roll_link", (0.12, 0, -0.01)),
    ("torso_link", (0.004, 0.14, 0.245)),
    ("{}_elbow_link", (0, 0, 0)),
    ("{}_wrist_yaw_link", (0, 0, 0)),
)


def figure_of(motion: Motion, every: int = 1) -> Human:
    model = g1_model()
    links = [model.body(link.format(side)).id for link, _ in _POINTS for side in SIDES]
    points = np.array([np.multiply(p, (1, y, 1)) for _, p in _POINTS for y in (1, -1)])[..., None]
    data, figure = mujoco.MjData(model), []
    for qpos in np.hstack([motion.root_pos, motion.root_quat_wxyz, motion.joint_pos])[::every]:
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        figure.append(data.xpos[links] + (data.xmat[links].reshape(-1, 3, 3) @ points)[..., 0])
    return Human(motion.fps / every, np.array(figure), motion.name)
