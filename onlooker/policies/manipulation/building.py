"""An untrained staged policy, from a reward and the demonstrations that it was learned from."""

from onlooker.core.rig import Rig
from onlooker.policies.manipulation.guide import find_guide, square_objects
from onlooker.policies.manipulation.ledger import Demos, StageReward
from onlooker.policies.manipulation.staged_policy import StagedPolicy
from onlooker.policies.networks import seeded


def build_policy(
    reward: StageReward, demos: Demos, rig: Rig, seed: int, kind: type[StagedPolicy] = StagedPolicy
) -> StagedPolicy:
    """Look-alikes in `demos` must be named as the stages name them."""
    square = square_objects(demos[0][0], reward.track_ids)
    by_name = dict(zip(reward.track_ids, square, strict=True))
    guides = [
        find_guide(stage, [(graph, segments[number]) for graph, segments in demos], by_name)
        for number, stage in enumerate(reward.stages)
    ]
    with seeded(seed):
        return kind(reward, guides, square, rig, demos)
