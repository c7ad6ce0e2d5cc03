"""A task's true state as the pay of a staged policy, with our own terms and weights."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from onlooker.core.errors import OnlookerError
from onlooker.envs.regions.simulation import RegionsSimulation
from onlooker.envs.rotations import wrap
from onlooker.envs.simulation import Simulation
from onlooker.graph_reward.baselines.layout import GoalBoxes
from onlooker.policies.manipulation.memory import Memory
from onlooker.policies.manipulation.shaping import stage_reward
from onlooker.policies.manipulation.staged_policy import StagedPolicy
from onlooker.policies.manipulation.targets import Target, pick_object
from onlooker.policies.pushing.shaping import PushingPay


class WrittenPolicy(StagedPolicy):
    def _choose_among_look_alikes(self, memory: Memory) -> Memory:
        """The nearest to the stage's goal, since written steps give each the place on its side."""
        target = self.targets(memory)
        goal = pick_object(memory.centers, target.mover) + target.to_goal
        chosen = super()._choose_among_look_alikes(replace(memory, hand_position=goal))
        return replace(chosen, hand_position=memory.hand_position)


class WrittenPay:
    """Progress, grip and heading come from the true state. A body's nth stage is its nth step."""

    def __init__(self, simulation: Simulation, goals: GoalBoxes) -> None:
        self._simulation, task = simulation, simulation.task
        bodies = [step.body for step in task.written_steps(simulation.scene)]
        movers = [stage.mover for stage in goals.stages]
        table = []
        for number, mover in enumerate(movers):
            earlier = movers[:number].count(mover)
            own = {
                name: [at for at, body in enumerate(bodies) if body == name][earlier:]
                for name in goals.track_ids
            }
            if not own[mover]:
                raise OnlookerError(
                    f"The demonstrations move {', '.join(movers)}, and {task.name}'s written "
                    f"steps move {', '.join(bodies)}. Give demonstrations of those steps."
                )
            table.append([(steps or own[mover])[0] for steps in own.values()])
        self._step = torch.tensor(table, device=simulation.device)
        self._travel = torch.tensor([model.travel for model in goals.models]).to(simulation.device)

    def __call__(self, before: Memory, after: Memory, target: Target) -> Tensor:
        scene = self._simulation.scene
        steps = [
            torch.column_stack(
                [
                    step.grip - after.hand_position,
                    wrap(step.grip_yaw - after.hand_yaw, step.grip_period),
                    step.left * ~step.done,
                ]
            )
            for step in self._simulation.task.written_steps(scene)
        ]
        true = pick_object(torch.stack(steps, 1), self._step[target.stage, _body(after, target)])
        return stage_reward(
            before,
            replace(after, progress=1 - true[:, 4] / self._travel[target.stage]),
            target._replace(to_grip=true[:, :3], to_grip_yaw=true[:, 3]),
        )


class WrittenPushingPay:
    """Progress is the block's true nearness to the region's middle, and the grip is its centre."""

    def __init__(self, simulation: RegionsSimulation, goals: GoalBoxes, pay: PushingPay) -> None:
        self._simulation, self._pay = simulation, pay
        nodes = list(map(simulation.graph().index, goals.track_ids))
        self._node = torch.tensor(nodes, device=simulation.device)
        self._travel = torch.tensor([model.travel for model in goals.models]).to(simulation.device)

    def __call__(self, before: Memory, after: Memory, target: Target) -> Tensor:
        worlds = self._simulation
        block = pick_object(worlds.blocks, self._node[_body(after, target)])[:, :2]
        left = (block - worlds.region[:, :2]).norm(dim=-1)
        return self._pay(
            before,
            replace(after, progress=1 - left / self._travel[target.stage]),
            target._replace(to_grip=nn.functional.pad(block - worlds.grip, (0, 1))),
        )


def _body(memory: Memory, target: Target) -> Tensor:
    """Which of the inputs is the stage's mover now."""
    return target.mover + memory.places.gather(1, target.mover[:, None])[:, 0].long()
