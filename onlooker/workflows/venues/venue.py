"""What the commands ask of the place where a task is taught."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.perception.store import (
    add_episode,
    is_demonstrations,
    next_episode_number,
    open_episodes,
    stored_episodes,
)
from onlooker.workflows.run_folder import DEFAULT_WORLDS, RunConfig, copy_episodes

if TYPE_CHECKING:
    import numpy as np

    from onlooker.core.camera import Camera
    from onlooker.core.rig import Rig
    from onlooker.core.scene_graph import SceneGraph
    from onlooker.graph_reward.probe import Probe
    from onlooker.graph_reward.reward import GraphReward
    from onlooker.policies.evaluation import Evaluation
    from onlooker.policies.manipulation.ledger import Demos
    from onlooker.policies.rates import Rate
    from onlooker.policies.training import Lesson
    from onlooker.workflows.play.moment import Rollout


@dataclass(frozen=True)
class Filming:
    """How scripted demonstrations are filmed. A venue with one fixed camera heeds only `videos`."""

    videos: float = math.inf
    """How many of a folder's first episodes get one."""
    rig: Rig | None = None
    scale: float = 1.0
    depth: bool = False


@dataclass(frozen=True)
class Shown:
    """A demonstration. Its pictures are drawn only when they are asked for."""

    source: str
    graph: SceneGraph[np.ndarray]
    camera: Camera | None = None
    frames: Callable[[], Iterable[np.ndarray]] | None = None
    depths: Callable[[], Iterable[np.ndarray]] | None = None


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

    task: str
    worlds: Mapping[str, int] = DEFAULT_WORLDS
    takes_rig = False

    def start(self, device: str) -> None:  # noqa: B027
        """Called before any demonstration is made or gathered."""

    def record(
        self, folder: Path, count: int, seed: int, filming: Filming, progress: Progress = silent
    ) -> None:
        """Top the locked `folder` up to `count` scripted episodes.

        Episode n is the seed's nth demonstration, so recording in parts repeats none.
        """
        stored, first = len(stored_episodes(folder)), next_episode_number(folder)
        if (missing := count - stored) <= 0:
            return
        progress("record", 0.0, f"0 of {missing} demonstrations")
        upcoming = islice(self._script(seed, filming), first, first + missing)
        for done, shown in enumerate(upcoming, 1):
            self._store(folder, shown, filmed=stored + done <= filming.videos)
            progress("record", done / missing, f"{done} of {missing} demonstrations")

    @abstractmethod
    def _script(self, seed: int, filming: Filming) -> Iterator[Shown]:
        """An endless series that the seed fixes."""

    def _store(self, folder: Path, shown: Shown, filmed: bool) -> None:
        add_episode(
            folder,
            source=shown.source,
            times=shown.graph.times,
            frames=shown.frames() if filmed and shown.frames else None,
            depths=shown.depths() if filmed and shown.depths else None,
            graph=shown.graph,
            camera=shown.camera,
            task=self.task,
        )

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
