"""An exported tracker playing one motion in simulation, from standing, with noisy sensors."""

from collections.abc import Iterator

import numpy as np
import torch

from onlooker.envs.humanoid import G1Worlds
from onlooker.envs.rotations import quat_from_rotvec, quat_multiply
from onlooker.policies.motion.tracking.features import JOINTS, Window, rotation_of
from onlooker.policies.motion.tracking.reward import MAX_DISTANCE, Pose, fall_margins
from onlooker.runtime.tracker import Playback

_START_OFFSET, _START_TILT, _START_JOINTS = 0.01, 0.01, 0.02


def stand_at_start(worlds: G1Worlds, playback: Playback) -> None:
    motion = playback.motion
    stand_at(worlds, np.r_[motion.root_pos[0], motion.root_quat_wxyz[0], motion.joint_pos[0]])


def stand_at(worlds: G1Worlds, first: np.ndarray, mask: torch.Tensor | None = None) -> None:
    qpos = torch.tensor(first, device=worlds.device).float().repeat(worlds.num_worlds, 1)
    qpos[:, :2] += _START_OFFSET * worlds.normal(2)
    qpos[:, 3:7] = quat_multiply(qpos[:, 3:7], quat_from_rotvec(_START_TILT * worlds.normal(3)))
    qpos[:, 7:] += _START_JOINTS * worlds.normal(JOINTS)
    mask = torch.ones_like(qpos[:, 0], dtype=torch.bool) if mask is None else mask
    worlds.reset(mask, qpos, torch.zeros_like(qpos[:, 1:]))


def run_playback(
    worlds: G1Worlds, playback: Playback, odometry: bool = True, steps: int | None = None
) -> Iterator[np.ndarray]:
    """After each step, yield which robots have not yet failed. By default it ends with the motion.

    Without odometry a robot cannot know where it is, so only a fall is a failure.
    """
    alive = np.ones(worlds.num_worlds, bool)
    for _ in range(steps or len(playback.motion) - 1):
        readings = [values.cpu().numpy() for values in worlds.sense()]
        targets = playback.act(*map(np.nan_to_num, readings if odometry else readings[:4]))
        faulty = worlds.step(torch.from_numpy(targets).to(worlds.device)).cpu()
        qpos = worlds.qpos.float().cpu()
        wanted = Window(
            *(
                torch.tensor(getattr(playback.motion, n)[playback.frame]).float()
                for n in Window._fields
            )
        )
        pose = Pose(qpos[:, :3], rotation_of(qpos[:, 3:7]), qpos[:, 7:])
        fallen = torch.minimum(*fall_margins(pose, wanted)) < 0
        lost = ((pose.position - wanted.root_pos).norm(dim=1) > MAX_DISTANCE) & odometry
        alive = alive & ~(faulty | fallen | lost).numpy()
        yield alive
        if not alive.any():
            return
