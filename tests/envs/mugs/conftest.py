from types import SimpleNamespace

import mujoco
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from onlooker.core.rig import GripperControl, Rig
from onlooker.envs.mugs.bodies import PER_WORLD, add_mug, shape_worlds
from onlooker.envs.physics.backends import make_physics
from onlooker.envs.robots.panda import Command, Panda, panda_spec

RIG = Rig(gripper=GripperControl(force=50))
TABLE = """
<mujoco>
  <option timestep="0.01" integrator="implicitfast" iterations="30" ls_iterations="20"
    tolerance="1e-6"><flag island="disable"/></option>
  <worldbody>
    <geom name="table" type="plane" size="2 2 0.1" friction="0.6" solimp="0.95 0.99 0.001"/>
  </worldbody>
</mujoco>
"""


def table_spec(mug=None):
    spec = mujoco.MjSpec.from_string(TABLE)
    spec.attach(panda_spec(RIG), prefix="panda_", frame=spec.worldbody.add_frame())
    add_mug(spec, mug)
    return spec


def stand(model, mugs, inverted, backend="threads", per_world=()):
    """Each mug on the table of its own world, with its handle towards the robot."""
    physics = make_physics(model, len(mugs), backend=backend, per_world=(*PER_WORLD, *per_world))
    shape_worlds(physics, mugs, torch.ones(len(mugs)))
    first = model.joint("mug").qposadr[0]
    pose = physics.qpos[:, first : first + 7]
    for world, (mug, flip) in enumerate(zip(mugs, inverted, strict=True)):
        pose[world] = torch.tensor([0.55, 0, flip * mug.height, 0, 0, flip, 1 - flip])
    arm = Panda(physics, RIG)
    arm.start_near_ready(torch.zeros(len(mugs), 7))
    return SimpleNamespace(physics=physics, arm=arm, pose=pose, mugs=mugs, inverted=inverted)


def pinch_point(mug, inverted, tilt):
    """The pads cover the handle's shoulder, as deep as the palm's clearance over the mug allows."""
    x, z = mug.handle_path.T
    z = mug.height - z if inverted else z
    outer = x > x.max() - 0.35 * (x.max() - x.min())
    shoulder = np.flatnonzero(outer)[z[outer].argmax()]
    out, up = x[shoulder] - 0.008 * np.sin(tilt), z[shoulder] - 0.008 * np.cos(tilt)
    return 0.55 - out, 0, max(up, 0.015)


def pinch_and_lift(scene, tilts):
    """Approach along the fingers, close, lift 13 cm and hold. Records are (steps, worlds, ...)."""
    triples = zip(scene.mugs, scene.inverted, tilts, strict=True)
    point = torch.tensor([pinch_point(*triple) for triple in triples]).float()
    turn = Rotation.from_euler("xy", np.stack([np.full(len(tilts), np.pi), -tilts], -1))
    quat = torch.tensor(np.roll(turn.as_quat(), 1, axis=1)).float()
    back = -torch.tensor(turn.as_matrix()[:, :, 2]).float()
    up = torch.tensor([0, 0, 0.14])
    plan = [(point + 0.1 * back, False)] * 12
    plan += [(point + back * max(0, 0.1 - 0.015 * step), False) for step in range(11)]
    plan += [(point, True)] * 14
    plan += [(point + up * min(1, step / 8), True) for step in range(32)]
    poses, pads = [], []
    for position, grasp in plan:
        scene.arm.follow(Command(position, quat, torch.full((len(tilts),), grasp)))
        poses.append(scene.pose.clone())
        pads.append(scene.physics.sensordata > 0)
    return SimpleNamespace(poses=torch.stack(poses), pads=torch.stack(pads))


@pytest.fixture(scope="session")
def bench():
    return SimpleNamespace(table_spec=table_spec, stand=stand, pinch_and_lift=pinch_and_lift)
