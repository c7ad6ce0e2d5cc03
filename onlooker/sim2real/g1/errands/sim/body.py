"""The simulated G1 among a room's things."""

import numpy as np
import torch

from onlooker.core.camera import Camera
from onlooker.envs.rooms.camera import camera_at
from onlooker.envs.rooms.layouts import Room
from onlooker.envs.rooms.picture import picture
from onlooker.envs.rooms.referee import Referee
from onlooker.envs.rooms.worlds import RoomWorlds
from onlooker.sim2real.g1.sim.body import Body


class RoomBody(Body):
    """It steps its own physics, for the motors' and the hoist's sake. `RoomWorlds` follows it."""

    _worlds: RoomWorlds | None = None

    def enter(self, room: Room) -> None:
        worlds = RoomWorlds([room])
        self._inhabit(worlds.model)
        for name, values in worlds.physics.per_world.items():
            if not name.startswith("actuator"):
                field = getattr(self.model, name)
                field[:] = values.numpy().reshape(field.shape)
        worlds.physics.sensordata = torch.from_numpy(self.data.sensordata)[None]
        self._worlds, self._referee = worlds, Referee(worlds)
        self.hang()

    def hang(self, heading: float = 0.0) -> None:
        """The robot faces into its room, so only its IMU takes the heading."""
        super().hang()
        self._imu_heading = heading
        if worlds := self._worlds:
            worlds.furnish(torch.ones(1, dtype=torch.bool), worlds.room)
            self.data.qpos[worlds.qpos.shape[1] :] = worlds.loose_qpos.numpy().ravel()
            self.data.mocap_pos[:] = worlds.physics.mocap_pos[0].numpy()
            self.data.mocap_quat[:] = worlds.physics.mocap_quat[0].numpy()

    def photograph(self, standing: Camera) -> np.ndarray:
        worlds = self._followed()
        camera = camera_at(worlds.qpos[0].numpy(), standing)
        return picture(worlds.things_of(0), worlds.rooms[0].looks, camera)

    def judge(self) -> tuple[bool, str]:
        """Call it once a period. Whether the errand is past mending, and why it is not done."""
        self._followed()
        self._referee.watch(np.array([self.data.warning.number.any()]))
        return bool(self._referee.failed[0]), self._referee.verdicts[0]

    def _followed(self) -> RoomWorlds:
        assert self._worlds
        physics = self._worlds.physics
        physics.qpos[0], physics.qvel[0] = map(torch.from_numpy, (self.data.qpos, self.data.qvel))
        return self._worlds
