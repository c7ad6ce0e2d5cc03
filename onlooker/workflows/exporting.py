"""`export`: demonstrations become a LeRobot dataset, labelled and filtered by a reward."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.datasets.lerobot.contents import contents_of
from onlooker.perception.datasets.lerobot.writing import Writer
from onlooker.perception.store import Episode, open_episodes
from onlooker.runtime.reward import Judgement, missing_objects
from onlooker.workflows.judging import Judge


@dataclass(frozen=True)
class ExportResult:
    episodes: int
    frames: int
    fps: float
    features: list[str]
    failures: dict[str, str]
    """Why the reward sees no success, by the demonstration's name."""
    left_out: list[str]
    warnings: list[str]
    out: Path


def export(
    demos: Path,
    out: Path,
    *,
    reward: Path | None = None,
    only_successes: bool = False,
    device: str = "auto",
    progress: Progress = silent,
) -> ExportResult:
    """Write the whole dataset or nothing. `demos` and the episodes' origins are only read."""
    if only_successes and reward is None:
        raise OnlookerError("--only-successes needs a reward to judge by. Add --reward RUN.")
    episodes = open_episodes(demos)
    contents, warnings = contents_of(episodes)
    judge = Judge(reward, device) if reward else None
    with _new_folder(out) as root:
        judgements, failures = _judged(episodes, judge, progress) if judge else ({}, {})
        left_out = list(failures) if only_successes else []
        if not (kept := [e for e in episodes if not (only_successes and e.name in failures)]):
            raise OnlookerError(
                f"The reward in {reward} sees no success in {demos}. Look at an episode with "
                "`onlooker score`, or leave --only-successes out."
            )
        frames = sum(len(contents.frames_of(episode)) for episode in kept)
        writer = Writer(root, contents.info, contents.tasks, frames)
        replaced = [key for key in ("progress", "stage") if judge and key in writer.features]
        warnings += [f"The reward's {key} replaces the dataset's own." for key in replaced]
        for done, episode in enumerate(kept):
            progress("export", done / len(kept), episode.source)
            labels: dict[str, np.ndarray] = {}
            notes: dict[str, object] = {"source": episode.source}
            if judgement := judgements.get(episode.name):
                shown = contents.frames_of(episode)
                labels["progress"] = judgement.progress[shown].astype(np.float32)
                labels["stage"] = judgement.stage[shown].astype(np.int64)
                notes["success"] = judgement.success
            writer.add(contents.content(episode, writer), labels, notes)
        writer.finish()
    progress("export", 1.0, f"{len(kept)} episodes")
    features = list(writer.features)
    return ExportResult(len(kept), frames, writer.fps, features, failures, left_out, warnings, out)


def _judged(
    episodes: Sequence[Episode], judge: Judge, progress: Progress
) -> tuple[dict[str, Judgement], dict[str, str]]:
    """Each episode's judgement, and the reasons of those that fail."""
    objects, staged = judge.reward.track_ids, judge.reward.staged_objects

    def graph_of(done: int, episode: Episode) -> SceneGraph[np.ndarray]:
        return judge.graph_of(
            episode,
            lambda share: progress("judge", (done + share) / len(episodes), episode.source),
        )

    judgements, failures, unseen = {}, {}, 0
    for done, episode in enumerate(episodes):
        progress("judge", done / len(episodes), episode.source)
        graph = graph_of(done, episode)
        missing = [
            name
            for name in missing_objects(graph, objects)
            if name in staged or name not in graph.track_ids
        ]
        if missing:
            judgement = Judgement(np.zeros(len(graph)), np.zeros(len(graph), int), False)
            unseen += 1
            why = f"{', '.join(map(repr, missing))} is never seen"
        else:
            judgement = judge.reward.judge(graph)
            why = f"progress ends at {judgement.progress[-1]:.2f}"
        judgements[episode.name] = judgement
        if not judgement.success:
            failures[episode.name] = f"{why} ({episode.source})"
    if unseen == len(episodes):
        raise OnlookerError(
            f"No episode in {episodes[0].path.parent} shows all of {', '.join(objects)}. "
            "Give a reward that was learned for this task."
        )
    progress("judge", 1.0, f"{len(episodes)} episodes")
    return judgements, failures


@contextmanager
def _new_folder(out: Path) -> Iterator[Path]:
    """Yield a hidden folder that becomes `out` if the block succeeds."""
    real = out.resolve()
    if real.exists() and (not real.is_dir() or any(real.iterdir())):
        raise OnlookerError(f"{out} is not an empty folder. Choose another --out, or remove it.")
    real.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=real.parent) as scratch:
        root = Path(scratch, "dataset")
        root.mkdir()
        yield root
        if real.exists():
            real.rmdir()
        root.rename(real)
