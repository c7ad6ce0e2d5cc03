"""`reward`: demonstrations or videos become stages and a reward."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from onlooker.core.errors import OnlookerError
from onlooker.core.files import (
    LOCK_NAME,
    folder_contents,
    is_out_of_room,
    locked_output,
    name_as_text,
    read_json,
    require_empty,
    write_json,
)
from onlooker.core.parsing import MALFORMED
from onlooker.core.progress import Progress, silent
from onlooker.core.scene_graph import SceneGraph
from onlooker.core.stages import Segment, Stage
from onlooker.graph_reward.export import export_reward
from onlooker.graph_reward.learning import LearnedReward, learn_reward
from onlooker.graph_reward.reward import GraphReward
from onlooker.graph_reward.tracks import require_several
from onlooker.perception.copies import truncated_copies
from onlooker.perception.datasets.recording import NO_DEPTH, Choices
from onlooker.perception.example_file import EXAMPLES
from onlooker.perception.live.things import OBJECTS_FILE
from onlooker.perception.names import nodes_for
from onlooker.perception.sources import find_recordings
from onlooker.perception.store import (
    Episode,
    copy_episode,
    open_episodes,
    set_aside,
    stored_episodes,
)
from onlooker.policies.seeds import check_seed
from onlooker.workflows.importing import import_demonstrations
from onlooker.workflows.judging import keep_examples
from onlooker.workflows.report import OVERVIEW, REPORT, write_report
from onlooker.workflows.reward_files import FORMAT_VERSION, REWARD_JSON, REWARD_ONNX, REWARD_WEIGHTS
from onlooker.workflows.segment import boundaries_of, lone_folder_of_demonstrations, names_of

_DEMOS = "demos"
_FILES = (REWARD_JSON, REWARD_ONNX, REWARD_WEIGHTS, EXAMPLES, OBJECTS_FILE)
_BEGUN_OTHERWISE = "{} was begun with other inputs or flags. Give those, or choose another --out."


@dataclass(frozen=True)
class RewardResult:
    stages: int
    stage_details: tuple[Stage, ...]
    audit: dict[str, Any]
    episodes: int
    """How many were given, with those left out."""
    left_out: dict[str, str]
    """Why, by the demonstration's name."""
    reward: Path
    """The exported `reward.onnx`."""
    report: Path
    any_order: bool
    """Whether the stages may be done in any order."""
    boundaries: dict[str, list[float]]
    """When one subtask ends and the next begins, in seconds, by the demonstration's name."""


def reward(
    paths: Sequence[Path],
    out: Path,
    *,
    objects: Sequence[str] = (),
    seed: int = 0,
    device: str = "auto",
    resume: bool = False,
    progress: Progress = silent,
) -> RewardResult:
    """Learn from one folder of demonstrations, or from videos and folders of videos.

    What needs importing or detecting is put in `out/demos` first: the inputs are only read.
    `objects` names what to detect or, in graphs that have them all, what to keep. Without it,
    videos are searched for what is moved. `resume` keeps what an earlier call finished in `out`.
    """
    paths, out = [Path(path) for path in paths], Path(out)
    names = [node.track_id for node in nodes_for(objects)] if objects else []
    check_seed(seed)
    _training_device(device)
    with locked_output(out, partial(_check_folder, resume=resume)):
        was_empty = not folder_contents(out)
        try:
            episodes = _episodes_with_graphs(paths, out / _DEMOS, names, device, progress)
            learned = _learned_before(out, episodes, names, seed) or fit_reward(
                episodes, out, objects=names, seed=seed, device=device, progress=progress
            )
        except OnlookerError as error:
            if was_empty and not is_out_of_room(error):  # Bad input leaves the folder free.
                shutil.rmtree(out / _DEMOS, ignore_errors=True)
                for name in _FILES:
                    (out / name).unlink(missing_ok=True)
            raise
        report = write_report(out)
    stages = learned.reward.stages
    return RewardResult(
        len(stages),
        stages,
        learned.audit,
        len(episodes),
        learned.left_out,
        out / REWARD_ONNX,
        report,
        learned.reward.any_order,
        read_json(out / REWARD_JSON, FORMAT_VERSION)["boundaries"],
    )


