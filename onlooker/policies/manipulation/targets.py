"""The guides of all stages, laid over a batch of scenes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from onlooker.core.look_alikes import Groups
from onlooker.core.stages import Stage
from onlooker.envs.rotations import turn, wrap
from onlooker.policies.manipulation.guide import Guide, grip_period
from onlooker.policies.manipulation.memory import Memory

# Of two equivalent grips, the hand keeps the one that it is turning to, within this margin.
_GRIP_LOYALTY = 0.2
_LEVEL_WITHIN = 0.01
_COPIED = ("grip_point", "grip_swing", "grip_yaw", "usual_yaw", "opening", "goal_yaw")


class Target(NamedTuple):
    """What each world's current stage asks for. Vectors are in the base frame."""

    stage: Tensor
    mover: Tensor
    frame_yaw: Tensor
    """The anchor's heading. Observations and actions are given in that frame."""
    to_grip: Tensor
    to_grip_yaw: Tensor
    usual_grip_yaw: Tensor
    to_goal: Tensor
    to_goal_yaw: Tensor
    opening: Tensor
    spreads: Tensor
    """Among the demonstrations: of the grip, of its heading, and of the mover's last heading."""
    peers: Tensor
    """Which look-alikes of the mover belong beside it, (worlds, objects)."""


class Targets(nn.Module):
    mover: Tensor
    anchor: Tensor
    anchored: Tensor
    turns_with_anchor: Tensor
    square: Tensor
    period: Tensor
    grip_point: Tensor
    grip_yaw: Tensor
    usual_yaw: Tensor
    opening: Tensor
    aim: Tensor
    aim_from_goal: Tensor
    grip_swing: Tensor
    goal_yaw: Tensor
    faces: Tensor
    spreads: Tensor
    peers: Tensor

    def __init__(
        self,
        stages: Sequence[Stage],
        guides: Sequence[Guide],
        square: dict[str, bool],
        look_alikes: Groups,
    ) -> None:
        super().__init__()
        order, peers = list(square), _peers(stages, guides, look_alikes)
        columns: dict[str, Any] = {
            "mover": [order.index(stage.mover) for stage in stages],
            "anchor": [order.index(stage.anchor or stage.mover) for stage in stages],
            "anchored": [float(stage.anchor is not None) for stage in stages],
            "turns_with_anchor": [float(not square.get(s.anchor or "", True)) for s in stages],
            "square": [square[stage.mover] for stage in stages],
            "period": [grip_period(square[stage.mover]) for stage in stages],
            "peers": [[name in own for name in order] for own in peers],
            # Peers have one mean goal. Within one demonstration they are clear of each other.
            "aim": [g.first_goal if own else g.goal for g, own in zip(guides, peers, strict=True)],
            "faces": [float(math.isfinite(guide.goal_yaw_spread)) for guide in guides],
            "spreads": [
                (g.grip_spread, g.grip_yaw_spread, min(g.goal_yaw_spread, 1)) for g in guides
            ],
        }
        for name in _COPIED:
            columns[name] = [getattr(guide, name) for guide in guides]
        for name, values in columns.items():
            self.register_buffer(name, torch.tensor(values))
        self.register_buffer("aim_from_goal", self.aim - torch.tensor([g.goal for g in guides]))
        self.count = len(stages)

    def forward(self, memory: Memory) -> Target:
        stage = memory.stage.long().clamp(max=self.count - 1)
        poses = torch.cat([memory.centers, memory.yaws[..., None]], -1)
        mover, anchor = (
            pick_object(poses, self.mover[stage]),
            pick_object(poses, self.anchor[stage]),
        )
        frame_yaw = anchor[:, 3] * self.turns_with_anchor[stage]
        goal = anchor[:, :3] * self.anchored[stage, None] + turn(self.aim[stage], frame_yaw)
        offset = turn(mover[:, :3] - goal, -frame_yaw) + self.aim_from_goal[stage]
        swing = (offset[..., None] * self.grip_swing[stage]).sum(1)
        axes = torch.where(self.square[stage], frame_yaw, mover[:, 3])
        grip = mover[:, :3] + turn(self.grip_point[stage] + swing, axes)
        to_goal_yaw = wrap(frame_yaw + self.goal_yaw[stage] - mover[:, 3], math.pi)
        grip_yaw, period = mover[:, 3] + self.grip_yaw[stage], self.period[stage]
        usual = self.usual_yaw[stage]
        usual = usual + wrap(memory.hand_yaw - usual, 2 * math.pi).clamp(
            -_GRIP_LOYALTY, _GRIP_LOYALTY
        )
        return Target(
            stage=stage,
            mover=self.mover[stage],
            frame_yaw=frame_yaw,
            to_grip=grip - memory.hand_position,
            to_grip_yaw=wrap(grip_yaw - memory.hand_yaw, period),
            usual_grip_yaw=usual + wrap(grip_yaw - usual, period),
            to_goal=goal - mover[:, :3],
            to_goal_yaw=to_goal_yaw * self.faces[stage],
            opening=self.opening[stage],
            spreads=self.spreads[stage],
            peers=self.peers[stage],
        )


def _peers(stages: Sequence[Stage], guides: Sequence[Guide], look_alikes: Groups) -> list[set[str]]:
    """For each stage, the look-alikes that end at its anchor and at its height: not in a tower."""
    kind = {name: group for group in look_alikes for name in group}
    ends = [(stage, guide.goal[2]) for stage, guide in zip(stages, guides, strict=True)]
    return [
        {
            other.mover
            for other, other_height in ends
            if other.mover != stage.mover
            and other.mover in kind.get(stage.mover, ())
            and other.anchor == stage.anchor
            and abs(other_height - height) < _LEVEL_WITHIN
        }
        for stage, height in ends
    ]


def pick_object(per_object: Tensor, index: Tensor) -> Tensor:
    """One row of (worlds, objects, width) for each world."""
    return per_object.gather(1, index[:, None, None].expand(-1, 1, per_object.shape[-1]))[:, 0]
