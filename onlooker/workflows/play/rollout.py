"""A policy's episodes in one world, moment by moment."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from onlooker.core.scene_graph import SceneGraph
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.policies.evaluation import run_policy
from onlooker.policies.seeds import evaluation_seed
from onlooker.runtime.policy import Policy

_OUTCOME_SECONDS = 1.5


@dataclass(frozen=True)
class Moment:
    geom_xpos: np.ndarray
    geom_xmat: np.ndarray
    graph: SceneGraph[np.ndarray]
    stage: int
    progress: float
    """Of the stage, from 0 to 1."""
    caption: str


class Rollout:
    def __init__(self, policy: Policy, seed: int, device: str) -> None:
        self.policy = policy
        task = make_task(policy.task)
        self.simulation = Simulation(task, 1, seed=evaluation_seed(seed), device=device)
        self.outcomes: list[bool] = []
        """True success of each episode that was played to its end."""

    def episode(self) -> Iterator[Moment]:
        """A new episode. Its last moment is held for a while, captioned with the outcome."""
        simulation, stages = self.simulation, self.policy.stages
        simulation.reset()
        for action in run_policy(self.policy, simulation):
            stage = int(action.stage[0])
            doing = "planned move" if action.planned[0] else f"move {stages[stage].mover}"
            moment = Moment(
                np.array(simulation.physics.geom_xpos[0].tolist()),
                np.array(simulation.physics.geom_xmat[0].tolist()),
                simulation.graph().map(lambda array: array[0].cpu().numpy()),
                stage,
                float(action.progress[0].clip(0, 1)),
                f"Stage {stage + 1} of {len(stages)}: {doing}",
            )
            yield moment
        success = bool(simulation.task.success(simulation.scene) & ~simulation.spoiled)
        self.outcomes.append(success)
        last = replace(moment, caption="Success" if success else "No success")
        yield from [last] * round(_OUTCOME_SECONDS / simulation.period)
