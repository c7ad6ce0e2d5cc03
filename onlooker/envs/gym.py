"""The tasks as Gymnasium environments, made by `gymnasium.make` and `gymnasium.make_vec`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box, Dict
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from onlooker.core import panda
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.envs.raster import PosedMesh
from onlooker.envs.rendering import Renderer
from onlooker.envs.robots.panda import Command
from onlooker.envs.rotations import limit_length, quat_from_rotvec, quat_multiply
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.envs.worlds import Worlds
from onlooker.runtime.boxes import ObjectBox

_Observation = dict[str, NDArray[np.float32]]
_Flags = NDArray[np.bool_]
_Info = dict[str, Any]

_BOUNDS = {
    "center": (-5.0, 5.0),
    "size": (0.0, 5.0),
    "quat_wxyz": (-1.0, 1.0),
    "confidence": (0.0, 1.0),
    "depth": (0.0, 10.0),
    "hand_position": (-5.0, 5.0),
    "hand_quat_wxyz": (-1.0, 1.0),
    "opening": (0.0, panda.MAX_OPENING),
    "joint_pos": (-4.0, 4.0),
    "joint_vel": (-10.0, 10.0),
}


def checked_actions(actions: ArrayLike, space: gymnasium.Space[Any]) -> Tensor:
    values, (worlds, width) = np.array(actions, np.float32), space.shape or (0, 0)
    if values.shape != space.shape or np.isnan(values).any():
        raise OnlookerError(
            f"An action is {width} numbers, none of them NaN, for each of {worlds} worlds. "
            f"Got shape {values.shape} with {np.isnan(values).sum()} NaN."
        )
    return torch.from_numpy(values).clamp(-1, 1)


def flags_as_info(success: _Flags, fault: _Flags) -> _Info:
    info = {"success": success.copy(), "fault": fault.copy()}
    return info | {f"_{name}": np.ones_like(success) for name in info}


def check_render_mode(render_mode: str | None) -> None:
    if render_mode not in (None, "rgb_array"):
        raise OnlookerError(f"There is no render mode {render_mode!r}. Use 'rgb_array'.")


def boxes_in(observation: _Observation, track_ids: Sequence[str]) -> dict[str, ObjectBox]:
    return {
        name: ObjectBox(*[observation[part][..., node, :] for part in ObjectBox._fields])
        for node, name in enumerate(track_ids)
    }


class WorldsVectorEnv(VectorEnv, ABC):
    """All worlds in one simulation. A world whose episode has ended is reset by the next step.

    An action moves and turns the hand's target from where the hand is, in the base frame and in
    units of the rig's largest step. Its last number grasps if positive, and opens otherwise.
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": Rig().arm.rate_hz,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self, worlds: Worlds, render_mode: str | None, ends_on_success: bool = True
    ) -> None:
        check_render_mode(render_mode)
        self._worlds, num_envs = worlds, worlds.num_worlds
        self.num_envs, self.render_mode = num_envs, render_mode
        self.metadata = {**self.metadata, "render_fps": worlds.rig.arm.rate_hz}
        self._last = self._observe()
        self._ended, self._ends_on_success = np.zeros(num_envs, bool), ends_on_success

        self.single_action_space = Box(-1, 1, (7,))
        self.single_observation_space = Dict(
            {name: Box(*_BOUNDS[name], values.shape[1:]) for name, values in self._last.items()}
        )
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: _Info | None = None
    ) -> tuple[_Observation, _Info]:
        super().reset(seed=seed)
        self._worlds.generator.manual_seed(int(self.np_random.integers(2**63)))
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs)), bool)
        self._restart(mask)
        self._ended &= ~mask
        nothing = np.zeros(self.num_envs, bool)
        return self._observation(nothing), flags_as_info(nothing, nothing)

    def step(
        self, actions: ArrayLike
    ) -> tuple[_Observation, NDArray[np.float64], _Flags, _Flags, _Info]:
        worlds = self._worlds
        fault = worlds.step(self._command(actions)).cpu().numpy()
        if fault.any():
            worlds.physics.check_capacity()
        fault &= ~self._ended
        self._restart(self._ended)
        success = worlds.success().cpu().numpy() & ~fault
        out_of_time = (worlds.steps >= worlds.step_limit).cpu().numpy()
        terminated = success & self._ends_on_success
        truncated = (fault | out_of_time) & ~terminated
        self._ended = terminated | truncated
        info = flags_as_info(success, fault)
        return self._observation(fault), success.astype(float), terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        physics = self._worlds.physics
        poses = (physics.geom_xpos.cpu().numpy(), physics.geom_xmat.cpu().numpy())
        return tuple(map(self._renderer.render, *poses, self._mugs()))

    @abstractmethod
    def _seen(self) -> dict[str, Tensor]:
        """The observation, but for the arm's joints."""

    def _mugs(self) -> Sequence[PosedMesh | None]:
        return [None] * self.num_envs

    @cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self._worlds.model, self._worlds.rig.camera)

    def _restart(self, mask: _Flags) -> None:
        if mask.any():
            self._worlds.reset(torch.tensor(mask, device=self._worlds.device))

    def _command(self, actions: ArrayLike) -> Command:
        worlds = self._worlds
        action = checked_actions(actions, self.action_space).to(worlds.device)
        arm, control = worlds.scene.arm, worlds.rig.arm
        shift = limit_length(action[:, :3], 1) * control.target_linear_speed * worlds.period
        turn = limit_length(action[:, 3:6], 1) * control.target_angular_speed * worlds.period
        quat = quat_multiply(quat_from_rotvec(turn), arm.quat_wxyz)
        return Command(arm.position + shift, quat, action[:, 6] > 0)

    def _observe(self) -> _Observation:
        worlds = self._worlds
        first = worlds.model.joint(panda.JOINT_NAMES[0]).dofadr[0]
        parts = self._seen() | {
            "joint_pos": worlds.scene.arm.joints,
            "joint_vel": worlds.physics.qvel[:, first : first + 7],
        }
        return {
            name: part.float().clamp(*_BOUNDS[name]).cpu().numpy() for name, part in parts.items()
        }

    def _observation(self, fault: _Flags) -> _Observation:
        """A world that has just gone wrong repeats its last sound observation."""
        observation = self._observe()
        for name, values in observation.items():
            values[fault] = self._last[name][fault]
        self._last = {name: values.copy() for name, values in observation.items()}
        return observation


