"""Scene graphs as a camera would give them: noisy, with hidden objects inferred."""

import mujoco
import numpy as np
import torch
from torch import Tensor

from onlooker.core import panda
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import Node, NodeState, SceneGraph
from onlooker.envs.rotations import axes_of, turn, yaw_of, yaw_quat
from onlooker.envs.scene import Scene
from onlooker.envs.task import TaskObject

HAND = Node("hand", "hand", "hand")
INFERRED_CONFIDENCE = 0.25

# An object is seen when enough of its corners are. The lower ones are kept off its support.
_CORNERS = [(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.4, 0.5)]
_CORNERS_NEEDED = 2
_GRIP_SLACK = 0.01


class BoxCamera:
    """The hand's node comes from the arm's own sensors, so it is exact and never hidden."""

    def __init__(
        self, scene: Scene, objects: tuple[TaskObject, ...], rig: Rig, generator: torch.Generator
    ) -> None:
        self._scene, self._noise, self._generator = scene, rig.box_noise, generator
        model, device = scene.physics.model, scene.physics.device
        self.nodes = (*[Node(thing.name, thing.label or thing.name) for thing in objects], HAND)

        def tensor(values: object, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.tensor(np.asarray(values), dtype=dtype, device=device)

        bodies = np.array([model.body(thing.name).id for thing in objects])
        boxes = np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_BOX)
        self._bodies, self._boxes = tensor(bodies, torch.long), tensor(boxes, torch.long)
        self._box_half = tensor(model.geom_size[boxes])[:, :, None]
        others = model.geom_bodyid[boxes, None] != bodies.repeat(len(_CORNERS))
        self._can_hide = tensor(others, torch.bool)
        self._size = tensor([thing.size for thing in objects])
        self._corners = tensor(_CORNERS)
        self._volume = self._size.prod(-1)
        self._eye = tensor(rig.camera.position)

        shape = (scene.physics.num_worlds, len(self.nodes))
        self._center = torch.zeros(*shape, 3, device=device)
        self._yaw = torch.zeros(shape, device=device)
        self._sizes = torch.zeros(*shape, 3, device=device)
        self._confidence = torch.ones(shape, device=device)
        self._seen = torch.ones(shape, dtype=torch.bool, device=device)
        self._sizes[:, -1] = tensor([panda.FINGER_WIDTH, panda.MAX_OPENING, panda.FINGER_LENGTH])
        self.state = [self._center, self._yaw, self._sizes, self._confidence, self._seen]

    def graph(self, times: Tensor) -> SceneGraph[Tensor]:
        quat = torch.cat([yaw_quat(self._yaw[:, :-1]), self._scene.arm.quat_wxyz[:, None]], 1)
        state = torch.where(self._seen, NodeState.SEEN.value, NodeState.INFERRED.value)
        boxes = (self._center.clone(), self._sizes.clone(), quat)
        return SceneGraph(
            self.nodes, "3d", times, *boxes, self._confidence.clone(), state.to(torch.int8)
        )

    def look(self, first_sight: bool = False) -> None:
        """Take a frame. An episode's first frame shows everything."""
        physics, arm, noise = self._scene.physics, self._scene.arm, self._noise
        center = physics.xpos[:, self._bodies].float()
        quat = physics.xquat[:, self._bodies].float()
        yaw = yaw_of(quat)
        # An upright box grows round a body that tilts.
        axes = turn(torch.stack(axes_of(quat), -2), -yaw[..., None])
        size = (axes.abs() * self._size[..., None]).sum(-2)
        visible = self._visible_corners(center, yaw, size)
        draw = {"generator": self._generator, "device": center.device}
        missed = torch.rand(yaw.shape, **draw) < noise.dropout  # type: ignore[call-overload]
        seen = (visible >= _CORNERS_NEEDED) & ~missed | first_sight

        gauss = torch.randn((*yaw.shape, 8), **draw)  # type: ignore[call-overload]
        sight = torch.nn.functional.normalize(center - self._eye, dim=-1)
        lateral = gauss[..., :3] - sight * (gauss[..., :3] * sight).sum(-1, keepdim=True)
        center = center + noise.lateral * lateral + noise.depth * gauss[..., 3:4] * sight
        yaw = yaw + noise.yaw * gauss[..., 4]
        size = size + noise.size * gauss[..., 5:]

        center = torch.where(seen[..., None], center, self._center[:, :-1])
        yaw = torch.where(seen, yaw, self._yaw[:, :-1])
        center = torch.cat([center, arm.position[:, None]], 1)
        yaw = torch.cat([yaw, yaw_of(arm.quat_wxyz)[:, None]], 1)
        self._carry_hidden(center, yaw, seen)

        self._center.copy_(center)
        self._yaw.copy_(yaw)
        self._sizes[:, :-1] = torch.where(seen[..., None], size, self._sizes[:, :-1])
        self._sizes[:, -1, 1] = arm.opening
        self._seen[:, :-1] = seen
        clarity = 0.5 + visible / (2 * len(_CORNERS))
        self._confidence[:, :-1] = torch.where(seen, clarity, INFERRED_CONFIDENCE)

    def _visible_corners(self, center: Tensor, yaw: Tensor, size: Tensor) -> Tensor:
        """Count the sight lines to each object that pass through no other body's box."""
        physics = self._scene.physics
        corners = turn(size[:, :, None] * self._corners, yaw[..., None])
        corners = (center[:, :, None] + corners).flatten(1, 2)
        axes = physics.geom_xmat[:, self._boxes].float().mT
        offset = self._eye - physics.geom_xpos[:, self._boxes].float()
        eye = (axes * offset[:, :, None]).sum(-1, keepdim=True)
        sight = (axes.flatten(1, 2) @ (corners - self._eye).mT).unflatten(1, (-1, 3))
        middle, spread = -eye / sight, self._box_half / sight.abs()
        enters, leaves = (middle - spread).amax(2), (middle + spread).amin(2)
        blocked = ((enters < leaves.clamp(max=1)) & self._can_hide).any(1)
        return (~blocked).unflatten(1, (-1, len(_CORNERS))).sum(-1)

    def _carry_hidden(self, center: Tensor, yaw: Tensor, seen: Tensor) -> None:
        """Move each hidden object with what held it in the last frame: the hand or a container."""
        offset = self._center[:, :-1, None] - self._center[:, None]
        local = turn(offset[:, :, :-1], -self._yaw[:, None, :-1])
        inside = (local.abs() < self._size / 2).all(-1) & (self._volume > self._volume[:, None])
        opening = self._sizes[:, -1, 1:2]
        pinched = (offset[:, :, -1].norm(dim=-1) < self._size.norm(dim=-1) / 2) & (
            (opening - self._size[:, :2].amin(-1)).abs() < _GRIP_SLACK
        )
        # The hand wins over any container, and a smaller container over a larger one.
        claim = torch.cat(
            [inside * (self._volume.min() / self._volume), 2.0 * pinched[..., None]], 2
        )
        strength, holder = claim.max(-1)
        carried = (strength > 0) & ~seen

        index = holder[..., None].expand(-1, -1, 3)
        turned = (yaw - self._yaw).gather(1, holder)
        lever = self._center[:, :-1] - self._center.gather(1, index)
        moved = center.gather(1, index) + turn(lever, turned)
        center[:, :-1] = torch.where(carried[..., None], moved, center[:, :-1])
        yaw[:, :-1] += torch.where(carried, turned, 0.0)
