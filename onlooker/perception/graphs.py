"""Scene graphs from video, given the names of the objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import Node, NodeState, SceneGraph
from onlooker.perception.boxes import Detection, Detector, box_center, box_size
from onlooker.perception.clip import spooled_clip
from onlooker.perception.names import nodes_for
from onlooker.perception.tracking import Track, key_frames, track_object
from onlooker.perception.video import Frame, read_video


class ObjectNotFoundError(OnlookerError):
    """Named objects are in no frame."""

    def __init__(self, names: Sequence[str], where: str) -> None:
        self.names = tuple(names)
        super().__init__(
            f"{', '.join(map(repr, names))} {'was' if len(names) == 1 else 'were'} never found in "
            f"{where}. Check that it is in view, and name it in --objects by colour and kind, in "
            'plain English, such as "red cup".'
        )


def video_graph(path: Path, objects: Sequence[str], detector: Detector) -> SceneGraph[np.ndarray]:
    """The 2-D graph of a video file, storing nothing. Raises `ObjectNotFoundError`."""
    graph = track_objects(read_video(path), objects, detector)
    if missing := absent_throughout(graph):
        raise ObjectNotFoundError(missing, str(path))
    return graph


def track_objects(
    frames: Iterable[Frame],
    objects: Sequence[str],
    detector: Detector,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> SceneGraph[np.ndarray]:
    """The 2-D graph of some frames. An object that is never found is absent throughout."""
    nodes = nodes_for(objects)
    names = [node.track_id for node in nodes]
    with spooled_clip(frames) as clip:

        @cache
        def detect(index: int) -> Mapping[str, Sequence[Detection]]:
            return detector(clip.image(index), names)

        def candidates(name: str, index: int) -> Sequence[Detection]:
            return detect(index)[name]

        keys = key_frames(clip.times)
        for done, key in enumerate(keys):
            on_progress(0.7 * done / len(keys))
            detect(key)
        tracks = []
        for done, name in enumerate(names):
            on_progress(0.7 + 0.3 * done / len(names))
            tracks.append(track_object(clip, partial(candidates, name)))
    return _graph(nodes, clip.times, tracks)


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
