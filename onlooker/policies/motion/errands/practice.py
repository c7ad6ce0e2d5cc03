"""The tracker's practice among the things: it sits on real seats, and carries real boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.envs.rooms.layouts import Room
from onlooker.envs.rooms.worlds import RoomWorlds
from onlooker.policies.motion.acting.gestures import GRIPS_WITHIN, HAND_RADIUS, SQUEEZE
from onlooker.policies.motion.tracking.features import Window
from onlooker.policies.motion.tracking.mirror import Mirror
from onlooker.policies.motion.tracking.practice import TrackingPractice
from onlooker.policies.motion.tracking.reward import Pose, TrackingReward
from onlooker.policies.motion.tracking.world_model import Body, Touches
from onlooker.policies.ppo import Outcome

# Under the pelvis and under each thigh of a seated robot, in the pelvis's frame.
_SAT_ON = ((0.0, 0.0, -0.145), (0.08, 0.1165, -0.135), (0.08, -0.1165, -0.135))
_DROPPED_BELOW = 0.5
_PRESS = {"shoulder_roll": 0.15, "shoulder_yaw": 1.1}
"""Actions that press the palms inwards. More roll would press the wrists, and the box would tip."""
_GRIP_WEIGHT = 0.15


class Lesson(NamedTuple):
    motion: Motion
    room: Room
    share: float


class SeatAndBox(Touches):
    """From a seat's presence, front edge, direction and height, and three numbers for the box."""

    points: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("points", torch.tensor(_SAT_ON), persistent=False)
        sides = Mirror(torch.tensor([0, 2, 1]), torch.ones(3))
        self.mirror = Mirror.joined(sides, sides, sides, Mirror.of_signs([1, 1, 1]))

    def forward(self, body: Body, things: Tensor) -> Tensor:
        has_seat, front, inwards, top, box = things.split([1, 2, 2, 1, 3], 1)
        points = body.position[:, None] + (body.rotation[:, None] * self.points[:, None]).sum(-1)
        height = points[..., 2] - top
        onto = ((points[..., :2] - front[:, None]) * inwards[:, None]).sum(-1)
        over, near = has_seat * torch.sigmoid(onto / 0.02), torch.sigmoid((0.05 - height) / 0.02)
        terms = [
            2 * over * torch.sigmoid(-height / 0.01),
            20 * over * near * (0.05 - height),
            8 * has_seat * near * (onto + 0.1).clamp(0, 0.35),
            box,
        ]
        return torch.cat(terms, 1)


class GrippingReward(TrackingReward):
    """Where a motion's wrists are close together, it also pays for a firm and steady grip."""

    press: Tensor

    def __init__(self) -> None:
        super().__init__()
        press = torch.zeros(len(g1.JOINT_NAMES))
        for joint, action in _PRESS.items():
            for side, inwards in (("left", -1), ("right", 1)):
                press[g1.JOINT_NAMES.index(f"{side}_{joint}_joint")] = inwards * action
        self.register_buffer("press", press, persistent=False)

    def forward(self, poses: Pose, wanted: Window, actions: Tensor) -> Tensor:
        keys = self.key_parts(poses)[1:]
        apart, asked = (parts[..., 1, :] - parts[..., 2, :] for parts in (keys, wanted.key_pos[1:]))
        width = asked.norm(dim=-1, keepdim=True)
        grips = torch.sigmoid((GRIPS_WITHIN - width[..., 0]) / 0.02)
        askew = torch.linalg.cross(apart, asked / width).square().sum(-1)
        slack = ((actions[1:] - self.press) * self.press.sign()).square().sum(-1)
        paid = (1 + askew / 0.02**2).rsqrt() + (1 + slack / 0.6**2).rsqrt()
        return super().forward(poses, wanted, actions) + _GRIP_WEIGHT * grips * (paid - 2)


class RoomPractice(TrackingPractice):
    """`worlds` holds the lessons' rooms, in order."""

    episode_steps = 12 * g1.RATE_HZ

    def __init__(self, lessons: Sequence[Lesson], worlds: RoomWorlds) -> None:
        self._rooms, device = worlds, worlds.device
        self.touches = SeatAndBox()
        things = torch.tensor(np.concatenate([_things(*lesson[:2]) for lesson in lessons]))
        self._things, frames = things.float().to(device), torch.arange(len(things), device=device)
        self._held = self._things[:, -3] > 0
        # A box cannot be put into moving hands, so those episodes start before it is picked up.
        before = (frames * ~self._held).cummax(0).values
        self._first_frames = torch.where(self._held, before - g1.RATE_HZ, frames)
        self._targets = torch.tensor(
            [room.things.index(room.target) for room in worlds.rooms], device=device
        )
        motions, _, shares = zip(*lessons, strict=True)
        super().__init__(motions, shares, worlds, difficulty=1)
        self.reward = GrippingReward().to(device)

    def dynamics_at(self, frames: Tensor, dynamics: Tensor) -> Tensor:
        return torch.cat([super().dynamics_at(frames, dynamics), self._things[frames]], -1)

    def advance(self, action: Tensor) -> Outcome:
        outcome, rooms = super().advance(action), self._rooms
        if not rooms.loose_qpos.shape[1]:
            return outcome
        height = rooms.loose_qpos[rooms.loose_slot(self._targets[rooms.room])][:, 2]
        dropped = self._held[self.frame] & (height < _DROPPED_BELOW) & ~outcome.terminated
        self.disturbed |= dropped
        self._tally[1] += dropped.sum()
        return outcome._replace(truncated=outcome.truncated | dropped)

    def _begin(self, mask: Tensor, frame: Tensor) -> Tensor:
        self._rooms.furnish(mask, self.references.motion_of(frame))
        return self._first_frames[frame]


def _things(motion: Motion, room: Room) -> np.ndarray:
    things, target = np.zeros((len(motion), 9)), room.target
    if target.group == "seat":
        things[:, :6] = np.r_[1, target.front, target.ahead, target.top]
    if target.group == "box":
        apart = np.linalg.norm(motion.key_pos[:, 1] - motion.key_pos[:, 2], axis=1)
        pressed = ((target.half_width + HAND_RADIUS - apart / 2) / SQUEEZE).clip(0, 1)
        things[:, 6:] = np.outer(pressed, (2, 40 * (target.half_width - 0.13), 3 * target.mass - 2))
    return things
