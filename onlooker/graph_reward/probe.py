"""Finds the scenes that a policy reaches and the reward overrates, and trains the reward on them.

A policy in training climbs the reward wherever it can, so it is the hunter. The demonstrated
routes say what its finds are worth. No true success test is asked.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from onlooker.core.scene_graph import Node, SceneGraph
from onlooker.core.stages import Segment
from onlooker.graph_reward.examples import Example
from onlooker.graph_reward.goals import Boxes
from onlooker.graph_reward.moves import Move
from onlooker.graph_reward.reward import GraphReward
from onlooker.graph_reward.scenes import StageScenes
from onlooker.graph_reward.tracks import Objects, prepare
from onlooker.graph_reward.training import refit_reward

ROUNDS = (40, 100, 250)
"""After how many looks the reward is checked."""
_LOOKS_KEPT, _SCENES_PER_LOOK = 40, 256
OVERRATED_BY = 0.1
_WORTH_REFITTING = 0.01
# Policies are paid no less than this, so errors below it mislead none.
_LEAST_PROGRESS = -1.0


@dataclass(frozen=True)
class Finding:
    scenes: int
    overrated: int
    still_overrated: int
    """After refitting, among as many other scenes of the same policy."""


class Probe:
    """Changes `reward` in place. Look-alikes in `demos` must be named as the stages name them."""

    def __init__(
        self,
        reward: GraphReward,
        demos: Sequence[tuple[SceneGraph[np.ndarray], Sequence[Segment]]],
        seed: int,
    ) -> None:
        self._reward, self._demos, self._seed = reward, demos, seed
        self._boxes = torch.zeros(_LOOKS_KEPT, _SCENES_PER_LOOK, len(reward.track_ids), 10)
        self._stage = torch.full((_LOOKS_KEPT, _SCENES_PER_LOOK), -1)
        self._looks = torch.zeros((), dtype=torch.long)
        self._found = torch.zeros(len(ROUNDS), 3, dtype=torch.long)

    @property
    def findings(self) -> list[Finding]:
        return [Finding(*row) for row in self._found.tolist() if row[0]]

    def look(self, center: Tensor, size: Tensor, quat_wxyz: Tensor, stage: Tensor) -> None:
        """Call between rollouts. `stage` is -1 in worlds where no learned policy acts."""
        if self._looks >= ROUNDS[-1]:
            return
        row, worlds = int(self._looks) % _LOOKS_KEPT, min(len(stage), _SCENES_PER_LOOK)
        self._boxes[row, :worlds] = torch.cat([center, size, quat_wxyz], -1)[:worlds].cpu()
        self._stage[row, :worlds] = stage[:worlds].long().cpu()
        self._looks += 1
        if int(self._looks) in ROUNDS:
            number = ROUNDS.index(int(self._looks))
            self._found[number] = torch.tensor(self._correct(self._seed + number))

    def weights(self) -> dict[str, Tensor]:
        """All that `look` may change in the reward."""
        return self._reward.state_dict()

    def state_dict(self) -> dict[str, Tensor]:
        own = {name: getattr(self, f"_{name}") for name in ("boxes", "stage", "looks", "found")}
        weights = {f"reward.{name}": part for name, part in self.weights().items()}
        return {f"probe.{name}": part for name, part in (own | weights).items()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, part in self.state_dict().items():
            part.copy_(state.get(name, part))

    def _correct(self, seed: int) -> tuple[int, int, int]:
        """Half of the worlds give the negatives, and the other half shows what that mends."""
        objects, examples = self._shown
        goals, rng = [model.goal for model in self._reward.models], np.random.default_rng(seed)
        stages = [StageScenes(examples, goals, k, objects, rng) for k in range(len(goals))]
        hunted, held_back = self._scenes(slice(0, None, 2)), self._scenes(slice(1, None, 2))

        def overrated(scenes: Sequence[Boxes]) -> list[Boxes]:
            return [self._overrated(k, stages[k], part) for k, part in enumerate(scenes)]

        negatives = overrated(hunted)
        before = after = sum(map(len, overrated(held_back)))
        shares = [len(bad) / max(len(seen), 1) for bad, seen in zip(negatives, hunted, strict=True)]
        if max(shares) > _WORTH_REFITTING:
            refit_reward(self._reward, stages, negatives, hunted, seed)
            after = sum(map(len, overrated(held_back)))
        return sum(map(len, held_back)), before, after

    def _overrated(self, number: int, stage: StageScenes, scenes: Boxes) -> Boxes:
        if not len(scenes):
            return scenes
        worth = np.maximum(1 - stage.routes.distance(scenes), _LEAST_PROGRESS)
        return scenes[self._reward.per_stage(scenes)[0][:, number] > worth + OVERRATED_BY]

    def _scenes(self, worlds: slice) -> list[Boxes]:
        """What the policy reached, by stage."""
        boxes, stage = self._boxes[:, worlds].flatten(0, 1), self._stage[:, worlds].flatten()
        center, size, quat = np.split(boxes.double().numpy(), [3, 6], axis=-1)
        nodes = tuple(Node(name, name) for name in self._reward.track_ids)
        seen, times = np.ones(center.shape[:2]), np.zeros(len(center))
        scenes = SceneGraph(nodes, self._reward.space, times, center, size, quat, seen, seen)
        return [scenes[stage.numpy() == number] for number in range(len(self._reward.stages))]

    @cached_property
    def _shown(self) -> tuple[Objects, list[Example]]:
        reward = self._reward
        graphs = [graph.select(reward.track_ids) for graph, _ in self._demos]
        objects, demos, _ = prepare(graphs, [""] * len(graphs))
        movers = [model.goal.relation.mover for model in reward.models]
        unordered = frozenset(k for k, model in enumerate(reward.models) if model.goal.any_order)
        examples = []
        for index, demo in demos.items():
            bouts = [(cut.motion_start, cut.motion_end - 1) for cut in self._demos[index][1]]
            moves = tuple(Move(mover, (bout,)) for mover, bout in zip(movers, bouts, strict=True))
            examples.append(Example(demo, moves, unordered=unordered))
        return objects, examples
