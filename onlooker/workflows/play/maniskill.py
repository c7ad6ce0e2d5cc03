"""A policy's episodes in ManiSkill, drawn with our own Panda and each object's box."""

from collections.abc import Iterator

import mujoco
import numpy as np
from PIL.ImageColor import getrgb

from onlooker.core import panda
from onlooker.core.camera import Camera
from onlooker.envs.maniskill.simulation import ManiSkillSimulation
from onlooker.envs.scene import table_spec
from onlooker.perception.outlines import node_colour
from onlooker.policies.maniskill import run_episode
from onlooker.policies.seeds import evaluation_seed
from onlooker.runtime.policy import Policy
from onlooker.workflows.play.moment import Moment, Rollout


class ManiSkillRollout(Rollout):
    model: mujoco.MjModel
    camera = Camera.looking_at((1.45, -0.85, 0.7), (0.58, 0.0, 0.16), 640, 424, vertical_fov=0.55)

    def __init__(self, policy: Policy, env_id: str, seed: int) -> None:
        self._policy = policy
        self._simulation = ManiSkillSimulation(env_id, 1, seed=evaluation_seed(seed))
        super().__init__(self._stand_ins(), self._simulation.period, len(policy.stages))

    def _moments(self) -> Iterator[Moment]:
        simulation, self._success = self._simulation, False
        for step, action in enumerate(run_episode(self._policy, simulation), 1):
            if step == 1 and simulation.instances[0].draws_shapes:
                self.model = self._stand_ins()
            self._success |= bool(simulation.success())
            data, stage = self._posed(), int(action.stage[0])
            doing = "planned move" if action.planned[0] else "learned move"
            yield Moment(
                data.geom_xpos.copy(),
                data.geom_xmat.reshape(-1, 3, 3).copy(),
                step * self.period,
                float(action.progress[0].clip(0, 1)),
                f"Stage {stage + 1} of {self.stages}: {doing}",
                stage,
                simulation.graph().map(lambda array: array[0].numpy()),
            )

    def _succeeded(self) -> bool:
        return self._success

    def _stand_ins(self) -> mujoco.MjModel:
        simulation = self._simulation
        spec, graph = table_spec(simulation.rig), simulation.graph().map(np.asarray)
        for number, name in enumerate(graph.ids_with_role("object")):
            shape = simulation.instances[0].props[0][name].shape
            spec.worldbody.add_body(name=f"object {number}", mocap=True).add_geom(
                type=mujoco.mjtGeom.mjGEOM_SPHERE if shape.is_ball else mujoco.mjtGeom.mjGEOM_BOX,
                pos=shape.center,
                size=shape.size / 2,
                rgba=np.append(getrgb(node_colour(graph, number)), 255) / 255,
            )
        return spec.compile()

    def _posed(self) -> mujoco.MjData:
        simulation, data = self._simulation, mujoco.MjData(self.model)
        angles = simulation.instances[0].robots[0].qpos
        for name, angle in zip(panda.JOINT_NAMES + panda.FINGER_JOINT_NAMES, angles, strict=True):
            data.joint(name).qpos = angle
        for number, pose in enumerate(simulation.poses[0, : len(simulation.nodes) - 1].numpy()):
            body = self.model.body(f"object {number}").mocapid[0]
            data.mocap_pos[body], data.mocap_quat[body] = pose[:3], pose[3:]
        mujoco.mj_kinematics(self.model, data)
        return data
