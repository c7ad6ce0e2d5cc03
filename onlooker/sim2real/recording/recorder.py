"""Start, stop and discard over a camera's streams. It knows no ROS."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.store import check_destination, set_aside, set_aside_partial_episodes
from onlooker.sim2real.recording.take import Shot, Take

_SILENT_SECONDS = 2.0
_DEPTHS_KEPT = 64


class Recorder:
    """The caller holds the folder's lock. A request returns what was done, or raises why not."""

    def __init__(
        self,
        folder: Path,
        source: str,
        task: str | None,
        now: Callable[[], float],
        needs_graphs: bool = False,
    ) -> None:
        check_destination(folder, task)
        set_aside_partial_episodes(folder)
        self._folder, self._source, self._task, self._now = folder, source, task, now
        self._colour: Shot | None = None
        self._depths: deque[Shot] = deque(maxlen=_DEPTHS_KEPT)
        self._colour_came = self._depth_came = self._graph_came = -np.inf
        self._needs_graphs = needs_graphs
        self._take: Take | None = None
        self._just_saved: Path | None = None
        self.table_height = 0.0
        self.camera: Callable[[], Camera | None] | None = None
        self.saved = 0

    @property
    def failed(self) -> bool:
        """The running episode has been lost, and `stop` says why."""
        return bool(self._take and self._take.failed)

    def add_colour(self, shot: Shot) -> None:
        self._colour, self._colour_came = shot, self._now()
        if self._take:
            self._take.add_colour(shot)

    def add_depth(self, shot: Shot) -> None:
        self._depths.append(shot)
        self._depth_came = self._now()

    def add_graph(self, graph: SceneGraph[np.ndarray]) -> None:
        self._graph_came = self._now()
        if self._take:
            self._take.add_graph(graph)

    def start(self) -> str:
        if self._take:
            raise OnlookerError("An episode is being recorded. Stop or discard it first.")
        if self._colour is None or self._now() - self._colour_came > _SILENT_SECONDS:
            raise OnlookerError(
                f"No image comes from {self._source}. Start the camera, or set colour_topic. A "
                "best-effort publisher needs reliable: false."
            )
        if self._needs_graphs and self._now() - self._graph_came > _SILENT_SECONDS:
            raise OnlookerError("No scene graph comes. The perception node's log says why.")
        size = self._colour.pixels().shape[:2]
        camera = self.camera() if self.camera else None
        if camera and (camera.height, camera.width) != size:
            raise OnlookerError(
                f"The camera info is for {camera.width}x{camera.height}, and the image is "
                f"{size[1]}x{size[0]}. Set info_topic to the colour camera's."
            )
        depths = self._depths if self._now() - self._depth_came <= _SILENT_SECONDS else None
        if depths and depths[-1].pixels().shape != size:
            raise OnlookerError(
                "Depth and colour differ in size. Set depth_topic to the depth that is aligned to "
                "colour, or to nothing."
            )
        self._take = Take(self._folder, self._source, self._task, camera, depths, self.table_height)
        self._just_saved = None
        parts = {"colour": True, "depth": depths, "calibration": camera}
        return f"Recording {', '.join(name for name in parts if parts[name])}."

    def stop(self) -> str:
        take = self._end()
        episode = take.finish()
        self.saved, self._just_saved = self.saved + 1, episode.path
        faults = {
            "left out for their stamps": take.out_of_order,
            "without depth": take.without_depth,
            "without a graph": take.without_graph if self._needs_graphs else 0,
        }
        return (
            f"Saved {episode.name}: {len(episode.times)} frames in {episode.seconds:.1f} s, at "
            f"most {np.diff(episode.times).max():.2f} s apart"
            f"{''.join(f', {count} {fault}' for fault, count in faults.items() if count)}."
        )

    def discard(self) -> str:
        self._end().discard()
        return "Discarded."

    def take_back(self) -> str:
        """Set aside the episode that was saved last, unless another has been started since."""
        episode, self._just_saved = self._just_saved, None
        if episode is None:
            raise OnlookerError("Nothing is being recorded, and nothing has just been saved.")
        self.saved -= 1
        return f"{episode.name} is set aside in {set_aside(episode)}."

    def interrupt(self) -> str:
        """An episode that nobody stopped is kept, but not among the demonstrations."""
        return f"The unfinished episode is set aside in {set_aside(self._end().finish().path)}."

    def _end(self) -> Take:
        take, self._take = self._take, None
        if take is None:
            raise OnlookerError("Nothing is being recorded.")
        return take
