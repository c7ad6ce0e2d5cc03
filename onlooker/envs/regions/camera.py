"""Scene graphs as a calibrated camera above the arena would give them.

A block is named by whether it has the region's colour. Its box holds the circle round it.
"""

import torch
from torch import Tensor

from onlooker.core.rig import ArmControl, BoxNoise, Rig
from onlooker.core.scene_graph import Node, NodeState, SceneGraph
from onlooker.envs.box_camera import HAND, INFERRED_CONFIDENCE
from onlooker.envs.regions import robot
from onlooker.envs.regions.model import BLOCKS, MATCHING, RATE_HZ
from onlooker.envs.rotations import yaw_quat

NODES = (
    *[Node(f"matching block {n + 1}", "matching block") for n in range(MATCHING)],
    *[Node(f"other block {n + 1}", "other block") for n in range(BLOCKS - MATCHING)],
    Node("region", "region"),
    HAND,
)
JITTER = 0.005
"""Of each centre and side: a pixel of MAGICAL's 384-pixel view."""
RIG = Rig(arm=ArmControl(rate_hz=RATE_HZ), box_noise=BoxNoise(JITTER, JITTER, JITTER))
"""What a policy needs to know of this camera: its rate and its noise."""
_HEIGHT = 0.2


class OverheadCamera:
    """A missed box stays where it was last seen. The hand's is exact, as the Panda's is."""

    def __init__(self, worlds: int, generator: torch.Generator) -> None:
        self._generator = generator
        self._boxes = torch.zeros(worlds, len(NODES) - 1, 4, device=generator.device)
        self._seen = torch.ones(worlds, len(NODES), device=generator.device)
        self.state = [self._boxes, self._seen]

    def look(self, boxes: Tensor, first_sight: bool = False) -> None:
        """`boxes` hold each object's true centre and sides."""
        noisy = boxes + JITTER * torch.empty_like(boxes).normal_(generator=self._generator)
        draws = torch.empty_like(boxes[..., 0]).uniform_(generator=self._generator)
        seen = (draws >= RIG.box_noise.dropout) | first_sight
        self._boxes.copy_(torch.where(seen[..., None], noisy, self._boxes))
        self._seen[:, :-1] = seen

    def graph(
        self, times: Tensor, grip: Tensor, heading: Tensor, gap: Tensor
    ) -> SceneGraph[Tensor]:
        hand = torch.stack([*grip.T, torch.full_like(gap, 2 * robot.FINGER_RADIUS), gap], -1)
        boxes = torch.cat([self._boxes, hand[:, None]], 1)
        height = torch.full_like(boxes[..., :1], _HEIGHT)
        yaw = torch.cat([torch.zeros_like(self._seen[:, 1:]), heading[:, None]], 1)
        seen = self._seen > 0
        return SceneGraph(
            NODES,
            "3d",
            times,
            torch.cat([boxes[..., :2], height / 2], -1),
            torch.cat([boxes[..., 2:], height], -1),
            yaw_quat(yaw),
            torch.where(seen, 1.0, INFERRED_CONFIDENCE),
            torch.where(seen, NodeState.SEEN.value, NodeState.INFERRED.value).to(torch.int8),
        )
