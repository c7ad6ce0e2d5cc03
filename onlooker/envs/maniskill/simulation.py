"""A ManiSkill task's worlds in the shape of `Simulation`: commands in, scene graphs out."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.envs.box_camera import HAND
from onlooker.envs.maniskill.arm import BASE, LINKS, hand_box, joint_action, maniskill_rig
from onlooker.envs.maniskill.boxes import Boxes, relative_to
from onlooker.envs.maniskill.instance import Instance
from onlooker.envs.maniskill.library import find_task
from onlooker.envs.maniskill.physics import BarePhysics, Physics
from onlooker.envs.physics.replay import between_graphs
from onlooker.envs.robots.panda import Command

_UNLIMITED_SECONDS = 20


class ManiSkillSimulation:
    """Worlds for `practice` share their shapes, so that any can take another's snapshot.

    ManiSkill's calls cannot be recorded in a CUDA graph, so they run between graphs and leave
    their results in tensors that stay in place.
    """

    def __init__(
        self,
        env_id: str,
        num_worlds: int,
        *,
        seed: int = 0,
        device: str = "cpu",
        practice: bool = False,
        robot: str | None = None,
    ) -> None:
        self.env_id, self.num_worlds, self.device = env_id, num_worlds, torch.device(device)
        self.generator = torch.Generator(self.device).manual_seed(seed)
        make = partial(Instance, env_id, same_shapes=practice, robot=robot)
        on_cpu = self.device.type == "cpu"
        self.instances = (
            [make() for _ in range(num_worlds)] if on_cpu else [make(num_worlds, "cuda")]
        )
        bare = practice and BarePhysics.suits(self.instances[0])
        self._physics = (BarePhysics if bare else Physics)(self.instances)
        self._practice = practice

        rate_hz = self.instances[0].env.control_freq
        self.rig, self.period = maniskill_rig(float(rate_hz)), 1 / rate_hz
        self.step_limit: int = find_task(env_id).max_episode_steps or _UNLIMITED_SECONDS * rate_hz
        self.steps = torch.zeros(num_worlds, device=self.device)
        self.spoiled = torch.zeros(num_worlds, dtype=torch.bool, device=self.device)
        self._verdict = torch.zeros_like(self.spoiled)
        self._survey()
        self.reset()

    def reset(self, mask: Tensor | None = None, seeds: Sequence[int] | None = None) -> None:
        """New episodes in the masked worlds, or in all, from ManiSkill's `seeds` or random ones."""
        others = None if mask is None else (~mask, self.snapshot())
        if seeds is None:
            shape, generator = (self.num_worlds,), self.generator
            seeds = torch.randint(2**31, shape, generator=generator, device=self.device).tolist()
        self._physics.reset(seeds)
        if self.instances[0].draws_shapes:
            self._survey()
        for part in (self.steps, self.spoiled, self._verdict):
            part.zero_()
        self._read()
        if others is not None:
            self.restore(*others)

    def step(self, command: Command) -> Tensor:
        """Run one control period, and return which worlds went wrong and must be reset."""
        between_graphs(partial(self._follow, command))
        self.steps += 1
        faulty = ~self.poses.isfinite().flatten(1).all(1)
        self.spoiled |= faulty
        return faulty

    def graph(self) -> SceneGraph[Tensor]:
        props, links = self.poses[:, : -len(LINKS)], self.poses[:, -len(LINKS) :]
        parts = zip(self._boxes(props), hand_box(links), strict=True)
        center, size, quat = (torch.cat([things, hand[:, None]], 1) for things, hand in parts)
        confidence = torch.ones_like(center[..., 0])
        state = torch.full_like(confidence, NodeState.SEEN.value, dtype=torch.int8)
        times = self.steps * self.period
        return SceneGraph(self.nodes, "3d", times, center, size, quat, confidence, state)

    def success(self) -> Tensor:
        """ManiSkill's own test of the last step."""
        if self._practice:
            raise RuntimeError("worlds for practice have no success test")
        return self._verdict & ~self.spoiled

    def snapshot(self) -> Tensor:
        """Each world's whole state as one row, which `restore` can put in any world."""
        states = self._states if self._practice else self._physics.states()
        return torch.cat([states, self.steps[:, None], self.spoiled[:, None]], 1)

    def restore(self, mask: Tensor, rows: Tensor) -> None:
        between_graphs(partial(self._load, mask, rows[:, :-2].float()))
        self.steps.copy_(torch.where(mask, rows[:, -2], self.steps))
        self.spoiled.copy_(torch.where(mask, rows[:, -1] > 0, self.spoiled))

    def show(self, state: Mapping[str, Any]) -> None:
        """Put a single world in one of the `env_states` that ManiSkill records."""
        self.instances[0].env.set_state_dict(state)
        self._read()

    def check_capacity(self) -> None:
        """Nothing to do: PhysX reports a full buffer by itself."""

    def _survey(self) -> None:
        props = [world for instance in self.instances for world in instance.props]
        robots = [robot for instance in self.instances for robot in instance.robots]
        self._boxes = Boxes(props, self.device)
        if not self._boxes.nodes:
            raise OnlookerError(f"{self.env_id} has no object to move. Choose another task.")
        self.nodes = (*self._boxes.nodes, HAND)
        bodies = []
        for world, robot in zip(props, robots, strict=True):
            links = {link.entity.name: link for link in robot.links}
            things = [world[node.track_id].body for node in self._boxes.nodes]
            bodies.append([*things, *(links[name] for name in LINKS)])
        self._physics.watch(bodies)
        self._states = self._physics.states()
        self.poses = self._in_base_frame()
        """Of the objects' bodies and then the arm's `LINKS`, in the base frame."""

    def _in_base_frame(self) -> Tensor:
        poses = self._physics.poses()
        return relative_to(poses[:, BASE - len(LINKS)], poses)

    def _read(self) -> None:
        self.poses.copy_(self._in_base_frame())
        if self._practice:
            self._states.copy_(self._physics.states())

    def _follow(self, command: Command) -> None:
        action = joint_action(self.poses[:, -len(LINKS) :], command, self.rig.arm)
        self._verdict.copy_(self._physics.step(action.nan_to_num()))
        self._read()

    def _load(self, mask: Tensor, states: Tensor) -> None:
        if mask.any():
            self._physics.load(mask, states)
            self._read()
