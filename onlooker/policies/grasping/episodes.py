"""An exported mug policy in simulation, given only noisy depth and the arm's own state."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from onlooker.envs.depth_camera import DepthCamera
from onlooker.envs.mugs.worlds import MugWorlds
from onlooker.envs.robots.panda import Command
from onlooker.perception.mug.frame import NoMug
from onlooker.perception.mug.tracker import Sighting
from onlooker.policies.grasping.driver import Attempt, MugAction, MugPolicy
from onlooker.policies.grasping.sightings import believed_camera

_NO_IMAGE: np.ndarray = np.empty((0, 0))


@dataclass(frozen=True)
class PoseError:
    """A bias to add to every estimated frame of an episode, in a random direction."""

    metres: float = 0.0
    radians: float = 0.0


class _BiasedAttempt(Attempt):
    bias = np.zeros(3)

    def _look(self, depth: np.ndarray, position: np.ndarray, quat: np.ndarray) -> Sighting:
        sighting = super()._look(depth, position, quat)
        (x, y, z), (dx, dy, turn) = sighting.frame.origin, self.bias
        frame = replace(sighting.frame, origin=(x + dx, y + dy, z), yaw=sighting.frame.yaw + turn)
        return replace(sighting, frame=frame)


class Episodes:
    """One episode in each world, from how the worlds now stand."""

    def __init__(
        self,
        policy: MugPolicy,
        worlds: MugWorlds,
        rng: np.random.Generator,
        pose_error: PoseError | None = None,
    ) -> None:
        self._worlds, self._rng, rig = worlds, rng, worlds.rig
        policy.check_rig(rig)
        meshes = [worlds.mugs[index].mesh for index in worlds.which.tolist()]
        self._cameras = [DepthCamera(worlds.model, rig, mesh) for mesh in meshes]
        self.attempts = []
        error = pose_error or PoseError()
        for _ in meshes:
            attempt = _BiasedAttempt(policy, replace(rig, camera=believed_camera(rig.camera, rng)))
            shift = error.metres * np.exp(2j * np.pi * rng.random())
            attempt.bias = np.array([shift.real, shift.imag, error.radians * rng.choice((-1, 1))])
            self.attempts.append(attempt)
        self.running = np.ones(worlds.num_worlds, bool)
        """Clear an entry to stop spending time on that world."""
        self.actions: list[MugAction | None] = [None] * worlds.num_worlds
        self.refusals: list[str | None] = [None] * worlds.num_worlds
        """Why the last step sent nothing."""

    def run(self) -> Iterator[None]:
        """Yield after each control step, until no world is running or time is up."""
        worlds, arm = self._worlds, self._worlds.scene.arm
        command = Command(arm.position, arm.quat_wxyz, torch.zeros_like(worlds.spoiled))
        targets, quats, grasps = (part.cpu().numpy().copy() for part in command)
        for _ in range(worlds.step_limit):
            hand = [part.cpu().numpy() for part in (arm.position, arm.quat_wxyz, arm.opening)]
            poses = (worlds.mug_pose, worlds.physics.geom_xpos, worlds.physics.geom_xmat)
            mug, geom_xpos, geom_xmat = (part.cpu().numpy() for part in poses)
            self.running &= ~worlds.spoiled.cpu().numpy()
            for world in np.flatnonzero(self.running):
                attempt, depth = self.attempts[world], _NO_IMAGE
                if attempt.window is not None:
                    scene = (mug[world, :3], mug[world, 3:], geom_xpos[world], geom_xmat[world])
                    depth = self._cameras[world].render(self._rng, *scene, attempt.window)
                try:
                    action = attempt.act(depth, *(part[world] for part in hand))
                except NoMug as refusal:
                    self.refusals[world] = str(refusal)
                    continue
                self.actions[world], self.refusals[world] = action, None
                targets[world], quats[world] = action.position, action.quat_wxyz
                grasps[world] = action.grasp
            parts = (torch.tensor(part, device=worlds.device) for part in (targets, quats, grasps))
            worlds.step(Command(*parts))
            yield
            if not self.running.any():
                return
