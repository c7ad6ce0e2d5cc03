"""Scene graphs from video, given the names of the objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import Node, NodeState, SceneGraph
from onlooker.perception.boxes import Detection, Detector, box_center, box_size
from onlooker.perception.clip import spooled_clip
from onlooker.perception.evidence import Track
from onlooker.perception.examples import Example
from onlooker.perception.hands import Hands
from onlooker.perception.identities import Doubt, identify
from onlooker.perception.names import nodes_for
from onlooker.perception.shake import Shake
from onlooker.perception.survey import Survey
from onlooker.perception.video import Frame, read_video


class ObjectNotFoundError(OnlookerError):
    """Named objects are in no frame."""

    def __init__(self, names: Sequence[str], where: str) -> None:
        self.names = tuple(names)
        super().__init__(
            f"{', '.join(map(repr, names))} {'was' if len(names) == 1 else 'were'} never found in "
            f"{where}. Check that it is in view, and name it in --objects by colour and kind, in "
            'plain English, such as "red cup". Or point at it, with --pick or --prompt.'
        )


@dataclass(frozen=True, eq=False)
class Tracking:
    """A clip's graph, and what else was learned on the way to it."""

    graph: SceneGraph[np.ndarray]
    shake: Shake
    hands: Hands
    doubts: list[Doubt]


def video_graph(
    path: Path, objects: Sequence[str], detector: Detector, *, examples: Sequence[Example] = ()
) -> SceneGraph[np.ndarray]:
    """The 2-D graph of a video file, storing nothing. Raises `ObjectNotFoundError`."""
    graph = track_objects(read_video(path), objects, detector, examples=examples)
    if missing := absent_throughout(graph):
        raise ObjectNotFoundError(missing, str(path))
    return graph


def track_objects(
    frames: Iterable[Frame],
    objects: Sequence[str],
    detector: Detector,
    on_progress: Callable[[float], None] = lambda fraction: None,
    *,
    examples: Sequence[Example] = (),
) -> SceneGraph[np.ndarray]:
    """The 2-D graph of some frames. An object that is never found is absent throughout."""
    return track_scene(frames, nodes_for(objects), detector, on_progress, examples=examples).graph


def track_scene(
    frames: Iterable[Frame],
    nodes: tuple[Node, ...],
    detector: Detector,
    on_progress: Callable[[float], None] = lambda fraction: None,
    *,
    examples: Sequence[Example] = (),
    pointed: Mapping[str, float] | None = None,
) -> Tracking:
    """Boxes are where the first frame's camera would have seen them.

    A node with an example is found by its look, and not by its name. `pointed` gives the times
    of those examples that were taken from these very frames, by track id.
    """
    examples = [e for e in examples if e.track_id in {node.track_id for node in nodes}]
    with spooled_clip(frames) as clip:
        survey = Survey(clip, nodes, examples, detector, lambda done: on_progress(0.4 * done))
        starts = {}
        for example in examples:
            if pointed and example.track_id in pointed:
                index = int(np.abs(clip.times - pointed[example.track_id]).argmin())
                box = clip.shake.steady_box(index, example.box)
                starts[example.track_id] = (index, Detection(box, 1.0))
        tracks, doubts = identify(
            survey, nodes, examples, starts, lambda done: on_progress(0.4 + 0.6 * done)
        )
    tracks = [track.resampled(clip.times, clip.all_times) for track in tracks]
    return Tracking(_graph(nodes, clip.all_times, tracks), clip.shake, survey.hands, doubts)


def coverage(graphs: Sequence[SceneGraph[np.ndarray]]) -> dict[str, float]:
    """For each object, the share of frames in which it is seen or inferred."""
    known = np.concatenate([graph.state != NodeState.ABSENT for graph in graphs])
    return dict(zip(graphs[0].track_ids, known.mean(axis=0).tolist(), strict=True))


def absent_throughout(graph: SceneGraph[np.ndarray]) -> list[str]:
    return [name for name, share in coverage([graph]).items() if share == 0]


def _graph(
    nodes: tuple[Node, ...], times: np.ndarray, tracks: Sequence[Track]
) -> SceneGraph[np.ndarray]:
    boxes = np.stack([track.boxes for track in tracks], axis=1)
    zero_z = ((0, 0), (0, 0), (0, 1))
    return SceneGraph(
        nodes,
        "2d",
        times,
        center=np.pad(box_center(boxes), zero_z).astype(np.float32),
        size=np.pad(box_size(boxes), zero_z).astype(np.float32),
        quat_wxyz=np.tile(np.array([1, 0, 0, 0], np.float32), (*boxes.shape[:2], 1)),
        confidence=np.stack([track.confidence for track in tracks], axis=1).astype(np.float32),
        state=np.stack([track.state for track in tracks], axis=1),
    )
