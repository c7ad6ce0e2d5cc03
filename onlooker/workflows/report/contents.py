"""Reads what a report shows from a run folder."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import read_json
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.core.stages import Segment, Stage
from onlooker.graph_reward.look_alikes import named_as_stages
from onlooker.perception.store import Episode, is_demonstrations, open_episodes
from onlooker.policies.library import POLICY_FILE
from onlooker.runtime.reward import Judgement, Reward
from onlooker.workflows.reward_files import FORMAT_VERSION, REWARD_JSON, REWARD_ONNX

# That of `run_folder`, which is not imported because it needs the simulator.
_RUN_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Demonstration:
    name: str
    episode: Episode
    graph: SceneGraph[np.ndarray]
    segments: tuple[Segment, ...]
    """Empty if the reward left it out."""
    judgement: Judgement

    @property
    def visibility(self) -> dict[str, list[float]]:
        """For each node, the shares of the frames in which it is seen, inferred and absent."""
        states = (NodeState.SEEN, NodeState.INFERRED, NodeState.ABSENT)
        shares = (self.graph.state[..., None] == states).mean(axis=0).tolist()
        return dict(zip(self.graph.track_ids, shares, strict=True))


@dataclass(frozen=True)
class Contents:
    name: str
    reward: dict[str, Any]
    stages: tuple[Stage, ...]
    demonstrations: list[Demonstration]
    """Those that are still where the run found them, and show the reward's objects."""
    config: dict[str, Any] | None
    training: dict[str, Any] | None
    evaluation: dict[str, Any] | None
    judge: dict[str, Any] | None
    """The checks of the reward as a judge, for a task that has no true test."""
    policy: Path | None

    @cached_property
    def featured(self) -> Demonstration | None:
        """The kept one whose curve is nearest the median, among those with a video if any."""
        kept = [shown for shown in self.demonstrations if shown.segments]
        if not kept:
            return None
        curves = np.array([_resampled(shown.judgement.progress) for shown in kept])
        oddness = np.abs(curves - np.median(curves, axis=0)).mean(axis=1)
        return kept[np.lexsort([oddness, [not shown.episode.has_video for shown in kept]])[0]]


def read_run(run: Path) -> Contents:
    def optional(name: str) -> dict[str, Any] | None:
        return read_json(run / name, _RUN_FORMAT_VERSION) if (run / name).exists() else None

    described, reward = read_json(run / REWARD_JSON, FORMAT_VERSION), Reward(run / REWARD_ONNX)
    return Contents(
        name=run.resolve().name,
        reward=described,
        stages=reward.stages,
        demonstrations=_demonstrations(run, described["episodes"], reward),
        config=optional("config.json"),
        training=optional("training.json"),
        evaluation=optional("evaluation.json"),
        judge=optional("judge.json"),
        policy=run / POLICY_FILE if (run / POLICY_FILE).exists() else None,
    )


def _resampled(values: np.ndarray) -> np.ndarray:
    return np.asarray(values[np.linspace(0, len(values) - 1, 50).astype(int)])


def _demonstrations(
    run: Path, entries: list[dict[str, Any]], reward: Reward
) -> list[Demonstration]:
    folders = filter(is_demonstrations, {(run / entry["path"]).parent for entry in entries})
    stored = {episode.path: episode for folder in folders for episode in open_episodes(folder)}
    found = []
    for entry in entries:
        episode = stored.get(run / entry["path"])
        segments = tuple(Segment(**part) for part in entry["segments"] or ())
        if episode is None or any(part.end > len(episode.times) for part in segments):
            continue
        with suppress(OnlookerError):  # Such as one left out because an object never shows.
            if (graph := episode.graph()) is not None:
                graph = named_as_stages(graph, reward.look_alikes, reward.stages, segments)
                found.append(
                    Demonstration(entry["name"], episode, graph, segments, reward.judge(graph))
                )
    return found
