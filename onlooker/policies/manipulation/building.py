"""An untrained staged policy, from a reward and the demonstrations that it was learned from."""

from collections.abc import Sequence

import numpy as np

from onlooker.core.rig import Rig
from onlooker.core.scene_graph import SceneGraph
from onlooker.core.stages import Segment
from onlooker.graph_reward.reward import GraphReward
from onlooker.policies.manipulation.guide import find_guide, square_objects
from onlooker.policies.manipulation.staged_policy import StagedPolicy
from onlooker.policies.networks import seeded


def build_policy(
    reward: GraphReward,
    demos: Sequence[tuple[SceneGraph[np.ndarray], Sequence[Segment]]],
    rig: Rig,
    seed: int,
) -> StagedPolicy:
    square = square_objects(demos[0][0], reward.track_ids)
    by_name = dict(zip(reward.track_ids, square, strict=True))
    guides = [
        find_guide(stage, [(graph, segments[number]) for graph, segments in demos], by_name)
        for number, stage in enumerate(reward.stages)
    ]
    with seeded(seed):
        return StagedPolicy(reward, guides, square, rig)
