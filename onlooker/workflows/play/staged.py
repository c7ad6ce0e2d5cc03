"""A staged policy's episodes, moment by moment."""

from collections.abc import Iterator
from pathlib import Path

from onlooker.envs.simulation import Simulation
from onlooker.policies.evaluation import rig_for, run_policy, task_for
from onlooker.policies.seeds import evaluation_seed
from onlooker.runtime.policy import Policy
from onlooker.workflows.play.moment import Moment, PandaRollout


class StagedRollout(PandaRollout):
    def __init__(
        self, policy: Policy, seed: int, device: str, rig_file: Path | None = None
    ) -> None:
        self._policy, task, rig = policy, task_for(policy), rig_for(policy, rig_file)
        self._simulation = Simulation(task, 1, seed=evaluation_seed(seed), device=device, rig=rig)
        super().__init__(self._simulation, len(policy.stages))

    def _moments(self) -> Iterator[Moment]:
        simulation, stages = self._simulation, self._policy.stages
        simulation.reset()
        for action in run_policy(self._policy, simulation):
            stage = int(action.stage[0])
            doing = "planned move" if action.planned[0] else f"move {stages[stage].mover}"
            yield Moment(
                *self._poses_and_time(),
                float(action.progress[0].clip(0, 1)),
                f"Stage {stage + 1} of {len(stages)}: {doing}",
                stage,
                simulation.graph().map(lambda array: array[0].cpu().numpy()),
            )
