"""The G1's scenes as Gymnasium environments."""

import string
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Text
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from onlooker.core import g1
from onlooker.core.errands import ERRANDS
from onlooker.core.rig import Rig
from onlooker.envs.gym import SingleEnv, checked_actions, flags_as_info
from onlooker.envs.rooms.camera import BODY_CAMERA, STANDING, camera_at
from onlooker.envs.rooms.layouts import draw_room
from onlooker.envs.rooms.picture import picture
from onlooker.envs.rooms.referee import Referee
from onlooker.envs.rooms.worlds import RoomWorlds
from onlooker.policies.motion.generation.words.wording import sentence_for
from onlooker.policies.motion.poses import joint_limits
from onlooker.policies.motion.tracking.episodes import stand_at
from onlooker.runtime.tracker import SENSOR_INPUTS

_Flags = NDArray[np.bool_]

_ROOMS, _MAX_STEPS, _STEPS_A_PICTURE = 64, 30 * g1.RATE_HZ, 10
_MAX_READING = 100.0


class ErrandVectorEnv(VectorEnv):
    """A world whose episode has ended is reset by the next step. A seed draws new rooms.

    An action is the joints' targets: 0 is standing ready, and 1 and -1 are each one's limits.
    The reward is true success. The camera gives five pictures a second.
    """

    metadata = {  # noqa: RUF012
        "render_modes": [],
        "render_fps": g1.RATE_HZ,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self, task: str, num_envs: int = 1, device: str = "cpu", rig: Rig | None = None
    ) -> None:
        self.num_envs, self._skills, self._device, self._rig = num_envs, ERRANDS[task], device, rig
        shape = (BODY_CAMERA.height, BODY_CAMERA.width, 3)
        self.single_observation_space = Dict(
            {name: Box(-_MAX_READING, _MAX_READING, (n,)) for name, n in SENSOR_INPUTS.items()}
            | {
                "image": Box(0, 255, shape, np.uint8),
                "sentence": Text(300, charset=string.printable),
            }
        )
        self.single_action_space = Box(-1, 1, (len(g1.JOINT_NAMES),))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._images, self._sentences = np.zeros((num_envs, *shape), np.uint8), [""] * num_envs
        self._steps, self._ended = np.zeros(num_envs, int), np.zeros(num_envs, bool)
        self._draw_rooms()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        if (mask := (options or {}).get("reset_mask")) is None:
            self._draw_rooms()
        else:
            self._restart(np.asarray(mask, bool))
        nothing = np.zeros(self.num_envs, bool)
        return self._observation(), flags_as_info(nothing, nothing)

    def step(
        self, actions: ArrayLike
    ) -> tuple[dict[str, Any], NDArray[np.float64], _Flags, _Flags, dict[str, Any]]:
        action, (low, high) = checked_actions(actions, self.action_space).numpy(), joint_limits()
        reach = np.where(action > 0, high, low) - g1.STANDING_JOINTS
        targets = torch.tensor(g1.STANDING_JOINTS + np.abs(action) * reach, device=self._device)
        acted = ~self._ended
        fault = self._worlds.step(targets.float()).cpu().numpy() & acted
        self._referee.watch(fault)
        self._steps += 1
        self._restart(~acted)
        success = np.equal(self._referee.verdicts, "")
        over, cut = (success | self._referee.failed) & ~fault, (self._steps >= _MAX_STEPS) | fault
        self._ended = over | cut
        return self._observation(), success.astype(float), over, cut, flags_as_info(success, fault)

    def _draw_rooms(self) -> None:
        rng, skills = self.np_random, self._skills
        rooms = [draw_room(skills[n % len(skills)], rng) for n in range(_ROOMS + self.num_envs)]
        self._worlds = RoomWorlds(
            rooms,
            self.num_envs,
            seed=int(rng.integers(2**63)),
            device=self._device,
            motors=self._rig.g1 if self._rig else None,
        )
        self._referee = Referee(self._worlds)
        self._restart(np.ones(self.num_envs, bool))

    def _restart(self, mask: _Flags) -> None:
        if not mask.any():
            return
        worlds, chosen = self._worlds, torch.tensor(mask, device=self._device)
        rooms = self.np_random.integers(len(worlds.rooms), size=self.num_envs)
        worlds.furnish(chosen, torch.tensor(rooms, device=self._device))
        stand_at(worlds, STANDING, chosen)
        self._referee.restart(mask)
        self._steps[mask], self._ended[mask] = 0, False
        for world in np.flatnonzero(mask):
            self._sentences[world] = sentence_for(worlds.rooms[rooms[world]], self.np_random)

    def _observation(self) -> dict[str, Any]:
        worlds = self._worlds
        for world in np.flatnonzero((self._steps % _STEPS_A_PICTURE == 0) & ~self._ended):
            camera = camera_at(worlds.qpos[world].cpu().numpy())
            looks = worlds.rooms[int(worlds.room[world])].looks
            self._images[world] = picture(worlds.things_of(int(world)), looks, camera)
        readings = {
            name: np.nan_to_num(values.cpu().numpy()).clip(-_MAX_READING, _MAX_READING)
            for name, values in zip(SENSOR_INPUTS, worlds.sense(), strict=True)
        }
        return readings | {"image": self._images.copy(), "sentence": tuple(self._sentences)}


class ErrandEnv(SingleEnv):
    metadata = {"render_modes": [], "render_fps": g1.RATE_HZ}  # noqa: RUF012

    def __init__(self, task: str, device: str = "cpu", rig: Rig | None = None) -> None:
        super().__init__(ErrandVectorEnv(task, 1, device, rig))
