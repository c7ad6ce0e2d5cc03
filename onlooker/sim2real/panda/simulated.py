"""A Panda, its hand and an RGB-D camera in MuJoCo, driven as the real ones are."""

from collections import deque
from collections.abc import Sequence
from itertools import count

import numpy as np

from onlooker.core import panda
from onlooker.core.rig import Rig
from onlooker.envs.depth_camera import DepthCamera
from onlooker.envs.mugs.mug import Mug
from onlooker.envs.mugs.worlds import MugWorlds
from onlooker.envs.raster import PosedMesh
from onlooker.envs.rendering import Renderer
from onlooker.envs.simulation import Simulation
from onlooker.envs.task import Task
from onlooker.envs.tasks import MUG, make_task
from onlooker.envs.worlds import Worlds
from onlooker.policies.grasping.evaluation import unseen_mugs
from onlooker.policies.grasping.sightings import believed_camera
from onlooker.policies.seeds import evaluation_seed
from onlooker.sim2real.panda.kinematics import Pose, hand_pose

_JOINT_NOISE, _SPEED_NOISE, _COLOUR_NOISE = 2e-5, 2e-3, 2


class SimulatedPanda:
    """Scenes vary as in `eval`. `mugs` collide as their meshes do; without, they are generated."""

    def __init__(
        self, task: str | Task, rig: Rig | None = None, seed: int = 0, mugs: Sequence[Mug] = ()
    ) -> None:
        self.task, self._rig = task, rig
        self._rng = np.random.default_rng(evaluation_seed(seed))
        self._true_shapes = bool(mugs)
        self._mugs = list(mugs) or (unseen_mugs(seed) if task == MUG else [])
        self._episodes, self._substeps = count(), 0
        self.reset()

    def reset(self) -> None:
        """A new scene, with the arm at rest in a new pose. The clock runs on."""
        seed, episode = int(self._rng.integers(2**32)), next(self._episodes)
        self.worlds: Worlds
        self._mug: Mug | None = None
        if self._mugs:
            lap, which = divmod(episode, len(self._mugs))
            self._mug, plan = self._mugs[which], [(0, bool((which + lap) % 2))]
            self.worlds = MugWorlds(
                [self._mug], 1, plan=plan, true_shape=self._true_shapes, seed=seed, rig=self._rig
            )
        else:
            self.worlds = Simulation(
                make_task(self.task) if isinstance(self.task, str) else self.task,
                1,
                seed=seed,
                rig=self._rig,
            )
        self.rig, model, physics = self.worlds.rig, self.worlds.model, self.worlds.physics
        self.timestep = float(model.opt.timestep)
        self._qpos, self._qvel, self._ctrl = (
            part.numpy()[0] for part in (physics.qpos, physics.qvel, physics.ctrl)
        )
        target = model.body("panda_target").mocapid[0]
        self.target = Pose(*(p.numpy()[0, target] for p in (physics.mocap_pos, physics.mocap_quat)))
        """What the impedance controller now pulls towards."""
        self._arm = [model.joint(name).qposadr[0] for name in panda.JOINT_NAMES]
        self._arm_dofs = [model.joint(name).dofadr[0] for name in panda.JOINT_NAMES]
        self._fingers = [model.joint(name).qposadr[0] for name in panda.FINGER_JOINT_NAMES]
        self._drives = [model.actuator(name).id for name in panda.FINGER_JOINT_NAMES]
        self._late = round(float(self.worlds.scene.arm.late_substeps[0]))
        self._targets: deque[tuple[int, Pose]] = deque()
        self._finger_command: tuple[int, float] | None = None
        self._started = self._substeps
        self.reflex = False
        """The arm has stopped itself, and stays where it is until it is recovered."""
        self.user_stop = False
        """The arm's own stop button. It needs a recovery too."""

        # As in `eval`, the mug's camera is not quite where the calibration says.
        camera = believed_camera(self.rig.camera, self._rng) if self._mug else self.rig.camera
        self._depth = DepthCamera(model, self.rig, self._mug.mesh if self._mug else None, camera)
        self._renderer: Renderer | None = None

    @property
    def time(self) -> float:
        return self._substeps * self.timestep

    @property
    def joints(self) -> np.ndarray:
        return np.asarray(self._rng.normal(self._qpos[self._arm], _JOINT_NOISE))

    @property
    def joint_speeds(self) -> np.ndarray:
        return np.asarray(self._rng.normal(self._qvel[self._arm_dofs], _SPEED_NOISE))

    @property
    def opening(self) -> float:
        return float(self._qpos[self._fingers].sum())

    def send_target(self, target: Pose) -> None:
        self._targets.append((self._substeps + self._late, target))

    def send_gripper(self, closing: bool, force: float | None = None) -> None:
        force = self.rig.gripper.force if force is None else force
        due = self._substeps + round(self.rig.gripper.delay / self.timestep)
        self._finger_command = due, -force if closing else force

    def stop_gripper(self) -> None:
        self._finger_command = self._substeps, 0.0

    def advance(self, seconds: float) -> None:
        physics = self.worlds.physics
        for _ in range(round(seconds / self.timestep)):
            while self._targets and self._targets[0][0] <= self._substeps:
                self.target.position[:], self.target.quat_wxyz[:] = self._targets.popleft()[1]
            if self._finger_command and self._finger_command[0] <= self._substeps:
                self._ctrl[self._drives], self._finger_command = self._finger_command[1], None
            self._substeps += 1
            period_ends = (self._substeps - self._started) % self.worlds.scene.arm.substeps == 0
            self.reflex |= self.user_stop
            if self.reflex:
                self._step_with_arm_stopped()
            else:
                physics.step(1, poses=False)
            self.reflex |= bool((np.abs(self._qvel[self._arm_dofs]) > panda.MAX_JOINT_SPEED).any())
            if period_ends:
                physics.refresh()
                self.worlds.end_period()

    def success(self) -> bool:
        """The task's true test, as of the last whole control period."""
        return bool(self.worlds.success() & ~self.worlds.spoiled)

    def start_clock(self) -> None:
        """Count the task's time limit from now."""
        self.worlds.steps.zero_()

    def out_of_time(self) -> bool:
        return bool(self.worlds.steps >= self.worlds.step_limit)

    def depth(self) -> np.ndarray:
        """Millimetres, aligned to the colour image, and 0 where there is no reading."""
        geoms, mug = self._shapes()
        pose = mug.pose if mug else np.zeros(7)
        return self._depth.render(self._rng, pose[:3], pose[3:], *geoms)

    def colour(self) -> np.ndarray:
        self._renderer = self._renderer or Renderer(self.worlds.model, self._depth.camera)
        geoms, mug = self._shapes()
        image = self._renderer.render(*geoms, mug)
        noise = np.frombuffer(self._rng.bytes(image.size), np.uint8) % (2 * _COLOUR_NOISE + 1)
        noisy = image.clip(_COLOUR_NOISE, 255 - _COLOUR_NOISE) - _COLOUR_NOISE
        return np.asarray(noisy + noise.reshape(image.shape))

    def _shapes(self) -> tuple[tuple[np.ndarray, np.ndarray], PosedMesh | None]:
        worlds, mug = self.worlds, None
        worlds.physics.refresh()
        if self._mug and isinstance(worlds, MugWorlds):
            mug = PosedMesh(self._mug.mesh, worlds.mug_pose.numpy()[0])
        return (worlds.physics.geom_xpos.numpy()[0], worlds.physics.geom_xmat.numpy()[0]), mug

    def _step_with_arm_stopped(self) -> None:
        """The controller keeps its target all the while, as the real one does."""
        kept = [part.copy() for part in self.target]
        self.target.position[:], self.target.quat_wxyz[:] = hand_pose(self._qpos[self._arm])
        self._qvel[self._arm_dofs] = 0
        self.worlds.physics.step(1, poses=False)
        self.target.position[:], self.target.quat_wxyz[:] = kept
