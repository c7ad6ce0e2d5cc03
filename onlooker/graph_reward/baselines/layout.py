"""What our discovery finds before any network is trained. Every baseline's policy is given it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.core.scene_graph import SceneGraph
from onlooker.core.stages import Segment, Stage
from onlooker.graph_reward.discovery import Discovery, cut_segments, discover
from onlooker.graph_reward.look_alikes import find_look_alikes, in_order_of_moving, named_as_stages
from onlooker.graph_reward.reward import GraphReward, StageModel
from onlooker.graph_reward.routes import Routes
from onlooker.graph_reward.tracks import Objects, prepare


@dataclass(frozen=True)
class Layout:
    objects: Objects
    discovery: Discovery
    graphs: list[SceneGraph[np.ndarray]]
    """One for each of the discovery's examples: its objects in order of moving, then the hand."""

    @staticmethod
    def of(graphs: Sequence[SceneGraph[np.ndarray]], names: Sequence[str]) -> "Layout":
        look_alikes = find_look_alikes(graphs)
        ordered = [in_order_of_moving(graph, look_alikes) for graph in graphs]
        objects, usable, _ = prepare(ordered, names, look_alikes)
        found = discover(usable, objects)
        nodes = (*objects.track_ids, *ordered[0].ids_with_role("hand"))
        kept = [ordered[index].select(nodes) for index in found.examples]
        return Layout(objects, found, kept)

    def segments(self) -> list[tuple[Segment, ...]]:
        """Cut by motion alone."""
        stages = len(self.discovery.goals)
        return [
            cut_segments(example, np.zeros((len(example.demo.raw), stages)))
            for example in self.discovery.examples.values()
        ]

    def demos(
        self, stages: Sequence[int] | None = None
    ) -> list[tuple[SceneGraph[np.ndarray], Sequence[Segment]]]:
        names, groups = self.objects.track_ids, self.objects.look_alikes
        movers = [Stage(names[goal.relation.mover], None) for goal in self.discovery.goals]
        chosen = range(len(movers)) if stages is None else stages
        return [
            (named_as_stages(graph, groups, movers, cuts), [cuts[stage] for stage in chosen])
            for graph, cuts in zip(self.graphs, self.segments(), strict=True)
        ]

    def stage_during(self, spans: Sequence[range | None]) -> int:
        """Which move, counted in time, lasts longest within the spans, one for each example."""
        frames = np.zeros(len(self.discovery.goals))
        for span, cuts in zip(spans, self.segments(), strict=True):
            if span is not None:
                frames += [
                    max(min(span.stop, cut.motion_end) - max(span.start, cut.motion_start), 0)
                    for cut in sorted(cuts, key=lambda cut: cut.start)
                ]
        return int(frames.argmax())


class GoalBoxes(nn.Module):
    """The goal tests of some of a layout's stages, in the shape of a reward that pays nothing."""

    chosen: Tensor

    def __init__(self, layout: Layout, stages: Sequence[int] | None = None) -> None:
        super().__init__()
        objects, found = layout.objects, layout.discovery
        examples = list(found.examples.values())
        models = [
            StageModel(goal, Routes(examples, found.goals, stage, objects).travel, completion)
            for stage, (goal, completion) in enumerate(
                zip(found.goals, found.completions, strict=True)
            )
        ]
        headings = [objects.has_heading(node) for node in range(len(objects.track_ids))]
        with torch.random.fork_rng(devices=[]):
            self._untrained = GraphReward(objects.track_ids, objects.space, headings, models)
        chosen = range(len(models)) if stages is None else stages
        self.register_buffer("chosen", torch.tensor(chosen))
        self.track_ids, self.look_alikes = objects.track_ids, objects.look_alikes
        self.stages = tuple(self._untrained.stages[stage] for stage in chosen)
        self.models = tuple(models[stage] for stage in chosen)

    def forward(self, center: Tensor, size: Tensor, quat_wxyz: Tensor) -> tuple[Tensor, Tensor]:
        at_goal = self.beyond_goals(center, quat_wxyz) <= 0
        return at_goal.float(), at_goal

    def beyond_goals(self, center: Tensor, quat_wxyz: Tensor) -> Tensor:
        return self._untrained.beyond_goals(center, quat_wxyz).index_select(1, self.chosen)
