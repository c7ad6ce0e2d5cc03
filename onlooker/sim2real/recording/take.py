"""One demonstration while it is being recorded. A thread of its own encodes it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Full, Queue
from typing import NamedTuple

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import SceneGraph, joined
from onlooker.perception.store import Episode, add_live_episode
from onlooker.perception.timeline import nearest_frames
from onlooker.perception.video import Frame, check_length

_DEPTH_APART, _GRAPH_APART, _DEPTH_PATIENCE = 0.04, 0.25, 0.5
_BACKLOG = 120


class Shot(NamedTuple):
    """An image that is decoded only if it is needed."""

    stamp: float
    pixels: Callable[[], np.ndarray]


class Take:
    """`depths` is a live view of the newest depth images, or None to record colour alone."""

    def __init__(
        self,
        folder: Path,
        source: str,
        task: str | None,
        camera: Camera | None,
        depths: Sequence[Shot] | None,
        table_height: float = 0.0,
    ) -> None:
        self._folder, self._depths = folder, depths
        self._waiting: deque[Shot] = deque()
        self._graphs: list[SceneGraph[np.ndarray]] = []
        self._stamps: list[float] = []
        self._discarded = False
        self.out_of_order = self.without_depth = self.without_graph = 0
        self._queue: Queue[tuple[Shot, Shot | None] | None] = Queue(_BACKLOG)
        encoder = ThreadPoolExecutor(1)
        self._episode = encoder.submit(
            add_live_episode,
            folder,
            self._decoded(),
            self._graph_at,
            source=source,
            camera=camera,
            task=task,
            table_height=table_height,
        )
        encoder.shutdown(wait=False)

    @property
    def failed(self) -> bool:
        return self._episode.done()

    def add_colour(self, shot: Shot) -> None:
        if self._stamps and shot.stamp <= self._stamps[-1]:
            self.out_of_order += 1
            return
        self._stamps.append(shot.stamp)
        self._waiting.append(shot)
        newest_depth = self._depths[-1].stamp if self._depths else np.inf
        self._release(until=max(newest_depth, shot.stamp - _DEPTH_PATIENCE))

    def add_graph(self, graph: SceneGraph[np.ndarray]) -> None:
        self._graphs.append(graph)

    def finish(self) -> Episode:
        self._release(until=np.inf)
        self._send(None)
        return self._episode.result()

    def discard(self) -> None:
        self._discarded = True
        with suppress(OnlookerError):
            self.finish()

    def _release(self, until: float) -> None:
        while self._waiting and self._waiting[0].stamp <= until:
            colour = self._waiting.popleft()
            near = [(abs(d.stamp - colour.stamp), n) for n, d in enumerate(self._depths or ())]
            apart, index = min(near, default=(np.inf, 0))
            self._send(
                (colour, self._depths[index] if self._depths and apart <= _DEPTH_APART else None)
            )

    def _send(self, item: tuple[Shot, Shot | None] | None) -> None:
        while not self.failed:
            with suppress(Full):
                return self._queue.put(item, timeout=0.1)

    def _decoded(self) -> Iterator[tuple[Frame, np.ndarray | None]]:
        frames, size = 0, None
        for colour, depth in iter(self._queue.get, None):
            if self._discarded:
                break
            image, time, frames = colour.pixels(), colour.stamp - self._stamps[0], frames + 1
            size = size or image.shape[:2]
            check_length(self._folder, time, frames)
            millimetres = depth.pixels() if depth else None
            if depth is None and self._depths is not None:
                millimetres, self.without_depth = np.zeros(size, np.uint16), self.without_depth + 1
            if any(each.shape[:2] != size for each in (image, millimetres) if each is not None):
                raise OnlookerError("The images changed their size. Record the episode again.")
            yield Frame(time, image), millimetres
        if self._discarded or frames < 2:
            raise OnlookerError(
                f"An episode needs two frames, and {frames} came, besides {self.out_of_order} "
                "whose stamp did not advance. Record for longer, and check the camera's stamps."
            )

    def _graph_at(self, times: np.ndarray) -> SceneGraph[np.ndarray] | None:
        """Each frame takes the graph nearest to it. Where none is near, all nodes are absent."""
        if not self._graphs:
            self.without_graph = len(times)
            return None
        last = self._graphs[-1]
        graphs = sorted(
            (g for g in self._graphs if (g.nodes, g.space) == (last.nodes, last.space)),
            key=lambda graph: graph.times[0],
        )
        seen = joined(graphs)
        stamps = seen.times - self._stamps[0]
        nearest = nearest_frames(times, stamps)
        near = np.abs(stamps[nearest] - times) <= _GRAPH_APART
        self.without_graph = int((~near).sum())
        graph = seen[nearest]
        boxes = np.concatenate([graph.center, graph.size, graph.quat_wxyz], -1)
        known = near[:, None] & np.isfinite(boxes.sum(-1) + graph.confidence)
        graph = graph.map(lambda values: np.nan_to_num(values, posinf=0, neginf=0))
        return replace(
            graph, times=times, state=graph.state * known, confidence=graph.confidence * known
        )
