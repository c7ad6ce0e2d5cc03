"""MAGICAL's arena, where a wheeled robot brings blocks to the region of their colour."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.envs.regions.camera import RIG
from onlooker.envs.regions.layouts import check_variant
from onlooker.envs.regions.picture import CAMERA
from onlooker.envs.regions.simulation import RegionsSimulation
from onlooker.envs.regions.takes import takes
from onlooker.envs.simulation import ArmWorlds
from onlooker.envs.tasks import REGIONS
from onlooker.graph_reward.probe import Probe
from onlooker.graph_reward.reward import GraphReward
from onlooker.policies.evaluation import Evaluation
from onlooker.policies.manipulation.ledger import Demos
from onlooker.policies.manipulation.practice import Practice
from onlooker.policies.pushing.evaluation import evaluate_pusher
from onlooker.policies.pushing.policy import PushingPolicy, build_pusher
from onlooker.policies.pushing.policy_file import Pusher, export_pusher
from onlooker.policies.pushing.shaping import PushingPay
from onlooker.policies.seeds import training_seed
from onlooker.workflows.play.regions import RegionsRollout
from onlooker.workflows.run_folder import RunConfig
from onlooker.workflows.venues.venue import Filming, Pupil, Shown, Venue


class RegionsVenue(Venue):
    """With no variant, a policy is judged and played in the one that it was taught in."""

    task = REGIONS

    def __init__(self, variant: str | None) -> None:
        check_variant(variant)
        self._variant = variant

    def _script(self, seed: int, filming: Filming) -> Iterator[Shown]:
        source = f"scripted {REGIONS} ({self._variant or 'demo'}), seed {seed}"
        for take in takes(self._variant, seed):
            yield Shown(source, take.graph, CAMERA, partial(take.frames, CAMERA.width))

    def pupil(
        self, run: Path, config: RunConfig, reward: GraphReward, demos: Demos, probe: Probe | None
    ) -> Pupil:
        arenas = self.practice_worlds(config)
        known = arenas.graph().ids_with_role("object")
        if strange := [name for name in reward.track_ids if name not in known]:
            raise OnlookerError(
                f"The demonstrations show {', '.join(strange)}, which {REGIONS} lacks. "
                f"Make them with `onlooker record {REGIONS}`."
            )
        policy = build_pusher(reward, demos, RIG, training_seed(config.seed))
        # Practice hands a policy's commands to its worlds unread.
        lesson = Practice(policy, cast(ArmWorlds, arenas), PushingPay(policy, demos), probe)
        return Pupil(lesson, policy.stages, partial(self.export, policy))

    def practice_worlds(self, config: RunConfig) -> RegionsSimulation:
        seed = training_seed(config.seed)
        return RegionsSimulation(
            config.num_envs, variant=self._variant, seed=seed, device=config.device
        )

    def export(self, policy: PushingPolicy, path: Path, source: Mapping[str, Any]) -> None:
        reward, notes = policy.reward, {"task": REGIONS, "variant": self._variant, "source": source}
        export_pusher(policy, path, reward.track_ids, reward.stages, policy.width, notes)

    def evaluate(
        self,
        policy: Path,
        episodes: int,
        seed: int,
        device: str,
        rig: Path | None,
        progress: Progress,
    ) -> Evaluation:
        return evaluate_pusher(*self._opened(policy), episodes, seed, device, progress)

    def rollout(self, policy: Path, seed: int, device: str, rig: Path | None) -> RegionsRollout:
        return RegionsRollout(*self._opened(policy), seed, device)

    def _opened(self, policy: Path) -> tuple[Pusher, str | None]:
        pusher = Pusher(policy)
        return pusher, self._variant or pusher.metadata.get("variant")
