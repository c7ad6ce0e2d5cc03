"""A learned policy per stage, and the planned move that joins them. This is what is exported.

Each stage runs: let go, travel to above the next grip, then the learned policy until the reward
finds its object at the goal and at rest. Only the learned policy grasps or moves anything.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from onlooker.core import panda
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import NodeState
from onlooker.envs.robots.panda import Command
from onlooker.envs.rotations import downward_quat, limit_length, turn, wrap, yaw_of, yaw_quat
from onlooker.policies.gripper import command_steps, latch
from onlooker.policies.manipulation.guide import HOLDS_WITHIN, Guide
from onlooker.policies.manipulation.ledger import DONE, IN_HAND, Demos, Ledger, StageReward
from onlooker.policies.manipulation.memory import FINISHED, LEARNED, LET_GO, TRAVEL, Memory
from onlooker.policies.manipulation.targets import Target, Targets, pick_object
from onlooker.policies.networks import ActorCritic

ACTIONS = 5  # A step along x, y and z, a turn, and the gripper.
TURN_SCALE = 0.25

CLEARANCE, KNOB = 0.04, 0.015
ARRIVED_WITHIN, ABOVE_WITHIN = 0.02, 0.03
# Half the room that the hand takes, across and along its fingers' travel.
HAND_ROOM = (0.06, 0.12)
ALIGNED_WITHIN = 0.15
OPEN_WITHIN = 0.01
PLANNED_SECONDS = 5.0
APPROACH_SECONDS = 4.0

SETTLED = 0.85
UNSETTLED = 0.05
UNDONE_BEYOND = 0.02
# Rest is judged against the noise, so with none nothing would ever be at rest.
_LEAST_JITTER = 0.0015


class StagedPolicy(nn.Module):
    """Inputs hold the reward's objects in its order, then the hand."""

    memory_type: type[Memory] = Memory
    lifts = True
    """Whether it could put one object on another."""
    yaw_period: Tensor
    step_limit: Tensor

    def __init__(
        self,
        reward: StageReward,
        guides: Sequence[Guide],
        square: Sequence[bool],
        rig: Rig,
        demos: Demos,
    ) -> None:
        super().__init__()
        self.reward, self.rig = reward, rig
        self.ledger = Ledger(reward, demos, UNDONE_BEYOND)
        self.requires_grad_(False)
        self._keeps_hold = guides[-1].keeps_hold
        self.objects, self.stages = len(reward.track_ids), len(guides)
        self.targets = Targets(
            reward.stages,
            guides,
            dict(zip(reward.track_ids, square, strict=True)),
            reward.look_alikes if self.lifts else (),
        )
        self.register_buffer("yaw_period", torch.where(torch.tensor(square), 0.5, 2.0) * math.pi)
        seconds = torch.tensor([APPROACH_SECONDS + 1.5 * guide.motion_seconds for guide in guides])
        self.register_buffer("step_limit", (seconds * rig.arm.rate_hz).round())
        self._gripper_steps = command_steps(rig)
        self._jitter = max(rig.box_noise.depth, _LEAST_JITTER)

        self.width = self.memory_type.width(self.objects, self.stages)
        blank = self.recall(torch.zeros(1, self.width))
        terms = self._feature_terms(blank, self.targets(blank))
        self.feature_layout = [(name, term.shape[1]) for name, term in terms.items()]
        self.model = self._new_model(self.ledger.skills, ACTIONS)

    def _new_model(self, heads: int, actions: int) -> ActorCritic:
        model = ActorCritic(heads, sum(size for _, size in self.feature_layout), actions)
        # Doing nothing costs about 1 a step.
        nn.init.constant_(model.critic.biases[-1], -1.0)
        return model

    def forward(
        self, center: Tensor, size: Tensor, quat_wxyz: Tensor, node_state: Tensor, state_in: Tensor
    ) -> tuple[Tensor, ...]:
        memory = self.observe(center, size, quat_wxyz, node_state, self.recall(state_in))
        target = self.targets(memory)
        action = self.model(self.features(memory, target), self.ledger.skill[target.stage])
        return self._outputs(*self.act(memory, target, action))

    def _outputs(self, command: Any, memory: Memory) -> tuple[Tensor, ...]:
        stage = memory.stage.long().clamp(max=self.stages - 1)
        planned, finished = memory.phase != LEARNED, memory.phase == FINISHED
        return *command, stage, memory.progress, planned, finished, memory.pack()

    def recall(self, state: Tensor) -> Memory:
        return self.memory_type.unpack(state, self.objects, self.stages)

    def observe(
        self, center: Tensor, size: Tensor, quat_wxyz: Tensor, node_state: Tensor, before: Memory
    ) -> Memory:
        """Take in a frame, and switch phase or stage where it calls for that."""
        yaw, started = yaw_of(quat_wxyz), before.started
        if self.reward.look_alikes:
            places = nn.functional.pad(before.places, (0, 1)).long()
            places = places + torch.arange(self.objects + 1, device=places.device)
            center, size, yaw, node_state = reordered(places, center, size, yaw, node_state)
        surprise = center[:, :-1] - before.centers
        # Smooth hard within the camera's noise, and follow at once beyond it.
        gain = (0.3 + surprise.square().sum(-1) / (5 * self._jitter) ** 2).clamp(max=1)
        known = node_state[:, :-1] != NodeState.ABSENT.value
        gain = torch.maximum(gain, 1 - started[:, None]) * known
        shift = gain[..., None] * surprise
        turned = wrap(yaw[:, -1] - before.hand_yaw)
        hand_motion = torch.cat([center[:, -1] - before.hand_position, turned[:, None]], 1)
        size_gain = torch.maximum(1 - started, started * 0.2)[:, None] * known
        memory = replace(
            before,
            started=torch.ones_like(started),
            centers=before.centers + shift,
            yaws=before.yaws + gain * wrap(yaw[:, :-1] - before.yaws, self.yaw_period),
            sizes=before.sizes + size_gain[..., None] * (size[:, :-1] - before.sizes),
            hand_position=center[:, -1],
            hand_yaw=yaw[:, -1],
            hand_motion=hand_motion * started[:, None],
            opening=size[:, -1, 1],
        )
        if self.reward.look_alikes:
            memory = self._choose_among_look_alikes(memory)
        progress, at_goal = self.judge(memory)
        target = self.targets(memory)
        at_rest = pick_object(shift, target.mover).norm(dim=-1) < 2 * self._jitter
        there = at_goal.gather(1, target.stage[:, None])[:, 0] & at_rest
        memory.settled = (memory.settled + there.float()) / 2
        memory.progress = progress.gather(1, target.stage[:, None])[:, 0]
        beyond = self.reward.beyond_goals(memory.centers, yaw_quat(memory.yaws))
        memory.slipping = self.ledger.slipping(memory.slipping, beyond, memory.stage)
        shut = (memory.opening - target.opening).abs() < OPEN_WITHIN
        holding = (memory.grasping > 0.5) & shut & (target.to_grip.norm(dim=-1) < HOLDS_WITHIN)
        switched = self._switch(memory, target)
        holding &= switched.stage == memory.stage
        switched.record = self.ledger.record(switched.slipping, switched.stage, holding)
        return switched

    def judge(self, memory: Memory) -> tuple[Tensor, Tensor]:
        """Each stage's progress, and whether its goal holds."""
        return self.reward(memory.centers, memory.sizes, yaw_quat(memory.yaws))

    def features(self, memory: Memory, target: Target) -> Tensor:
        return torch.cat(list(self._feature_terms(memory, target).values()), 1)

    def act(self, memory: Memory, target: Target, action: Tensor) -> tuple[Command, Memory]:
        """Turn the learned action, or the planned move in its place, into a command."""
        learned, lead = memory.phase == LEARNED, self.rig.arm.max_lead
        step = action[:, :4].clamp(-1, 1) * learned[:, None]
        planned_move, planned_turn = self._planned(memory, target)
        travelling = memory.phase == TRAVEL
        move = turn(step[:, :3], target.frame_yaw) * lead + planned_move * travelling[:, None]
        yaw = memory.hand_yaw + step[:, 3] * TURN_SCALE + planned_turn * travelling

        lets_go = (memory.phase != FINISHED).float()
        grip = torch.where(learned, action[:, 4], -lets_go)
        grasping, wait = latch(grip, memory.grasping, memory.gripper_wait, self._gripper_steps)
        command = Command(
            memory.hand_position + limit_length(move, lead), downward_quat(yaw), grasping
        )
        return command, replace(
            memory, grasping=grasping.float(), gripper_wait=wait, last_action=step
        )

    def _choose_among_look_alikes(self, memory: Memory) -> Memory:
        """Only between attempts: a learned policy keeps the object that it began with."""
        order = self.ledger.best_order(
            self.reward, memory.centers, yaw_quat(memory.yaws), memory.hand_position, memory.stage
        )
        same = self.ledger.swaps[0]
        order = torch.where((memory.phase < LEARNED)[:, None], order, same)
        centers, sizes, yaws, places = reordered(
            order, memory.centers, memory.sizes, memory.yaws, memory.places + same
        )
        slipping = memory.slipping * (order == same).all(1, keepdim=True)
        return replace(
            memory, centers=centers, sizes=sizes, yaws=yaws, places=places - same, slipping=slipping
        )

    def _planned(self, memory: Memory, target: Target) -> tuple[Tensor, Tensor]:
        """Rise until clear of every box, cross to above the next grip, and come down to it."""
        tops = memory.centers[..., 2] + memory.sizes[..., 2] / 2
        above = target.to_grip[:, :2].norm(dim=-1) < ABOVE_WITHIN
        aligned = wrap(target.usual_grip_yaw - memory.hand_yaw).abs() < 2 * ALIGNED_WITHIN
        passed = (above & aligned)[:, None] & ~_under_hand(memory)
        top = torch.where(passed, -1.0, tops).amax(1)
        # A knob stands above its lid's box.
        rise = (
            torch.maximum(top - memory.hand_position[:, 2], target.to_grip[:, 2] + KNOB) + CLEARANCE
        )
        crosses = (rise < ARRIVED_WITHIN) & (memory.stage < self.stages)
        move = torch.cat([target.to_grip[:, :2] * crosses[:, None], rise[:, None]], 1)
        turning = wrap(target.usual_grip_yaw - memory.hand_yaw).clamp(-TURN_SCALE, TURN_SCALE)
        return move, turning * crosses

    def _switch(self, memory: Memory, target: Target) -> Memory:
        phase, steps = memory.phase, memory.phase_steps + 1
        overdue = steps > PLANNED_SECONDS * self.rig.arm.rate_hz
        released = (memory.grasping < 0.5) & (memory.opening > panda.MAX_OPENING - OPEN_WITHIN)
        has_let_go = (phase == LET_GO) & (released | overdue)

        withdrawing = memory.stage >= self.stages
        unsettled = withdrawing & (memory.settled < UNSETTLED)
        due = self.ledger.first_undone(memory.slipping, memory.stage - unsettled.float())
        falls_back = (phase == TRAVEL) & (due < memory.stage)
        move, turning = self._planned(memory, target)
        there = (move.norm(dim=-1) < ARRIVED_WITHIN) & (turning.abs() < ALIGNED_WITHIN)
        arrives = (phase == TRAVEL) & (there | overdue) & ~falls_back

        done = (phase == LEARNED) & (memory.settled > SETTLED)
        gives_up = (phase == LEARNED) & (steps >= self.step_limit[target.stage])
        next_phase = torch.where(has_let_go, TRAVEL, phase)
        next_phase = torch.where(arrives, LEARNED + withdrawing.float(), next_phase)
        next_phase = torch.where(done | gives_up, LET_GO, next_phase)
        stage = torch.where(falls_back, due, memory.stage + done.float())
        if self._keeps_hold:
            next_phase = torch.where(stage >= self.stages, FINISHED, next_phase)
        return replace(
            memory,
            stage=stage,
            phase=next_phase,
            phase_steps=steps * ((next_phase == phase) & ~falls_back),
            settled=memory.settled * ~(done & (stage < self.stages) | falls_back),
        )

    def _feature_terms(self, memory: Memory, target: Target) -> dict[str, Tensor]:
        """Lengths are in decimetres, with a saturating copy where millimetres matter."""
        hand, order = memory.hand_position[:, None], self.ledger.mover_first[target.stage]
        centers, record = reordered(order, memory.centers, memory.record)
        vectors = [target.to_grip, target.to_goal, memory.hand_motion[:, :3]]
        vectors_and_objects = torch.cat([torch.stack(vectors, 1), centers - hand], 1)
        local = 10 * turn(vectors_and_objects, -target.frame_yaw[:, None])
        to_grip, to_goal, hand_motion, *objects = local.unbind(1)
        heading = memory.hand_yaw - target.frame_yaw
        gripper = [
            memory.opening / panda.MAX_OPENING,
            memory.grasping,
            memory.gripper_wait / self._gripper_steps,
        ]
        turns = [target.to_grip_yaw, heading.sin(), heading.cos(), 10 * memory.hand_motion[:, 3]]
        return {
            "to grip": torch.cat([to_grip, torch.tanh(5 * to_grip)], 1),
            "to goal": torch.cat([to_goal, torch.tanh(5 * to_goal)], 1),
            "hand motion": 5 * hand_motion,
            "headings": torch.stack([*turns, target.to_goal_yaw], 1),
            "gripper": torch.stack(gripper, 1),
            "last action": memory.last_action,
            "settled": memory.settled[:, None],
            "record": torch.cat([record == IN_HAND, record == DONE], 1).float(),
            **{f"to {n}": to for n, to in zip(self.reward.track_ids, objects, strict=True)},
        }


def _under_hand(memory: Memory) -> Tensor:
    """Which boxes the hand would meet on its way straight down."""
    apart = memory.hand_position[:, None] - memory.centers
    local, half = turn(apart, -memory.yaws), memory.sizes / 2
    gap = local - torch.maximum(torch.minimum(local, half), -half)
    gap = turn(gap, memory.yaws - memory.hand_yaw[:, None]).abs()
    return (gap[..., 0] < HAND_ROOM[0]) & (gap[..., 1] < HAND_ROOM[1])


def reordered(order: Tensor, *per_object: Tensor) -> list[Tensor]:
    """Tensors (worlds, objects) or (worlds, objects, width), each world in its own order."""
    return [
        part.gather(1, order if part.ndim == 2 else order[..., None].expand(-1, -1, part.shape[2]))
        for part in per_object
    ]
