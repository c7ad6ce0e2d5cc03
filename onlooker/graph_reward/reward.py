"""The learned reward: for each stage, how close a scene's embedding is to the goal's."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path, check_version
from onlooker.core.look_alikes import Groups
from onlooker.core.parsing import MALFORMED
from onlooker.core.scene_graph import SceneGraph, Space
from onlooker.core.stages import Stage
from onlooker.graph_reward.encoder import EMBEDDING, GraphEncoder
from onlooker.graph_reward.goals import Goal
from onlooker.graph_reward.relations import Relation, into_heading, yaw_of
from onlooker.runtime.reward import Completion, Judgement, in_blocks, judge_as_sets, steady_boxes

_FORMAT_VERSION = 1
# Pooling weights of objects that have moved by a stage, and of those that only anchor a goal.
_ACTIVE, _STATIC = 1.0, 0.1
# Positions are magnified so that the network's first layer resolves a few percent of a move.
_POSITION_GAIN = 3.0


@dataclass(frozen=True)
class StageModel:
    """What the reward knows about a stage besides its weights."""

    goal: Goal
    travel: float
    """The typical length of the mover's route."""
    completion: Completion


def active_relations(goals: Sequence[Goal], stage: int) -> list[Relation]:
    """The latest relation of each object that has moved by `stage`, its own mover first."""
    if goals[stage].any_order:
        return [goals[stage].relation]
    latest: dict[int, Relation] = {}
    for goal in reversed(goals[: stage + 1]):
        latest.setdefault(goal.relation.mover, goal.relation)
    return list(latest.values())


