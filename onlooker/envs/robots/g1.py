"""The G1 on a flat floor, under the joint targets that the real one takes."""

from functools import cache
from importlib.resources import files

import mujoco

from onlooker.core import g1

TIMESTEP = 0.005


def g1_spec() -> mujoco.MjSpec:
    return mujoco.MjSpec.from_string((files(__package__) / "g1.xml").read_text("utf-8"))


def on_floor(spec: mujoco.MjSpec, timestep: float = TIMESTEP) -> mujoco.MjModel:
    """Compile any G1 model with a floor, and with the real motors in place of its own."""
    for old in [*spec.actuators, *spec.keys, *spec.sensors]:
        spec.delete(old)
    motors = zip(g1.JOINT_NAMES, g1.ARMATURE, g1.MAX_TORQUE, g1.STIFFNESS, g1.DAMPING, strict=True)
    for name, armature, torque, stiffness, damping in motors:
        spec.joint(name).armature = armature
        spec.add_actuator(
            name=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, target=name, forcerange=(-torque, torque)
        ).set_to_position(kp=stiffness, kv=damping)
    if not any(geom.type == mujoco.mjtGeom.mjGEOM_PLANE for geom in spec.worldbody.geoms):
        spec.worldbody.add_geom(
            name="floor",
            type=mujoco.mjtGeom.mjGEOM_PLANE,
            size=(0, 0, 1),
            rgba=(0.8, 0.82, 0.85, 1),
        )
    spec.option.timestep = timestep
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.iterations, spec.option.ls_iterations, spec.option.tolerance = 10, 20, 1e-6
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
    return spec.compile()


@cache
def g1_model() -> mujoco.MjModel:
    """Shared: copy it to change it. Its qpos is the root's pose and then `g1.JOINT_NAMES`."""
    return on_floor(g1_spec())
