"""What the perception nodes publish: JSON in a `std_msgs/String`, one for each camera frame."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import check_version
from onlooker.core.parsing import MALFORMED
from onlooker.core.scene_graph import NODE_FIELDS, Node, SceneGraph
from onlooker.perception.mug.frame import MugFrame

if TYPE_CHECKING:
    from onlooker.perception.mug.tracker import Sighting

GRAPH_TOPIC = "/onlooker/scene_graph"
MUG_TOPIC = "/onlooker/mug"
PROGRESS_TOPIC, STAGE_TOPIC = "/onlooker/progress", "/onlooker/stage"
MARKERS_TOPIC = "/onlooker/markers"
DEBUG_IMAGE_TOPIC = "/onlooker/debug_image"
FORGET_TOPIC = "/onlooker/forget"
FORMAT_VERSION = 1


def encode_graph(graph: SceneGraph[np.ndarray]) -> str:
    """A graph of one frame, whose time is the image's stamp."""
    (time,) = graph.times.tolist()
    nodes = [
        asdict(node) | {name: getattr(graph, name)[0, column].tolist() for name in NODE_FIELDS}
        for column, node in enumerate(graph.nodes)
    ]
    return _text(time, space=graph.space, nodes=nodes)


def decode_graph(text: str) -> SceneGraph[np.ndarray]:
    """A graph with a leading axis of length 1, as `Policy.act` takes it."""
    with _content(text, GRAPH_TOPIC) as content:
        rows = content["nodes"]
        nodes = tuple(Node(row["track_id"], row["label"], row["role"]) for row in rows)
        arrays = {
            name: np.array([[row[name] for row in rows]], np.int8 if name == "state" else "f4")
            for name in NODE_FIELDS
        }
        return SceneGraph(nodes, content["space"], np.array([float(content["time"])]), **arrays)


def encode_mug(time: float, seen: Sighting | str) -> str:
    """The mug as it was seen, or the reason why there is none."""
    if isinstance(seen, str):
        return _text(time, refusal=seen)
    points = b64encode(seen.points.astype("<f4").tobytes()).decode()
    return _text(time, frame=asdict(seen.frame), fresh=seen.fresh, points=points)


def decode_mug(text: str) -> tuple[float, Sighting | str]:
    from onlooker.perception.mug.tracker import Sighting  # A graph's reader needs no scipy.

    with _content(text, MUG_TOPIC) as content:
        time = float(content["time"])
        if "refusal" in content:
            return time, str(content["refusal"])
        frame = MugFrame(**content["frame"] | {"origin": tuple(content["frame"]["origin"])})
        points = np.frombuffer(b64decode(content["points"]), "<f4").reshape(-1, 3)
        return time, Sighting(frame, points, bool(content["fresh"]))


def _text(time: float, **content: Any) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, "time": time, **content})


@contextmanager
def _content(text: str, topic: str) -> Iterator[dict[str, Any]]:
    try:
        content = json.loads(text)
        check_version(Path(topic), content["format_version"], FORMAT_VERSION)
        yield content
    except MALFORMED as error:
        raise OnlookerError(
            f"A message on {topic} cannot be read ({error!r}). Let only Onlooker's perception "
            "node publish there."
        ) from error
