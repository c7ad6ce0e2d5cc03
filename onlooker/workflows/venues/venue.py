"""What the commands ask of the place where a task is taught."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.perception.store import is_demonstrations, open_episodes
from onlooker.workflows.run_folder import DEFAULT_WORLDS, RunConfig, copy_episodes

if TYPE_CHECKING:
    from onlooker.core.rig import Rig
    from onlooker.graph_reward.probe import Probe
    from onlooker.graph_reward.reward import GraphReward
    from onlooker.policies.evaluation import Evaluation
    from onlooker.policies.manipulation.ledger import Demos
    from onlooker.policies.rates import Rate
    from onlooker.policies.training import Lesson
    from onlooker.workflows.play.moment import Rollout


@dataclass(frozen=True)
class Pupil:
    """An untrained policy in its worlds."""

    lesson: Lesson
    stages: int
    export: Callable[[Path, Mapping[str, Any]], None]
    """Writes `policy.onnx`, given its path and what to say of its source."""
    judge_checks: list[Rate] = field(default_factory=list)


class Venue(ABC):
    """A `rig` is only ever given to one that takes it."""

    worlds: Mapping[str, int] = DEFAULT_WORLDS
    takes_rig = False

    def start(self, device: str) -> None:  # noqa: B027
        """Called before any demonstration is made or gathered."""

    @abstractmethod
    def record(
        self, folder: Path, count: int, seed: int, videos: int, rig: Rig | None, progress: Progress
    ) -> None:
        """Top the locked `folder` up to `count` scripted episodes, the first `videos` filmed."""

    def gather(self, run: Path, config: RunConfig, progress: Progress) -> None:
        """Bring what `config.demos_from` holds into the run, as episodes with graphs."""
        source = Path(str(config.demos_from))
        if not is_demonstrations(source):
            raise OnlookerError(
                f"{source} holds no demonstrations. Make some with `onlooker record {config.task}`."
            )
        copy_episodes(open_episodes(source), run)

    @abstractmethod
    def pupil(
        self, run: Path, config: RunConfig, reward: GraphReward, demos: Demos, probe: Probe | None
    ) -> Pupil:
        """Look-alikes in `demos` are named as the stages name them. The lesson feeds the probe."""

    @abstractmethod
    def evaluate(
        self,
        policy: Path,
        episodes: int,
        seed: int,
        device: str,
        rig: Path | None,
        progress: Progress,
    ) -> Evaluation: ...

    @abstractmethod
    def rollout(self, policy: Path, seed: int, device: str, rig: Path | None) -> Rollout:
        """Episodes for `play`."""
