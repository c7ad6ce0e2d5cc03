"""Many arenas at once: actions in, scene graphs and scores out."""

import torch
from torch import Tensor

from onlooker.core.scene_graph import SceneGraph
from onlooker.envs.physics.backends import Backend, make_physics
from onlooker.envs.regions import robot, shapes
from onlooker.envs.regions.camera import NODES, OverheadCamera
from onlooker.envs.regions.layouts import check_variant, draw_layouts
from onlooker.envs.regions.model import (
    BLOCKS,
    MATCHING,
    RATE_HZ,
    ROBOT_JOINTS,
    SUBSTEPS,
    build_model,
)
from onlooker.envs.snapshots import put_rows, state_rows


class RegionsSimulation:
    nodes = NODES
    period = 1 / RATE_HZ
    step_limit = 120

    def __init__(
        self,
        num_worlds: int,
        *,
        variant: str | None = None,
        seed: int = 0,
        device: str = "cpu",
        backend: Backend | None = None,
    ) -> None:
        check_variant(variant)
        fields = shapes.geom_fields()
        self.physics = make_physics(build_model(), num_worlds, device, backend, per_world=[*fields])
        self.variant, self.num_worlds, self.device = variant, num_worlds, self.physics.device
        self.generator = torch.Generator(self.device).manual_seed(seed)
        self._geoms = {name: self.physics.qpos.new_tensor(rows) for name, rows in fields.items()}
        self.steps = torch.zeros(num_worlds, device=self.device)
        self.spoiled = torch.zeros_like(self.steps, dtype=torch.bool)
        self.region = self.steps.new_zeros(num_worlds, 4)
        """Its centre, then its sides."""
        self.colour = torch.zeros_like(self.steps, dtype=torch.long)
        self.shapes = self.colour.new_zeros(num_worlds, BLOCKS)
        self._widths = self.steps.new_tensor(2 * shapes.REACH)
        self._camera = OverheadCamera(num_worlds, self.generator)
        self._state = [self.physics.qpos, self.physics.qvel, self.physics.qacc_warmstart]
        self._state += [self.steps, self.spoiled, self.region, self.colour, self.shapes]
        self._state += self._camera.state
        self.reset()

    @property
    def robot(self) -> Tensor:
        """(worlds, 5): the true x, y, heading and finger angles."""
        return self.physics.qpos[:, :ROBOT_JOINTS].float()

    @property
    def blocks(self) -> Tensor:
        """(worlds, blocks, 3): the true x, y and angle."""
        return self.physics.qpos[:, ROBOT_JOINTS:].float().unflatten(1, (BLOCKS, 3))

    @property
    def grip(self) -> Tensor:
        """(worlds, 2): the point between the fingers."""
        pose = self.robot
        return pose[:, :2] + robot.GRIP_AHEAD * torch.stack([pose[:, 2].cos(), pose[:, 2].sin()], 1)

    def reset(self, mask: Tensor | None = None) -> None:
        """Start new episodes in the masked worlds, or in all."""
        before, physics = self.snapshot(), self.physics
        layout = draw_layouts(self.variant, self.num_worlds, self.generator)
        for part in self._state:
            part.zero_()
        fingers = torch.full_like(layout.robot[:, :2], robot.FINGER_SWING)
        physics.qpos.copy_(torch.cat([layout.robot, fingers, layout.blocks.flatten(1)], 1))
        for name in ("region", "colour", "shapes"):
            getattr(self, name).copy_(getattr(layout, name))
        self._camera.look(self._boxes(), first_sight=True)
        self._shape_blocks()
        if mask is not None:
            self.restore(~mask, before)

    def step(self, actions: Tensor) -> Tensor:
        """Take one of the 18 actions in each world, and return which went wrong."""
        self.physics.ctrl.copy_(robot.motor_targets(actions))
        self.physics.step(SUBSTEPS, poses=False)
        self._camera.look(self._boxes())
        self.steps += 1
        faulty = self.physics.take_faults() | self.physics.runaway()
        self.spoiled |= faulty
        return faulty

    def check_capacity(self) -> None:
        self.physics.check_capacity()

    def graph(self) -> SceneGraph[Tensor]:
        pose, times = self.robot, self.steps * self.period
        return self._camera.graph(times, self.grip, pose[:, 2], robot.opening(pose[:, 3:]))

    def inside(self, margin: float = 0.0) -> Tensor:
        """(worlds, blocks): whose centre is in the region."""
        offset = self.blocks[..., :2] - self.region[:, None, :2]
        return (offset.abs() <= self.region[:, None, 2:] / 2 - margin).all(-1)

    def score(self) -> Tensor:
        """The share of matching blocks that are inside, times their share of all that are."""
        inside = self.inside().float()
        matching = inside[:, :MATCHING].sum(1)
        return matching / MATCHING * matching / inside.sum(1).clamp(min=1)

    def success(self) -> Tensor:
        return self.score() == 1

    def snapshot(self) -> Tensor:
        return state_rows(self._state)

    def restore(self, mask: Tensor, rows: Tensor) -> None:
        put_rows(self._state, mask, rows)
        if self.variant == "shape":
            self._shape_blocks()

    def _shape_blocks(self) -> None:
        for name, per_shape in self._geoms.items():
            capsules = per_shape[self.shapes].flatten(1, 2)
            self.physics.per_world[name][:, -capsules.shape[1] :] = capsules

    def _boxes(self) -> Tensor:
        sides = self._widths[self.shapes][..., None].expand(-1, -1, 2)
        return torch.cat([torch.cat([self.blocks[..., :2], sides], -1), self.region[:, None]], 1)
