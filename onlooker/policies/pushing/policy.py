"""A learned policy per stage, which drives, turns and grips. This is what is exported.

The filtering of boxes, the ledger and the choice among look-alikes are the Panda's. The only
planned move is to open the fingers and back away from an object that is done.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor, nn

from onlooker.core.rig import Rig
from onlooker.envs.regions import robot
from onlooker.envs.rotations import turn
from onlooker.policies.manipulation.building import build_policy
from onlooker.policies.manipulation.guide import Guide
from onlooker.policies.manipulation.ledger import DONE, IN_HAND, Demos, StageReward
from onlooker.policies.manipulation.memory import FINISHED, LEARNED, LET_GO, TRAVEL, Memory
from onlooker.policies.manipulation.staged_policy import SETTLED, StagedPolicy, reordered
from onlooker.policies.manipulation.targets import Target, pick_object
from onlooker.policies.pushing.keep_out import KeepOut

_OPENING_STEPS, _LONGEST_LETTING_GO = 2, 8
_CLEAR = 0.26
_INTRUDES = 0.8


class PushingPolicy(StagedPolicy):
    """Its commands are the robot's action numbers."""

    lifts = False

    def __init__(
        self,
        reward: StageReward,
        guides: Sequence[Guide],
        square: Sequence[bool],
        rig: Rig,
        demos: Demos,
    ) -> None:
        super().__init__(reward, guides, square, rig, demos)
        self.keep_out = KeepOut(reward, demos)
        self.model = self._new_model(self.ledger.skills, robot.CONTROLS)

    def _outputs(self, command: Tensor, memory: Memory) -> tuple[Tensor, ...]:
        return command, memory.pack(), memory.stage.long(), memory.progress

    def observe(
        self, center: Tensor, size: Tensor, quat_wxyz: Tensor, node_state: Tensor, before: Memory
    ) -> Memory:
        memory = super().observe(center, size, quat_wxyz, node_state, before)
        target = self.targets(memory)
        between = target.to_grip.norm(dim=-1) < half_width(memory, target)
        holding = between & (memory.grasping > 0.5) & (memory.phase == LEARNED)
        return replace(memory, record=self.ledger.record(memory.slipping, memory.stage, holding))

    def judge(self, memory: Memory) -> tuple[Tensor, Tensor]:
        """No goal holds while a barred object is on an anchor, or earlier work is slipping."""
        progress, at_goal = super().judge(memory)
        clean = self.keep_out(memory.centers, memory.sizes) < _INTRUDES
        return progress, at_goal & (clean & (memory.slipping.amax(1) == 0))[:, None]

    def act(  # type: ignore[override]
        self, memory: Memory, target: Target, action: Tensor
    ) -> tuple[Tensor, Memory]:
        learned = (memory.phase == LEARNED)[:, None]
        backing = ((memory.phase == LET_GO) & (memory.phase_steps >= _OPENING_STEPS)).float()
        planned = torch.stack([-backing, 0 * backing, 0 * backing - 1], 1)
        controls = torch.where(learned, action.clamp(-1, 1), planned)
        last_action = nn.functional.pad(controls[:, :2] * learned, (0, 2))
        acted = replace(memory, grasping=(controls[:, 2] > 0).float(), last_action=last_action)
        return robot.discrete_action(controls), acted

    def _switch(self, memory: Memory, target: Target) -> Memory:
        """There is nowhere to travel to, so `TRAVEL` is one step in which the ledger is read."""
        phase, steps = memory.phase, memory.phase_steps + 1
        away = (memory.centers - memory.hand_position[:, None]).norm(dim=-1)
        clear = ((away < _CLEAR).float() @ self.ledger.moves.T).amax(1) == 0
        has_let_go = (phase == LET_GO) & (clear | (steps >= _LONGEST_LETTING_GO))
        due = self.ledger.first_undone(memory.slipping, memory.stage)
        between = (phase == TRAVEL) | (phase == FINISHED)
        falls_back = between & (due < memory.stage)

        done = (phase == LEARNED) & (memory.settled > SETTLED)
        gives_up = (phase == LEARNED) & (steps >= self.step_limit[target.stage])
        next_phase = torch.where(between, LEARNED + (memory.stage >= self.stages).float(), phase)
        next_phase = torch.where(has_let_go | falls_back, TRAVEL, next_phase)
        next_phase = torch.where(done | gives_up, LET_GO, next_phase)
        return replace(
            memory,
            stage=torch.where(falls_back, due, memory.stage + done.float()),
            phase=next_phase,
            phase_steps=steps * (next_phase == phase),
            settled=memory.settled * (next_phase == LEARNED),
        )

    def _feature_terms(self, memory: Memory, target: Target) -> dict[str, Tensor]:
        """Vectors are as the robot faces them, with a saturating copy where centimetres matter."""
        order = self.ledger.mover_first[target.stage]
        centers, record = reordered(order, memory.centers, memory.record)
        vectors = torch.stack([target.to_grip, target.to_goal, memory.hand_motion[:, :3]], 1)
        vectors = torch.cat([vectors, centers - memory.hand_position[:, None]], 1)
        local = 3 * turn(vectors, -memory.hand_yaw[:, None])[..., :2]
        to_grip, to_goal, motion, *objects = local.unbind(1)
        headings = [bearing(memory, target), memory.hand_yaw.sin(), memory.hand_yaw.cos()]
        return {
            "to grip": torch.cat([to_grip, torch.tanh(3 * to_grip)], 1),
            "to goal": torch.cat([to_goal, torch.tanh(3 * to_goal)], 1),
            "hand motion": 4 * torch.cat([motion, memory.hand_motion[:, 3:]], 1),
            "headings": torch.stack(headings, 1),
            "place": 2 * memory.hand_position[:, :2],
            "gripper": torch.stack([10 * memory.opening, memory.grasping], 1),
            "last action": memory.last_action[:, :2],
            "settled": memory.settled[:, None],
            "record": torch.cat([record == IN_HAND, record == DONE], 1).float(),
            **{f"to {n}": to for n, to in zip(self.reward.track_ids, objects, strict=True)},
        }


def bearing(memory: Memory, target: Target) -> Tensor:
    """How far the robot must turn on the spot to face the grip."""
    ahead, left, _ = turn(target.to_grip, -memory.hand_yaw).unbind(-1)
    return torch.atan2(left, ahead + robot.GRIP_AHEAD)


def half_width(memory: Memory, target: Target) -> Tensor:
    return pick_object(memory.sizes, target.mover)[:, 0] / 2


def build_pusher(
    reward: StageReward,
    demos: Demos,
    rig: Rig,
    seed: int,
    kind: type[PushingPolicy] = PushingPolicy,
) -> PushingPolicy:
    """Look-alikes in `demos` must be named as the stages name them."""
    return cast(PushingPolicy, build_policy(reward, demos, rig, seed, kind))