class GraphReward(nn.Module):
    """Progress and goal tests of every stage, for a batch of scenes. It has no memory.

    A stage sees only the objects that have moved by then and their anchors. Hands are no input.
    Look-alikes are taken as they are named: whoever calls chooses which is which.
    """

    pooling: Tensor
    goal_embedding: Tensor
    _node: Tensor
    _origin: Tensor
    _axes: Tensor
    _own_axes: Tensor
    _rest: Tensor
    _base_frame: Tensor
    _half_width: Tensor
    _travel: Tensor

    def __init__(
        self,
        track_ids: Sequence[str],
        space: Space,
        has_heading: Sequence[bool],
        models: Sequence[StageModel],
        look_alikes: Sequence[Sequence[str]] = (),
    ) -> None:
        super().__init__()
        self.look_alikes: Groups = tuple(map(tuple, look_alikes))
        self.track_ids, self.space, self.models = tuple(track_ids), space, tuple(models)
        self._has_heading = tuple(has_heading)
        goals = [model.goal for model in models]
        self.stages = tuple(
            Stage(track_ids[r.mover], None if r.anchor is None else track_ids[r.anchor])
            for r in (goal.relation for goal in goals)
        )
        self.any_order = all(goal.any_order for goal in goals)
        for name, table in self._slot_tables(goals).items():
            self.register_buffer(name, table, persistent=False)
        half_width, travel = [goal.half_width for goal in goals], [m.travel for m in models]
        self.register_buffer("_half_width", torch.tensor(half_width)[:, None], persistent=False)
        self.register_buffer("_travel", torch.tensor(travel).view(-1, 1, 1), persistent=False)
        self.register_buffer("goal_embedding", torch.zeros(len(models), 1, EMBEDDING))
        self.encoder = GraphEncoder(*self.pooling.shape)

    def forward(self, center: Tensor, size: Tensor, quat_wxyz: Tensor) -> tuple[Tensor, Tensor]:
        """Progress (B, K), at most 1, and whether each goal holds, for boxes (B, N, 3 or 4)."""
        boxes, edges, miss = self.stage_graphs(center, size, quat_wxyz)
        embedding = self.encoder.dense(boxes, edges, self.pooling)
        distance = torch.linalg.vector_norm(embedding - self.goal_embedding, dim=-1)
        return 1 - distance.T, ((miss.abs() - self._half_width).amax(-1) <= 0).T

    def beyond_goals(self, center: Tensor, quat_wxyz: Tensor) -> Tensor:
        """How far each stage's mover is outside its goal, (B, K)."""
        heading = torch.stack(yaw_of(quat_wxyz.permute(2, 1, 0)))
        fields = nn.functional.pad(torch.cat([center.permute(2, 1, 0), heading]), (0, 0, 0, 1))
        offset = fields[:3, self._node[:, 0]] - fields[:3, self._origin[:, 0]]
        cos, sin = (fields[3:] + self._base_frame[6:])[:, self._axes[:, 0]]
        miss = (into_heading(offset, cos, sin) - self._rest[:, :, 0]).permute(2, 1, 0)
        return (miss.abs() - self._half_width[:, 0]).clamp(min=0).amax(-1)

    def stage_graphs(
        self, center: Tensor, size: Tensor, quat_wxyz: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The encoder's boxes and edges, and each mover's offset from its goal (K, B, 3)."""
        # Fields first and the batch last: every step below then runs over contiguous rows.
        cos, sin = yaw_of(quat_wxyz.permute(2, 1, 0).contiguous())
        fields = torch.cat([center.permute(2, 1, 0), size.permute(2, 1, 0), cos[None], sin[None]])
        # One more node stands for the base frame: at the origin, with a cosine of 1.
        fields = nn.functional.pad(fields, (0, 0, 0, 1)) + self._base_frame

        def pick(rows: Tensor, table: Tensor) -> Tensor:
            return rows.index_select(1, table.flatten()).unflatten(1, table.shape)

        own = pick(fields[:6], self._node)  # (6, K, M, B)
        offset = own[:3] - pick(fields[:3], self._origin)
        miss = into_heading(offset, *pick(fields[6:], self._axes)) - self._rest
        boxes = torch.cat([_POSITION_GAIN * miss, own[3:]]) / self._travel
        position = own[:3] / self._travel
        apart = position[:, :, :, None] - position[:, :, None]
        apart = into_heading(apart, *pick(fields[6:], self._own_axes)[:, :, None])
        edges = torch.cat([apart, (apart * apart).sum(0, keepdim=True).sqrt()])
        return (
            boxes.permute(1, 3, 2, 0),
            edges.permute(1, 4, 2, 3, 0),
            miss[:, :, 0].permute(1, 2, 0),
        )

    @torch.no_grad()
    def per_stage(self, graph: SceneGraph[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """`forward` for a numpy graph without gaps, whose nodes are matched by name."""

        def run(block: SceneGraph[np.ndarray]) -> list[np.ndarray]:
            return [part.cpu().numpy() for part in self(*box_tensors(block, self.pooling.device))]

        return in_blocks(run, graph.select(self.track_ids))

    def judge(self, graph: SceneGraph[np.ndarray]) -> Judgement:
        """Follow the stages through a sequence in time, as the exported reward does."""
        steady = steady_boxes(graph.select(self.track_ids))
        completions = [model.completion for model in self.models]
        return judge_as_sets(
            steady, self.per_stage, self.stages, completions, self.any_order, self.look_alikes
        )

    def save(self, path: Path) -> None:
        description = {
            "format_version": _FORMAT_VERSION,
            "track_ids": self.track_ids,
            "space": self.space,
            "has_heading": self._has_heading,
            "look_alikes": self.look_alikes,
            "stages": [asdict(model) for model in self.models],
        }
        with atomic_path(path) as temporary:
            temporary.write_bytes(save(self.state_dict(), {"onlooker": json.dumps(description)}))

    @staticmethod
    def load(path: Path) -> GraphReward:
        try:
            with safe_open(path, "pt") as file:
                saved = json.loads(file.metadata()["onlooker"])
                weights = {name: file.get_tensor(name) for name in list(file.keys())}
            check_version(path, saved["format_version"], _FORMAT_VERSION)
            models = []
            for stage in saved["stages"]:
                goal = stage["goal"]
                region = tuple(goal["center"]), tuple(goal["half_width"])
                goal = Goal(Relation(**goal["relation"]), *region, goal.get("any_order", False))
                models.append(StageModel(goal, stage["travel"], Completion(**stage["completion"])))
            with torch.random.fork_rng(devices=[]):
                objects = saved["track_ids"], saved["space"], saved["has_heading"]
                reward = GraphReward(*objects, models, saved.get("look_alikes", ()))
            reward.load_state_dict(weights)
        except (*MALFORMED, SafetensorError, RuntimeError) as error:
            raise OnlookerError(
                f"{path} cannot be read as a reward ({error}). "
                "Restore it from a copy, or learn the reward again."
            ) from error
        return reward.eval().requires_grad_(False)

    def _slot_tables(self, goals: Sequence[Goal]) -> dict[str, Tensor]:
        """Per stage and slot: the node, the frame that its position is taken in, and its weight."""
        base_frame = len(self.track_ids)
        rows = []
        for stage in range(len(goals)):
            active = active_relations(goals, stage)
            rest = {goal.relation: goal.center for goal in goals[: stage + 1]}
            anchors = {r.anchor for r in active if r.anchor is not None} - {r.mover for r in active}
            rows.append(
                [(relation, rest[relation], _ACTIVE) for relation in active]
                + [(Relation(node, node, None), (0, 0, 0), _STATIC) for node in sorted(anchors)]
            )
        slots = max(map(len, rows))
        rows = [row + [(row[0][0], row[0][1], 0.0)] * (slots - len(row)) for row in rows]

        def nodes_of(relation: Relation) -> list[int]:
            own_axes = relation.mover if self._has_heading[relation.mover] else relation.heading
            nodes = relation.mover, relation.anchor, relation.heading, own_axes
            return [base_frame if node is None else node for node in nodes]

        nodes = torch.tensor([[nodes_of(slot[0]) for slot in row] for row in rows])
        weights = torch.tensor([[slot[2] for slot in row] for row in rows])
        rests = torch.tensor([[slot[1] for slot in row] for row in rows], dtype=torch.float32)
        unit_cosine = torch.zeros(8, base_frame + 1, 1)
        unit_cosine[6, base_frame] = 1
        names = ("_node", "_origin", "_axes", "_own_axes")
        return {name: nodes[..., column].clone() for column, name in enumerate(names)} | {
            "_rest": rests.permute(2, 0, 1)[..., None].contiguous(),
            "_base_frame": unit_cosine,
            "pooling": weights / weights.sum(1, keepdim=True),
        }


def box_tensors(graph: SceneGraph[np.ndarray], device: torch.device | str = "cpu") -> list[Tensor]:
    arrays = graph.center, graph.size, graph.quat_wxyz
    return [torch.tensor(np.ascontiguousarray(a), dtype=torch.float32).to(device) for a in arrays]
