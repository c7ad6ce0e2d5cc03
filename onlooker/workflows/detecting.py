"""`detect`: demonstrations gain scene graphs, with a preview and figures on their quality."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import locked_folder, write_json
from onlooker.core.progress import Progress, silent
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.boxes import Detector
from onlooker.perception.example_file import write_examples
from onlooker.perception.graphs import absent_throughout, coverage
from onlooker.perception.hands import Hands
from onlooker.perception.live.things import OBJECTS_FILE
from onlooker.perception.owlvit import DEFAULT_MODEL, OwlVit
from onlooker.perception.preview import write_preview
from onlooker.perception.prompts import Prompt
from onlooker.perception.quality import EpisodeQuality, Verdict, quality_of, worst
from onlooker.perception.shake import Shake
from onlooker.perception.smolvlm import DEFAULT_NAMER, Namer, SmolVlm
from onlooker.perception.store import Episode, open_episodes
from onlooker.perception.tracks_csv import write_tracks
from onlooker.workflows.finding.depth_graphs import depth_graphs, has_depth_and_pose, lifted
from onlooker.workflows.finding.image_graphs import image_graphs
from onlooker.workflows.finding.picker import pick_prompts
from onlooker.workflows.finding.questions import Ask, Question, ask_on_terminal, at_a_terminal

QUALITY = "quality.json"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DetectResult:
    frames: int
    coverage: dict[str, float]
    """For each object, the share of all frames in which it is seen or inferred."""
    not_found: dict[str, list[str]]
    """The objects missing from a whole episode, by episode, where there are any."""
    verdict: Verdict
    """That of the worst episode."""
    quality: dict[str, EpisodeQuality]
    previews: dict[str, Path]
    prompts: list[str] = field(default_factory=list)
    """All that were used, with those picked or answered, as values of --prompt."""
    proposed: list[str] = field(default_factory=list)
    """The names that were found, if none was given."""
    unnamed: list[str] = field(default_factory=list)
    """Values of --prompt for things that take part, but for which no name was confirmed."""
    ambiguous: list[Question] = field(default_factory=list)


def detect(
    demos: Path,
    objects: Sequence[str] = (),
    *,
    prompts: Sequence[str] = (),
    pick: bool = False,
    ask: bool | Ask = True,
    objects_file: Path | None = None,
    flat: bool = False,
    csv: Path | None = None,
    model: str | Detector = DEFAULT_MODEL,
    namer: str | Namer = DEFAULT_NAMER,
    device: str = "auto",
    progress: Progress = silent,
) -> DetectResult:
    """Give every episode a graph in place of any that it has: 3-D where the camera's pose is known.

    Its objects are those named, prompted or picked, or with none of these, what is moved. `ask`
    allows a question, on a terminal, where a name fits several things. If a given object is in
    under a quarter of the episodes, raises `ObjectNotFoundError` and changes no graph.
    """
    episodes = open_episodes(demos)
    if without_video := [episode.path for episode in episodes if not episode.has_video]:
        raise OnlookerError(
            f"{without_video[0]} has graphs but no video to detect in. Use its graphs as they "
            "are, or record it with video."
        )
    if csv is not None:
        _check_csv_path(csv, episodes)
    pointed = [Prompt.parse(text) for text in ([prompts] if isinstance(prompts, str) else prompts)]
    if isinstance(ask, bool):
        asker: Ask | None = ask_on_terminal if ask and at_a_terminal() else None
    else:
        asker = ask
    from_depth = not flat and has_depth_and_pose(episodes)
    if objects_file and not from_depth:
        raise OnlookerError(
            "--objects-file needs depth and the camera's pose in every episode, and no --flat. "
            "Import them with --rig, or use --objects."
        )
    with locked_folder(demos):
        pointed += pick_prompts(episodes, objects) if pick else []
        if from_depth:
            graphs = depth_graphs(episodes, objects, pointed, objects_file, device, progress)
            result = store_graphs(episodes, graphs, csv, progress)
            found_names = (
                () if objects or pointed or objects_file else graphs[0].ids_with_role("object")
            )
            return replace(result, prompts=list(map(str, pointed)), proposed=list(found_names))
        found = image_graphs(
            episodes,
            objects,
            pointed,
            OwlVit(model, device) if isinstance(model, str) else model,
            SmolVlm(namer, device) if isinstance(namer, str) else namer,
            asker,
            progress,
        )
        for episode in episodes:
            write_examples(episode.path, found.examples)
        graphs = [tracking.graph for tracking in found.trackings]
        if not flat and all(episode.has_pose for episode in episodes):
            graphs = list(map(lifted, episodes, graphs))
        (demos / OBJECTS_FILE).unlink(missing_ok=True)
        views = [(tracking.shake, tracking.hands) for tracking in found.trackings]
        result = store_graphs(episodes, graphs, csv, progress, views)
    for question in found.questions:
        _log.warning("%s", question)
    return replace(
        result,
        prompts=list(map(str, found.prompts)),
        proposed=found.proposed,
        unnamed=list(map(str, found.unnamed)),
        ambiguous=found.questions,
    )


def store_graphs(
    episodes: Sequence[Episode],
    graphs: Sequence[SceneGraph[np.ndarray]],
    csv: Path | None = None,
    progress: Progress = silent,
    views: Sequence[tuple[Shake, Hands]] = (),
) -> DetectResult:
    """Save 2-D or 3-D graphs, each with its figures and its preview. The caller holds the lock."""
    by_name = {episode.name: graph for episode, graph in zip(episodes, graphs, strict=True)}
    for episode in episodes:
        episode.save_graph(by_name[episode.name])
    if csv is not None:
        write_tracks(csv, by_name)
    progress("detect", 1.0, f"{len(episodes)} episodes")
    quality, previews, not_found = {}, {}, {}
    for done, (episode, graph) in enumerate(zip(episodes, graphs, strict=True)):
        progress("preview", done / len(episodes), episode.source)
        shake, hands = views[done] if views else (None, None)
        quality[episode.name] = quality_of(episode, graph, shake)
        write_json(episode.path / QUALITY, {"format_version": 1, **asdict(quality[episode.name])})
        if episode.has_video:
            previews[episode.name] = write_preview(episode, graph, shake, hands)
        if lost := absent_throughout(graph):
            not_found[episode.name] = lost
        for name in lost:
            _log.warning("%r was not found in %s (%s).", name, episode.name, episode.source)
    progress("preview", 1.0, f"{len(episodes)} episodes")
    verdict = worst([figures.verdict for figures in quality.values()])
    return DetectResult(
        sum(map(len, graphs)), coverage(graphs), not_found, verdict, quality, previews
    )


def _check_csv_path(csv: Path, episodes: Sequence[Episode]) -> None:
    """Refuse now what would otherwise fail after minutes of detection."""
    if csv.is_dir() or not csv.parent.is_dir() or not os.access(csv.parent, os.W_OK):
        raise OnlookerError(f"{csv} cannot be written. Give --csv a file in a folder that exists.")
    if any(csv.parent.samefile(episode.path) for episode in episodes):
        raise OnlookerError(f"{csv} is inside an episode. Give --csv a file elsewhere.")