class TaskVectorEnv(WorldsVectorEnv):
    """A task that is seen as boxes.

    Under a learned reward, turn `ends_on_success` off: the true test then teaches nothing.
    """

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        render_mode: str | None = None,
        device: str = "cpu",
        rig: Rig | None = None,
        ends_on_success: bool = True,
    ) -> None:
        self._simulation = Simulation(make_task(task), num_envs, device=device, rig=rig)
        self.track_ids = self._simulation.graph().track_ids
        super().__init__(self._simulation, render_mode, ends_on_success)

    def boxes(self, observation: _Observation) -> dict[str, ObjectBox]:
        """The boxes in an observation of one world or of all, for a learned reward."""
        return boxes_in(observation, self.track_ids)

    def _seen(self) -> dict[str, Tensor]:
        graph = self._simulation.graph()
        return {
            name: getattr(graph, name) for name in ("center", "size", "quat_wxyz", "confidence")
        }


class SingleEnv(gymnasium.Env):
    """One world, with the actions and observations of its vector form."""

    metadata = {name: TaskVectorEnv.metadata[name] for name in ("render_modes", "render_fps")}  # noqa: RUF012

    def __init__(self, worlds: VectorEnv) -> None:
        self._worlds, self.render_mode = worlds, worlds.render_mode
        self.metadata = {name: worlds.metadata[name] for name in self.metadata}
        self.action_space = worlds.single_action_space
        self.observation_space = worlds.single_observation_space

    def reset(
        self, *, seed: int | None = None, options: _Info | None = None
    ) -> tuple[_Observation, _Info]:
        super().reset(seed=seed)
        self._worlds.np_random = self.np_random
        return _only_world(*self._worlds.reset())

    def step(self, action: ArrayLike) -> tuple[_Observation, float, bool, bool, _Info]:
        observations, reward, terminated, truncated, infos = self._worlds.step(
            np.asarray(action)[None]
        )
        observation, info = _only_world(observations, infos)
        return observation, reward.item(), terminated.item(), truncated.item(), info

    def render(self) -> Any:
        frames = self._worlds.render()
        return frames and frames[0]


class TaskEnv(SingleEnv):
    def __init__(
        self,
        task: str,
        render_mode: str | None = None,
        device: str = "cpu",
        rig: Rig | None = None,
        ends_on_success: bool = True,
    ) -> None:
        worlds = TaskVectorEnv(task, 1, render_mode, device, rig, ends_on_success)
        self.track_ids, self.boxes = worlds.track_ids, worlds.boxes
        super().__init__(worlds)


def _only_world(observations: _Observation, infos: _Info) -> tuple[_Observation, _Info]:
    observation = {name: values[0] for name, values in observations.items()}
    return observation, {name: infos[name].item() for name in ("success", "fault")}
