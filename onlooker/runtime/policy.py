"""Runs an exported `policy.onnx`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from onnxruntime import InferenceSession

from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MALFORMED
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.core.stages import Stage
from onlooker.runtime.onnx_file import open_onnx

KIND, OBSERVES = "policy", "scene_graph"
FORMAT_VERSION = 1
INPUT_NAMES = ("center", "size", "quat_wxyz", "node_state", "state_in")
OUTPUT_NAMES = (
    *("target_position", "target_quat_wxyz", "grasp"),
    *("stage", "progress", "planned", "finished", "state_out"),
)


@dataclass(frozen=True)
class Action:
    """What to send to the arm, and where the task stands. Each array has one row per scene."""

    position: np.ndarray
    quat_wxyz: np.ndarray
    grasp: np.ndarray
    stage: np.ndarray
    progress: np.ndarray
    """The stage's learned progress: 1 at its goal, and negative far from the demonstrations."""
    planned: np.ndarray
    """Whether the move between stages is acting, and not a learned policy."""
    finished: np.ndarray


def open_policy(path: Path, observes: str | None = None) -> tuple[InferenceSession, dict[str, Any]]:
    session, metadata = open_onnx(path, KIND, FORMAT_VERSION)
    if observes not in (None, metadata.get("observes")):
        raise OnlookerError(
            f"{path} is a policy for {metadata.get('task')}, which observes "
            f"{metadata.get('observes')} and not {observes}. Give a policy of that kind."
        )
    return session, metadata


def damaged_metadata(path: str | Path, error: Exception) -> OnlookerError:
    return OnlookerError(
        f"{path} has damaged metadata ({error!r}). Restore it, or export it again."
    )


class Policy:
    """Call `act` at `rate_hz` with the newest graph and the state that the last call returned."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._session, metadata = open_policy(self.path, OBSERVES)
        self.metadata: dict[str, Any] = metadata
        try:
            self.task: str = metadata["task"]
            self.rate_hz: float = metadata["rig"]["arm"]["rate_hz"]
            self.stages = tuple(Stage(**stage) for stage in metadata["stages"])
            self._objects: list[str] = metadata["objects"]
            self._reset = np.array(metadata["state"]["reset"], np.float32)
        except MALFORMED as error:
            raise damaged_metadata(path, error) from error

    def initial_state(self, scenes: int = 1) -> np.ndarray:
        return np.tile(self._reset, (scenes, 1))

    def act(self, graph: SceneGraph[np.ndarray], state: np.ndarray) -> tuple[Action, np.ndarray]:
        """One control step for a batch of scenes. Objects match by name, and others are ignored."""
        hands = graph.ids_with_role("hand")
        if graph.space != "3d" or len(hands) != 1:
            raise OnlookerError(
                f"{self.path} needs 3d boxes and one hand, and got {graph.space} boxes and "
                f"{len(hands)} hands."
            )
        graph = graph.select([*self._objects, hands[0]])
        boxes = [np.asarray(a, np.float32) for a in (graph.center, graph.size, graph.quat_wxyz)]
        known = (graph.state != NodeState.ABSENT) & np.isfinite(np.concatenate(boxes, -1)).all(-1)
        needed = (state == self._reset).all(-1)[:, None] | (np.array(graph.track_ids) == hands[0])
        if unknown := np.array(graph.track_ids)[(needed & ~known).any(0)].tolist():
            raise OnlookerError(
                f"There is no box for {', '.join(unknown)}. A policy needs every object in its "
                "first frame, and the hand in all."
            )
        boxes = [np.where(known[..., None], array, np.float32(0)) for array in boxes]
        values = [*boxes, (graph.state * known).astype(np.int8), state]
        *outputs, state = self._session.run(
            OUTPUT_NAMES, dict(zip(INPUT_NAMES, values, strict=True))
        )
        return Action(*outputs), state
