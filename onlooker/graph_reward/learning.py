"""From demonstrations to stages, a reward and its audit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from onlooker.core.progress import Progress, silent
from onlooker.core.scene_graph import SceneGraph
from onlooker.core.stages import Segment
from onlooker.graph_reward.audit import audit_reward
from onlooker.graph_reward.curation import Disagreement
from onlooker.graph_reward.discovery import cut_segments, discover
from onlooker.graph_reward.look_alikes import find_look_alikes, in_order_of_moving
from onlooker.graph_reward.reward import GraphReward
from onlooker.graph_reward.tracks import LEAST_FRAMES, prepare
from onlooker.graph_reward.training import Recipe, train_reward
from onlooker.runtime.reward import missing_objects

_HELD_BACK_SHARE = 0.2
_LEAST_TO_TRAIN_ON = 3


@dataclass(frozen=True)
class LearnedReward:
    reward: GraphReward
    """On the CPU, with its weights frozen."""
    names: tuple[str, ...]
    segments: list[tuple[Segment, ...] | None]
    """Per demonstration, one segment for each stage, or None if it was left out."""
    left_out: dict[str, str]
    """Why, by the demonstration's name."""
    audit: dict[str, Any]


def learn_reward(
    demos: Sequence[SceneGraph[np.ndarray]],
    *,
    names: Sequence[str] | None = None,
    copies: Mapping[int, int] | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: Progress = silent,
    _recipe: Recipe | None = None,
) -> LearnedReward:
    """Find the stages that the demonstrations share, and learn a reward for each.

    `copies` maps each demonstration that only repeats the start of another to that other.
    """
    names = tuple(names or (f"demonstration {index}" for index in range(len(demos))))
    progress("reward", 0.0, "finding the stages")
    look_alikes = find_look_alikes(demos)
    demos = [in_order_of_moving(graph, look_alikes) for graph in demos]
    objects, usable, unusable = prepare(demos, names, look_alikes)
    odd = {
        index: Disagreement("missing_object", why)
        if len(demos[index]) >= LEAST_FRAMES
        else Disagreement("cut_short", why)
        for index, why in unusable.items()
    }
    for part, whole in (copies or {}).items():
        if part in usable and whole in usable and len(usable) > 2:
            del usable[part]
            why = f"it is the first {np.ptp(demos[part].times):.1f} s of {names[whole]}"
            odd[part] = Disagreement("cut_short", why)
    discovery = discover(usable, objects)
    odd |= discovery.disagreements
    examples = discovery.examples
    count = min(round(_HELD_BACK_SHARE * len(examples)), max(len(examples) - _LEAST_TO_TRAIN_ON, 0))
    held_back = sorted(np.random.default_rng(seed).permutation(list(examples))[:count].tolist())
    training = [example for index, example in examples.items() if index not in held_back]
    reward = train_reward(training, discovery, objects, _recipe or Recipe(), seed, device, progress)
    segments = {
        index: cut_segments(example, reward.per_stage(example.demo.steady)[0])
        for index, example in examples.items()
    }
    audit = audit_reward(reward, [examples[index] for index in held_back], training, objects, seed)
    audit["disagreements"] = {names[index]: asdict(odd[index]) for index in sorted(odd)}
    audit["ignored_objects"] = _unseen_objects(demos, objects.track_ids) | discovery.ignored
    progress("reward", 1.0, f"stages: {len(reward.stages)}")
    return LearnedReward(
        reward,
        names,
        [segments.get(index) for index in range(len(demos))],
        {names[index]: odd[index].reason for index in sorted(odd)},
        audit,
    )


def _unseen_objects(demos: Sequence[SceneGraph[np.ndarray]], used: Sequence[str]) -> dict[str, str]:
    listed = dict.fromkeys(name for graph in demos for name in graph.ids_with_role("object"))
    return {
        name: f"it is seen in only {sum(not missing_objects(graph, [name]) for graph in demos)} "
        f"of {len(demos)} demonstrations"
        for name in listed
        if name not in used
    }
