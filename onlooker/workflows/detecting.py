"""`detect`: demonstrations gain scene graphs."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import locked_folder
from onlooker.core.progress import Progress, silent
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.boxes import Detector
from onlooker.perception.graphs import (
    ObjectNotFoundError,
    absent_throughout,
    coverage,
    track_objects,
)
from onlooker.perception.owlvit import DEFAULT_MODEL, OwlVit
from onlooker.perception.store import Episode, open_episodes
from onlooker.perception.tracks_csv import write_tracks
from onlooker.perception.video import Frame

_MIN_SHARE_OF_EPISODES = 0.25

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DetectResult:
    frames: int
    coverage: dict[str, float]
    """For each object, the share of all frames in which it is seen or inferred."""
    not_found: dict[str, list[str]]
    """The objects missing from a whole episode, by episode, where there are any."""


def detect(
    demos: Path,
    objects: Sequence[str],
    *,
    csv: Path | None = None,
    model: str | Detector = DEFAULT_MODEL,
    device: str = "auto",
    progress: Progress = silent,
) -> DetectResult:
    """Give every episode a 2-D graph of the named objects, in place of any that it has.

    If an object is in under a quarter of the episodes, raises `ObjectNotFoundError` and
    changes nothing.
    """
    episodes = open_episodes(demos)
    if without_video := [episode.path for episode in episodes if not episode.has_video]:
        raise OnlookerError(
            f"{without_video[0]} has graphs but no video to detect in. Use its graphs as they "
            "are, or record it with video."
        )
    if csv is not None:
        _check_csv_path(csv, episodes)
    detector = OwlVit(model, device) if isinstance(model, str) else model

    def graph_of(done: int, episode: Episode) -> SceneGraph[np.ndarray]:
        return track_objects(
            map(Frame, episode.times, episode.frames()),
            objects,
            detector,
            lambda fraction: progress("detect", (done + fraction) / len(episodes), episode.source),
        )

    with locked_folder(demos):
        graphs = {episode.name: graph_of(done, episode) for done, episode in enumerate(episodes)}
        not_found = {
            name: lost for name, graph in graphs.items() if (lost := absent_throughout(graph))
        }
        _check_found(demos, len(episodes), not_found)
        for episode in episodes:
            episode.save_graph(graphs[episode.name])
    if csv is not None:
        write_tracks(csv, graphs)
    for episode in episodes:
        for name in not_found.get(episode.name, ()):
            _log.warning("%r was not found in %s (%s).", name, episode.name, episode.source)
    progress("detect", 1.0, f"{len(episodes)} episodes")
    return DetectResult(sum(map(len, graphs.values())), coverage(list(graphs.values())), not_found)


def _check_found(demos: Path, episodes: int, not_found: Mapping[str, Sequence[str]]) -> None:
    misses = Counter(name for names in not_found.values() for name in names)
    if never := [name for name, count in misses.items() if count == episodes]:
        raise ObjectNotFoundError(never, str(demos))
    for name, count in misses.items():
        # Given enough episodes, the detector sees almost anything in one of them.
        if episodes - count < _MIN_SHARE_OF_EPISODES * episodes:
            where = (
                f"{count} of the {episodes} episodes in {demos}, so the rest is likely a mistake"
            )
            raise ObjectNotFoundError([name], where)


def _check_csv_path(csv: Path, episodes: Sequence[Episode]) -> None:
    """Refuse now what would otherwise fail after minutes of detection."""
    if csv.is_dir() or not csv.parent.is_dir() or not os.access(csv.parent, os.W_OK):
        raise OnlookerError(f"{csv} cannot be written. Give --csv a file in a folder that exists.")
    if any(csv.parent.samefile(episode.path) for episode in episodes):
        raise OnlookerError(f"{csv} is inside an episode. Give --csv a file elsewhere.")
