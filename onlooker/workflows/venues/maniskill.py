"""One of ManiSkill's tasks."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.envs.maniskill.expert import demonstrate
from onlooker.envs.maniskill.library import enable_gpu, find_task
from onlooker.envs.maniskill.replay import Replayer
from onlooker.envs.maniskill.simulation import ManiSkillSimulation
from onlooker.envs.tasks import MANISKILL
from onlooker.graph_reward.probe import Probe
from onlooker.graph_reward.reward import GraphReward
from onlooker.perception.datasets.maniskill import maniskill_trajectories
from onlooker.perception.store import is_demonstrations, open_episodes
from onlooker.policies.evaluation import Evaluation
from onlooker.policies.manipulation.building import build_policy
from onlooker.policies.manipulation.export import export_policy
from onlooker.policies.manipulation.guide import hand_of
from onlooker.policies.manipulation.ledger import Demos
from onlooker.policies.manipulation.practice import Practice
from onlooker.policies.maniskill import evaluate_in_maniskill
from onlooker.policies.seeds import training_seed
from onlooker.runtime.policy import Policy
from onlooker.workflows.play.maniskill import ManiSkillRollout
from onlooker.workflows.run_folder import DEMOS, RunConfig
from onlooker.workflows.venues.venue import Filming, Pupil, Shown, Venue

# ManiSkill's own files hold a thousand.
_MOST_TRAJECTORIES = 50
_WORLDS = {"cpu": 64, "cuda": 1024}


class ManiSkillVenue(Venue):
    worlds = _WORLDS

    def __init__(self, env_id: str) -> None:
        find_task(env_id)
        self._env_id, self.task = env_id, MANISKILL + env_id

    def start(self, device: str) -> None:
        if device == "cuda":
            enable_gpu()

    def _script(self, seed: int, filming: Filming) -> Iterator[Shown]:
        for graph in demonstrate(self._env_id, seed):
            yield Shown(f"scripted {self.task}, seed {seed}", graph)

    def gather(self, run: Path, config: RunConfig, progress: Progress) -> None:
        source = Path(str(config.demos_from))
        if is_demonstrations(source):
            super().gather(run, config, progress)
            scene = ManiSkillSimulation(self._env_id, 1).graph()
            for graph in filter(None, (episode.graph() for episode in open_episodes(run / DEMOS))):
                hand_of(graph)
                scene.select(graph.ids_with_role("object"))  # Refuses what the scene lacks.
            return
        shutil.rmtree(run / DEMOS, ignore_errors=True)  # What an interrupted call left.
        done = 0
        for done, shown in enumerate(islice(self._replayed(source), _MOST_TRAJECTORIES), 1):
            self._store(run / DEMOS, shown, filmed=False)
            progress("record", min(done / _MOST_TRAJECTORIES, 0.99), f"{done} demonstrations")
        progress("record", 1.0, f"{done} demonstrations")
        if not done:
            raise OnlookerError(
                f"{source} holds no successful episode of {self._env_id}. Give a trajectory file "
                f"(.h5) that does, a folder of them, or one from `onlooker record {self.task}`."
            )

    def pupil(
        self, run: Path, config: RunConfig, reward: GraphReward, demos: Demos, probe: Probe | None
    ) -> Pupil:
        seed = training_seed(config.seed)
        worlds = ManiSkillSimulation(
            self._env_id, config.num_envs, seed=seed, device=config.device, practice=True
        )
        policy = build_policy(reward, demos, worlds.rig, seed)

        def export(path: Path, source: Mapping[str, Any]) -> None:
            export_policy(policy, path, self.task, source)

        return Pupil(Practice(policy, worlds, probe=probe), policy.stages, export)

    def evaluate(
        self,
        policy: Path,
        episodes: int,
        seed: int,
        device: str,
        rig: Path | None,
        progress: Progress,
    ) -> Evaluation:
        return evaluate_in_maniskill(Policy(policy), self._env_id, episodes, seed, device, progress)

    def rollout(self, policy: Path, seed: int, device: str, rig: Path | None) -> ManiSkillRollout:
        return ManiSkillRollout(Policy(policy), self._env_id, seed)

    def _replayed(self, source: Path) -> Iterator[Shown]:
        replayer = Replayer(self._env_id)
        for file in sorted(source.rglob("*.h5")) if source.is_dir() else [source]:
            for trajectory in maniskill_trajectories(file, self._env_id):
                yield Shown(trajectory.source, replayer.graph(*trajectory))