def fit_reward(
    episodes: Sequence[Episode],
    run: Path,
    *,
    objects: Sequence[str] = (),
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> LearnedReward:
    """Learn from episodes with graphs, and write the reward's files. The caller locks `run`."""
    names = names_of(episodes)
    graphs = [_graph_of(episode) for episode in episodes]
    learned = learn_reward(
        [graph.select(objects or graph.track_ids) for graph in graphs],
        names=names,
        copies=truncated_copies(episodes),
        seed=seed,
        device=_training_device(device),
        progress=progress,
    )
    boundaries = boundaries_of(episodes, progress)
    learned.reward.save(run / REWARD_WEIGHTS)
    export_reward(learned.reward, run / REWARD_ONNX)
    keep_examples(episodes, run)
    description = {
        "format_version": FORMAT_VERSION,
        "seed": seed,
        "space": learned.reward.space,
        "objects": learned.reward.track_ids,
        "detector": _detector() if learned.reward.space == "2d" else None,
        "stages": [asdict(stage) for stage in learned.reward.stages],
        "any_order": learned.reward.any_order,
        "look_alikes": learned.reward.look_alikes,
        "episodes": [
            {
                "name": name,
                "path": _seen_from(run, episode.path),
                "segments": None if segments is None else [asdict(part) for part in segments],
            }
            for name, episode, segments in zip(names, episodes, learned.segments, strict=True)
        ],
        "boundaries": boundaries,
        "left_out": learned.left_out,
        "audit": learned.audit,
    }
    write_json(run / REWARD_JSON, description)
    return learned


def load_reward(run: Path) -> LearnedReward:
    """What `fit_reward` returned when it wrote to `run`."""
    saved = read_json(run / REWARD_JSON, FORMAT_VERSION)
    network = GraphReward.load(run / REWARD_WEIGHTS)
    try:
        cuts = [episode["segments"] for episode in saved["episodes"]]
        return LearnedReward(
            network,
            tuple(episode["name"] for episode in saved["episodes"]),
            [None if parts is None else tuple(Segment(**part) for part in parts) for parts in cuts],
            saved["left_out"],
            saved["audit"],
        )
    except MALFORMED as error:
        raise _damaged(run, error) from error


def _damaged(run: Path, error: Exception) -> OnlookerError:
    return OnlookerError(
        f"{run / REWARD_JSON} is damaged ({error!r}). Restore it, or learn the reward again."
    )


def episodes_of(run: Path) -> list[Episode]:
    """The demonstrations that a run's reward was learned from, in its order."""
    if not (run / REWARD_JSON).is_file():
        raise OnlookerError(f"{run} holds no reward. Make one with `onlooker reward` or `teach`.")
    saved = read_json(run / REWARD_JSON, FORMAT_VERSION)
    try:
        paths = [run / entry["path"] for entry in saved["episodes"]]
        stored = {episode.path: episode for episode in open_episodes(paths[0].parent)}
    except MALFORMED as error:
        raise _damaged(run, error) from error
    if missing := [path for path in paths if path not in stored]:
        raise OnlookerError(
            f"{missing[0]}, which the reward was learned from, is gone. Restore it."
        )
    return [stored[path] for path in paths]


def _episodes_with_graphs(
    paths: Sequence[Path], demos: Path, objects: Sequence[str], device: str, progress: Progress
) -> list[Episode]:
    stored = lone_folder_of_demonstrations(paths)
    episodes = open_episodes(stored) if stored else []
    given = episodes or find_recordings(paths, Choices(depth=NO_DEPTH))
    require_several([str(recording.path) for recording in given])
    if _show(episodes, objects):
        return episodes
    if filmless := [episode for episode in episodes if not episode.has_video]:
        _graph_of(filmless[0]).select(objects)  # Says which name is missing, and which are there.
    from onlooker.workflows.detecting import detect

    sources = [
        each.source if isinstance(each, Episode) else name_as_text(each.name) for each in given
    ]
    kept = stored_episodes(demos)
    if [episode.source for episode in kept] != sources[: len(kept)]:
        raise OnlookerError(_BEGUN_OTHERWISE.format(demos.parent))
    if len(kept) == len(sources) and _show(kept, objects):
        return kept
    for episode in episodes:
        copy_episode(episode, demos)
    if not stored and len(kept) < len(sources):
        for episode in reversed(kept):
            set_aside(episode.path)
        import_demonstrations(paths, demos, depth=NO_DEPTH, progress=progress)
    detect(demos, objects, model=_detector(), device=device, progress=progress)
    return open_episodes(demos)


def _show(episodes: Sequence[Episode], objects: Sequence[str]) -> bool:
    graphs = (episode.graph() for episode in episodes)
    return bool(episodes) and all(
        g is not None and set(objects) <= set(g.track_ids) for g in graphs
    )


def _learned_before(
    run: Path, episodes: Sequence[Episode], objects: Sequence[str], seed: int
) -> LearnedReward | None:
    if not (run / REWARD_JSON).exists():
        return None
    learned, folders = load_reward(run), [episode.path.resolve() for episode in episodes_of(run)]
    if (
        read_json(run / REWARD_JSON, FORMAT_VERSION).get("seed") != seed
        or folders != [episode.path.resolve() for episode in episodes]
        or (objects and not set(learned.reward.track_ids) <= set(objects))
    ):
        raise OnlookerError(_BEGUN_OTHERWISE.format(run))
    return learned


def _detector() -> str:
    """Imported late, like `detect`: OpenCV needs a GL library, and `teach` must not."""
    from onlooker.perception.owlvit import DEFAULT_MODEL

    return DEFAULT_MODEL


def _graph_of(episode: Episode) -> SceneGraph[np.ndarray]:
    graph = episode.graph()
    if graph is None:
        raise OnlookerError(
            f"{episode.path} has no scene graphs. Add them with "
            f'`onlooker detect {episode.path.parent} --objects "red cup,plate"`.'
        )
    return graph


def _check_folder(out: Path, resume: bool) -> None:
    """Only a folder that a command has locked before can be resumed."""
    held = {path.name for path in folder_contents(out)}
    if not (out / LOCK_NAME).exists():
        require_empty(out)
    elif held and not resume:
        raise OnlookerError(f"{out} is not empty. Choose another --out, or add --resume.")
    elif held - {_DEMOS, *_FILES, REPORT, OVERVIEW}:
        raise OnlookerError(f"{out} holds more than `reward` leaves. Choose another --out.")


def _training_device(device: str) -> str:
    """`auto` is the CPU: the network is small, and a seed then always gives the same reward."""
    if device in ("auto", "cpu"):
        return "cpu"
    if device.partition(":")[0] != "cuda" or not torch.cuda.is_available():
        raise OnlookerError(f"--device {device} is not available here. Use --device cpu.")
    return device


def _seen_from(run: Path, path: Path) -> str:
    """Relative inside the run, so that the run folder can be moved."""
    run, path = run.resolve(), path.resolve()
    return (path.relative_to(run) if path.is_relative_to(run) else path).as_posix()
