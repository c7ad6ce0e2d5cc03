"""A run's reward, with the detector whose boxes it was learned from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import copy_file, read_json
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.example_file import EXAMPLES, read_examples
from onlooker.perception.live.things import OBJECTS_FILE, read_things
from onlooker.perception.solids.graphs import solid_graphs
from onlooker.perception.store import Episode
from onlooker.perception.video import Frame
from onlooker.runtime.reward import Reward
from onlooker.workflows.finding.depth_graphs import lifted
from onlooker.workflows.reward_files import FORMAT_VERSION, REWARD_JSON, REWARD_ONNX

if TYPE_CHECKING:
    from onlooker.perception.boxes import Detector


class Judge:
    def __init__(self, run: Path, device: str) -> None:
        if not (run / REWARD_JSON).is_file():
            cause = "holds no learned reward" if run.exists() else "does not exist"
            raise OnlookerError(f"{run} {cause}. Give the --out folder of `onlooker reward`.")
        self._model: str | None = read_json(run / REWARD_JSON, FORMAT_VERSION).get("detector")
        self._run = run
        self._device = device
        self._detector: Detector | None = None
        self.reward = Reward(run / REWARD_ONNX)

    def graph_of(
        self, episode: Episode, on_progress: Callable[[float], None]
    ) -> SceneGraph[np.ndarray]:
        """Its stored graph if that will do, and else one made as the demonstrations' were."""
        stored, reward = episode.graph(), self.reward
        if (
            stored
            and stored.space == reward.space
            and set(reward.track_ids) <= set(stored.track_ids)
        ):
            return stored
        if stored and not episode.has_video:
            return stored
        frames = map(Frame, episode.times, episode.frames())
        if reward.space == "2d" or not episode.has_pose:
            return self.detected(episode.path, frames, on_progress)
        if episode.has_depth and (things := self._run / OBJECTS_FILE).is_file():
            return solid_graphs([episode], read_things(things))[1][0]
        return lifted(episode, self._tracked(frames, on_progress))

    def detected(
        self, source: Path, frames: Iterable[Frame], on_progress: Callable[[float], None]
    ) -> SceneGraph[np.ndarray]:
        """The graph of the reward's objects. The detector is loaded when it is first needed."""
        if self.reward.space == "3d":
            raise OnlookerError(
                f"This reward was learned from {self.reward.space} boxes, which {source} cannot "
                "give. Score an episode that was recorded as the demonstrations were."
            )
        return self._tracked(frames, on_progress)

    def _tracked(
        self, frames: Iterable[Frame], on_progress: Callable[[float], None]
    ) -> SceneGraph[np.ndarray]:
        from onlooker.perception.graphs import track_objects
        from onlooker.perception.owlvit import DEFAULT_MODEL, OwlVit

        self._detector = self._detector or OwlVit(self._model or DEFAULT_MODEL, self._device)
        examples = read_examples(self._run)
        return track_objects(
            frames, self.reward.track_ids, self._detector, on_progress, examples=examples
        )


def keep_examples(episodes: Sequence[Episode], run: Path) -> None:
    """Give a run the looks of the things that were pointed at or found, for judging."""
    for file in (episodes[0].path / EXAMPLES, episodes[0].path.parent / OBJECTS_FILE):
        if file.is_file():
            copy_file(file, run / file.name)
