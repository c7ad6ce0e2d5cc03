"""The Panda at its table, with a task's objects or those of a rebuilt scene."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import write_json
from onlooker.core.progress import Progress
from onlooker.core.rig import Rig
from onlooker.envs.depth_camera import DepthCamera
from onlooker.envs.expert import Demonstration, demonstrate
from onlooker.envs.rendering import Renderer
from onlooker.envs.scene import build_model
from onlooker.envs.simulation import Simulation
from onlooker.envs.task import Task
from onlooker.envs.tasks import OWN, make_task
from onlooker.graph_reward.probe import Probe
from onlooker.graph_reward.reward import GraphReward
from onlooker.perception.live.things import things_as_dict
from onlooker.perception.store import Episode, open_episodes
from onlooker.policies.evaluation import Evaluation, evaluate_policy
from onlooker.policies.manipulation.building import build_policy
from onlooker.policies.manipulation.export import export_policy
from onlooker.policies.manipulation.guide import hand_of
from onlooker.policies.manipulation.ledger import Demos
from onlooker.policies.manipulation.practice import Practice
from onlooker.policies.manipulation.staged_policy import StagedPolicy
from onlooker.policies.seeds import training_seed
from onlooker.runtime.policy import Policy
from onlooker.workflows.own_task.gathering import gather
from onlooker.workflows.own_task.scene import rig_shown, scene_task, things_of
from onlooker.workflows.own_task.sureness import judge_checks
from onlooker.workflows.play.staged import StagedRollout
from onlooker.workflows.run_folder import DEMOS, FORMAT_VERSION, JUDGE_JSON, RunConfig
from onlooker.workflows.venues.venue import Filming, Pupil, Shown, Venue


class TableVenue(Venue):
    takes_rig = True

    def __init__(self, task: str) -> None:
        self.task, self._scene = task, None if task == OWN else make_task(task)

    def _script(self, seed: int, filming: Filming) -> Iterator[Shown]:
        task, rig = make_task(self.task), filming.rig or Rig()
        model, camera = build_model(task, rig), rig.camera.scaled(filming.scale)
        renderer, sensor = Renderer(model, camera), DepthCamera(model, rig, None, camera)

        def depths(shown: Demonstration, number: int) -> Iterator[np.ndarray]:
            noise = np.random.default_rng([seed, number])
            for xpos, xmat in zip(shown.geom_xpos, shown.geom_xmat, strict=True):
                yield sensor.render(noise, geom_xpos=xpos, geom_xmat=xmat)

        for number, shown in enumerate(demonstrate(task, seed, rig), 1):
            yield Shown(
                f"scripted {task.name}, seed {seed}",
                shown.graph,
                camera,
                partial(map, renderer.render, shown.geom_xpos, shown.geom_xmat),
                partial(depths, shown, number) if filming.depth else None,
            )

    def gather(self, run: Path, config: RunConfig, progress: Progress) -> None:
        shown = gather(run, config, progress)
        if self._scene is not None:
            check_trainable(shown, self._scene)

    def pupil(
        self, run: Path, config: RunConfig, reward: GraphReward, demos: Demos, probe: Probe | None
    ) -> Pupil:
        seed, rig = training_seed(config.seed), config.stored_rig()
        task, checks = self._scene, []
        surroundings: dict[str, Any] = {}
        if task is None:
            rig = rig_shown(open_episodes(run / DEMOS)[0], rig)
            task = rebuilt = scene_task(run, reward, demos, rig, config.inputs.get("scene"))
            things = [thing for thing in things_of(run) if thing.name in reward.track_ids]
            known = things_as_dict(things) if things else {}
            surroundings = {"scene": rebuilt.as_dict(), "things": known}
            checks = judge_checks(reward, demos)
            judged = {"format_version": FORMAT_VERSION, "checks": list(map(asdict, checks))}
            write_json(run / JUDGE_JSON, judged)
        worlds = _simulation(task, config, rig)
        policy = build_policy(reward, demos, rig, seed)
        export = partial(self.export, policy, **surroundings)
        return Pupil(Practice(policy, worlds, probe=probe), policy.stages, export, checks)

    def practice_worlds(self, config: RunConfig) -> Simulation:
        """Of a task that has its own scene."""
        return _simulation(make_task(self.task), config, config.stored_rig())

    def export(
        self, policy: StagedPolicy, path: Path, source: Mapping[str, Any], **surroundings: Any
    ) -> None:
        export_policy(policy, path, self.task, source, **surroundings)

    def evaluate(
        self,
        policy: Path,
        episodes: int,
        seed: int,
        device: str,
        rig: Path | None,
        progress: Progress,
    ) -> Evaluation:
        return evaluate_policy(Policy(policy), episodes, seed, device, progress, rig)

    def rollout(self, policy: Path, seed: int, device: str, rig: Path | None) -> StagedRollout:
        return StagedRollout(Policy(policy), seed, device, rig)


def _simulation(task: Task, config: RunConfig, rig: Rig) -> Simulation:
    seed = training_seed(config.seed)
    return Simulation(task, config.num_envs, seed=seed, device=config.device, rig=rig)


def check_trainable(episodes: Sequence[Episode], task: Task) -> None:
    """A policy learns in the task's scene, so the demonstrations must show that scene's things."""
    known = [thing.name for thing in task.objects]
    for episode in episodes:
        graph = episode.graph()
        if graph is None:
            raise OnlookerError(f"{episode.path} has no scene graphs. Use `onlooker record`.")
        hand_of(graph)
        if strange := [name for name in graph.ids_with_role("object") if name not in known]:
            raise OnlookerError(
                f"{episode.path} shows {', '.join(strange)}, which {task.name} lacks. "
                f"Its objects are: {', '.join(known)}."
            )
