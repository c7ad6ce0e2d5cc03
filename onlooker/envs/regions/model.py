"""The arena as a planar MuJoCo model, with MAGICAL's masses and force limits.

Its joints are the robot's x, y, heading and two fingers, then each block's x, y and angle.
"""

import math

import mujoco

from onlooker.envs.regions import robot, shapes

HALF_WIDTH = 1.0
BLOCKS, MATCHING = 5, 2
"""The first blocks have the region's colour."""
RATE_HZ, SUBSTEPS = 8, 5
ROBOT_JOINTS = 5

_DRIVE_FORCE, _TURN_TORQUE, _FINGER_TORQUE = 3.0, 1.0, 4.0
_BLOCK_DRAG, _BLOCK_SPIN_DRAG = 1.5, 0.1
# Dry friction along four directions adds up to an octagon, within 6% of the same drag every way.
_DRAG_PER_DIRECTION = _BLOCK_DRAG * math.pi / 8


def build_model() -> mujoco.MjModel:
    step = 1 / (RATE_HZ * SUBSTEPS)
    walls = "".join(
        f'<geom type="plane" size="1 .1 1" pos="{-x * HALF_WIDTH} {-y * HALF_WIDTH} 0" '
        f'zaxis="{x} {y} 0" friction=".4"/>'
        for x, y in [(1, 0), (-1, 0), (0, 1), (0, -1)]
    )
    # A finger's damping equals its stall torque, so it swings at 1 rad/s at most.
    return mujoco.MjModel.from_xml_string(f"""
<mujoco model="regions">
  <option timestep="{step}" gravity="0 0 0" integrator="implicitfast" cone="elliptic"
          tolerance="1e-4" iterations="20" ls_iterations="10">
    <flag midphase="disable" island="disable"/>
  </option>
  <size memory="256K"/>
  <default>
    <geom friction=".25" solref="{2 * step} 1" solimp=".95 .99 .001"/>
    <joint solreffriction="{2 * step} 1" solimpfriction=".99 .99 .001"/>
    <tendon solreffriction="{2 * step} 1" solimpfriction=".99 .99 .001"/>
  </default>
  <worldbody>
    {walls}
    <body name="robot">
      <joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 1 0"/><joint name="heading"/>
      <inertial pos="0 0 0" mass="1" diaginertia=".02 .02 .02"/>
      <geom size="{robot.RADIUS}"/><site name="wheels"/>
      {_finger("left", 1)}{_finger("right", -1)}
    </body>
    {"".join(map(_block, range(BLOCKS)))}
  </worldbody>
  <contact><exclude body1="left" body2="right"/></contact>
  <tendon>{"".join(map(_diagonal_drag, range(BLOCKS)))}</tendon>
  <actuator>
    <velocity site="wheels" gear="1 0 0" kv="50" forcerange="{-_DRIVE_FORCE} {_DRIVE_FORCE}"/>
    <velocity site="wheels" gear="0 1 0" kv="50" forcerange="{-_DRIVE_FORCE} {_DRIVE_FORCE}"/>
    <velocity joint="heading" kv="2.5" forcerange="{-_TURN_TORQUE} {_TURN_TORQUE}"/>
    <position joint="left" kp="40" forcerange="{-_FINGER_TORQUE} {_FINGER_TORQUE}"/>
    <position joint="right" kp="40" forcerange="{-_FINGER_TORQUE} {_FINGER_TORQUE}"/>
  </actuator>
</mujoco>""")


def _finger(name: str, side: int) -> str:
    root, elbow, tip = (
        f"{x} {side * y} 0" for x, y in (robot.FINGER_ROOT, robot.FINGER_ELBOW, robot.FINGER_TIP)
    )
    part = f'type="capsule" size="{robot.FINGER_RADIUS}" friction="2.5"'
    return f"""
    <body name="{name}" pos="{root}">
      <joint name="{name}" axis="0 0 {side}" damping="{_FINGER_TORQUE}" armature=".1"/>
      <inertial pos="0 0 0" mass=".125" diaginertia=".005 .005 .005"/>
      <geom {part} fromto="0 0 0 {elbow}"/><geom {part} fromto="{elbow} {tip}"/>
    </body>"""


def _block(number: int) -> str:
    """Its capsules are stand-ins, large enough that their bounding boxes hold any shape's."""
    reach = shapes.REACH.max()
    capsule = f'<geom type="capsule" size="{reach} {reach}" pos=".01 0 0" zaxis="1 0 0"/>'
    return f"""
    <body name="block{number}">
      <joint name="x{number}" type="slide" axis="1 0 0" frictionloss="{_DRAG_PER_DIRECTION}"/>
      <joint name="y{number}" type="slide" axis="0 1 0" frictionloss="{_DRAG_PER_DIRECTION}"/>
      <joint frictionloss="{_BLOCK_SPIN_DRAG}"/>
      <inertial pos="0 0 0" mass=".5" diaginertia=".004 .004 .004"/>
      {capsule * shapes.CAPSULES}
    </body>"""


def _diagonal_drag(number: int) -> str:
    return "".join(
        f'<fixed frictionloss="{_DRAG_PER_DIRECTION}">'
        f'<joint joint="x{number}" coef="{math.sqrt(0.5)}"/>'
        f'<joint joint="y{number}" coef="{sign * math.sqrt(0.5)}"/></fixed>'
        for sign in (1, -1)
    )
