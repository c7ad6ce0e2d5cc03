"""ManiSkill's Panda under the commands that ours takes."""

import torch
from torch import Tensor

from onlooker.core import panda
from onlooker.core.rig import ArmControl, BoxNoise, GripperControl, Rig
from onlooker.envs.robots.panda import Command
from onlooker.envs.rotations import axes_of, limit_length, quat_inverse, quat_multiply

LINKS = (
    *(f"panda_link{number}" for number in range(8)),
    *("panda_leftfinger", "panda_rightfinger", "panda_hand_tcp"),
)
BASE, JOINTS, FINGERS, TOOL = 0, slice(1, 8), slice(8, 10), 10

_JOINT_STEP = 0.1  # The radians of a full action.
# Metres that a radian is worth. It is so few that the hand leans out to what lies beyond its reach.
_TURN_WEIGHT = 0.15
_DAMPING = 0.05
_MAX_TURN = 0.25


def maniskill_rig(rate_hz: float) -> Rig:
    """The arm obeys at once. Boxes are exact: `depth` only scales a policy's filter."""
    return Rig(
        arm=ArmControl(
            rate_hz=rate_hz,
            latency=0.0,
            workspace_low=(-1.0, -1.0, ArmControl().workspace_low[2]),
            workspace_high=(1.0, 1.0, 1.2),
        ),
        gripper=GripperControl(delay=0.0, speed=0.5, force=100.0),
        box_noise=BoxNoise(lateral=0.0, depth=0.0015, size=0.0, yaw=0.0, dropout=0.0),
    )


def hand_box(links: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Centre, size and orientation, from the poses of `LINKS`."""
    left, right = links[:, FINGERS, :3].unbind(1)
    opening = (left - right).norm(dim=-1)
    sides = [torch.full_like(opening, side) for side in (panda.FINGER_WIDTH, panda.FINGER_LENGTH)]
    return links[:, TOOL, :3], torch.stack([sides[0], opening, sides[1]], 1), links[:, TOOL, 3:]


def joint_action(links: Tensor, command: Command, arm: ArmControl) -> Tensor:
    """ManiSkill's action for a command: one step of damped least squares, and the gripper."""
    tool, quat = links[:, TOOL, :3], links[:, TOOL, 3:]
    wanted = command.position.clamp(
        tool.new_tensor(arm.workspace_low), tool.new_tensor(arm.workspace_high)
    )
    turn = quat_multiply(command.quat_wxyz, quat_inverse(quat))
    turn = limit_length(2 * torch.where(turn[:, :1] < 0, -turn, turn)[:, 1:], _MAX_TURN)
    error = torch.cat([limit_length(wanted - tool, arm.max_lead), _TURN_WEIGHT * turn], 1)

    axes = axes_of(links[:, JOINTS, 3:])[2]
    sweeps = torch.linalg.cross(axes, tool[:, None] - links[:, JOINTS, :3])
    jacobian = torch.cat([sweeps, _TURN_WEIGHT * axes], 2).mT
    damped = jacobian @ jacobian.mT + _DAMPING**2 * torch.eye(6, device=tool.device)
    step = (jacobian.mT @ torch.linalg.solve(damped, error[..., None]))[..., 0] / _JOINT_STEP
    step = step / step.abs().amax(1, keepdim=True).clamp(min=1)
    return torch.cat([step, 1 - 2 * command.grasp[:, None].float()], 1)
