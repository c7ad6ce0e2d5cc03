"""What the actor does on arriving: kicking, sitting, lifting and setting down."""

from functools import cache

import numpy as np
import torch
from scipy.interpolate import PchipInterpolator

from onlooker.core import g1
from onlooker.envs.rooms.things import Thing
from onlooker.policies.motion.acting.script import BEAT, Posture, Script
from onlooker.policies.motion.synthesis.plan import ARMS, STANCE_WIDTH, Plan, turned
from onlooker.policies.motion.tracking.kinematics import Limbs

KICKING_SIDE = -STANCE_WIDTH / 2
BEFORE_BALL, BEFORE_SEAT, BEFORE_BOX, BEFORE_TABLE = 0.22, 0.15, 0.285, 0.265
"""From the ankles to each one's near edge."""
_HIPS_ABOVE_SEAT, _HIPS_BACK, _HIPS_BELOW = 0.03, 0.29, 0.1027
_OPEN, SQUEEZE, HAND_RADIUS = 0.1, 0.07, 0.032
GRIPS_WITHIN = 0.32
"""Wrists are this close together only while they hold a box."""
_LIFT, _CARRIED_AT, _DRAWN_IN, _HANDS_UP = 0.13, 0.32, 0.24, 0.92
ONTO_TABLE = 0.175
_SET_DOWN_AT = BEFORE_TABLE + ONTO_TABLE
# Balance puts the pelvis this far behind the ankles, and further for each radian of bow.
_BACK, _BACK_FOR_BOW = 0.01, 0.12


def kick(script: Script) -> None:
    """With the right foot, which comes down where it stood."""
    yaw, lift = script.pose[2], script.now + BEAT
    land = lift + 3 * BEAT

    def move(plan: Plan) -> None:
        # The foot's way ahead, up, and its pitch. Any higher, and it would top a small ball.
        way = [(0, 0, 0), (0, 0, 0), (-0.17, 0.09, 0.3), (0.39, 0.08, -0.1), (0.14, 0.08, -0.1)]
        times = lift + (land - lift) * np.array([-1, 0, 0.27, 0.58, 0.8, 1, 2])
        swing = PchipInterpolator(times, way + way[:2])(np.clip(plan.times, lift, land))
        plan.step(1, lift, land, np.r_[plan.feet[-1, 1, :2], plan.foot_yaw[-1, 1]], clearance=0)
        plan.feet[:, 1] += np.c_[turned(yaw, swing[:, 0], 0), swing[:, 1]]
        plan.foot_pitch[:, 1] += swing[:, 2]
        # Leaning over the standing leg spares its ankle.
        plan.lean[:, 2] -= 0.06 * plan.during(lift - 0.3, land + 0.3, 0.4)

    script.add(6, move)


def sit(script: Script, seat: Thing) -> None:
    """It bows so as to stay balanced until the seat is just under it."""
    ahead, resting = np.array([-0.9, 0.2, 0, 0.7, 0, 0, 0]), np.array([-0.1, 0.25, 0, 0.2, 0, 0, 0])

    def seated(bow: float, waist: float, arm: np.ndarray, above: float = 0) -> Posture:
        height = seat.top + above + _HIPS_ABOVE_SEAT + _HIPS_BELOW * np.cos(bow)
        back = _HIPS_BACK - above - _HIPS_BELOW * np.sin(bow)
        return Posture(g1.STANDING_HEIGHT - height, bow, waist, arm, 0, back, 1)

    script.assume(5, seated(0.85, 0.2, ahead, 0.03))
    script.assume(2, seated(0.7, 0.15, ahead))
    script.assume(3, seated(0.06, 0, resting))


def raise_hands(script: Script, box: Thing) -> None:
    """Before setting off, so that they do not catch under the table."""
    script.assume(2, _holding(_DRAWN_IN, box.half_width + _OPEN, _HANDS_UP))


def lift(script: Script, box: Thing, table: Thing) -> None:
    """Between flat hands, which are sent into it so that they press."""
    ahead, height = BEFORE_BOX + box.half_depth, _grip_height(box, box.bottom)
    carried = _grip_height(box, max(box.bottom, table.top)) + _LIFT
    script.assume(2, _holding(ahead, box.half_width + _OPEN, height))
    script.assume(2, _holding(ahead, box.half_width, height, SQUEEZE))
    script.assume(3, _holding(_CARRIED_AT, box.half_width, carried, SQUEEZE))


def set_down(script: Script, box: Thing, table: Thing) -> None:
    height, carried = (_grip_height(box, at) for at in (table.top, max(box.bottom, table.top)))
    script.assume(2, _holding(_SET_DOWN_AT, box.half_width, carried + _LIFT / 2, SQUEEZE))
    script.assume(2, _holding(_SET_DOWN_AT, box.half_width, height + 0.01, SQUEEZE))
    script.assume(3, _holding(_SET_DOWN_AT, box.half_width + _OPEN, height))
    script.assume(2, _holding(_DRAWN_IN, box.half_width + _OPEN + 0.02, _HANDS_UP))


def _grip_height(box: Thing, stands_on: float) -> float:
    """Above its middle, so that it hangs level."""
    return stands_on + (box.top - box.bottom) / 2 + 0.02


def _holding(ahead: float, half_width: float, height: float, squeeze: float = 0) -> Posture:
    """The middles of the palms this far from the ankles' middle, with as much bow as that needs."""
    bow = float(np.clip(2.2 * (ahead - 0.31), 0, 0.4))
    sink = float(np.clip(0.8 * (0.87 - height) - 0.1 * bow, 0, 0.16))
    x = ahead + _BACK + _BACK_FOR_BOW * bow
    z = height - g1.STANDING_HEIGHT + sink
    cos, sin = np.cos(bow), np.sin(bow)
    palm = np.array([cos * x - sin * z, half_width + HAND_RADIUS, sin * x + cos * z])
    return Posture(sink, bow, 0, _arm_reaching(palm, squeeze), 0)


def _arm_reaching(palm: np.ndarray, squeeze: float) -> np.ndarray:
    """The left arm's angles for a point in the pelvis's frame, with the forearm pointing ahead.

    Then each joint is turned in proportion to the torque that presses the palm straight inwards.
    """
    angles, nudges = np.array([-0.5, 0.1, 0, 0.4]), np.r_[np.zeros((1, 4)), 0.01 * np.eye(4)]
    for _ in range(4):
        joints = np.zeros((5, len(g1.JOINT_NAMES)), np.float32)
        joints[:, ARMS[0]][:, :4] = angles + nudges
        middle, tip = _hand()(torch.from_numpy(joints))[0].numpy().transpose(1, 2, 0)
        errors = np.c_[middle - palm, (tip - middle)[:, 1]]
        slope = (errors[1:] - errors[0]) / 0.01
        angles -= np.linalg.solve(slope @ slope.T + 1e-4 * np.eye(4), slope @ errors[0])
        angles[3] = min(angles[3], 1.25)
    inwards = -slope[:, 1]
    return np.r_[angles + squeeze * inwards / (inwards @ inwards), 0, 0, 0]


@cache
def _hand() -> Limbs:
    return Limbs(["left_wrist_yaw_link"], [(0.08, 0, 0), (0.18, 0, 0)])
