"""A run's reward, with the detector whose boxes it was learned from."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path, read_json
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.example_file import EXAMPLES, read_examples
from onlooker.perception.store import Episode
from onlooker.perception.video import Frame
from onlooker.runtime.reward import Reward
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

    def detected(
        self, source: Path, frames: Iterable[Frame], on_progress: Callable[[float], None]
    ) -> SceneGraph[np.ndarray]:
        """The graph of the reward's objects. The detector is loaded when it is first needed."""
        if self._model is None:
            raise OnlookerError(
                f"This reward was learned from {self.reward.space} boxes, which {source} cannot "
                "give. Score an episode that was recorded as the demonstrations were."
            )
        from onlooker.perception.graphs import track_objects
        from onlooker.perception.owlvit import OwlVit

        self._detector = self._detector or OwlVit(self._model, self._device)
        examples = read_examples(self._run)
        return track_objects(
            frames, self.reward.track_ids, self._detector, on_progress, examples=examples
        )


def keep_examples(episodes: Sequence[Episode], run: Path) -> None:
    """Give a run the looks of the things that were pointed at, so that it can judge new videos."""
    if (examples := episodes[0].path / EXAMPLES).is_file():
        with atomic_path(run / EXAMPLES) as temporary:
            shutil.copyfile(examples, temporary)
