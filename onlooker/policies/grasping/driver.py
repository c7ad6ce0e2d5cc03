"""From depth images to the arm's commands with an exported mug policy. It needs no torch."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MALFORMED
from onlooker.core.rig import Rig
from onlooker.core.rig_file import rig_from_dict
from onlooker.perception.mug.depth import Unit, Window
from onlooker.perception.mug.frame import MugFrame, NoMug
from onlooker.perception.mug.tracker import MugTracker, Sighting
from onlooker.perception.mug.view import View, render_view
from onlooker.runtime.policy import damaged_metadata, open_policy

OBSERVES = "mug_view"
INPUT_NAMES = (
    *("view", "origin", "yaw", "inverted"),
    *("hand_position", "hand_quat_wxyz", "opening", "state_in"),
)
OUTPUT_NAMES = (
    *("target_position", "target_quat_wxyz", "grasp"),
    *("grip_position", "grip_approach", "finished", "state_out"),
)


class OutOfReach(NoMug):
    """Whatever tracks the mug should forget it, since somebody has to move it."""


@dataclass(frozen=True)
class MugAction:
    """What to send to the arm, in the base frame, and what it is based on."""

    position: np.ndarray
    quat_wxyz: np.ndarray
    grasp: bool
    finished: bool
    """By the policy's own judgement, the mug is up and held."""
    grip: np.ndarray
    """Where on the handle the fingertips are going."""
    frame: MugFrame


class MugPolicy:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._session, metadata = open_policy(self.path, OBSERVES)
        self.metadata: dict[str, Any] = metadata
        try:
            self.rig = rig_from_dict(metadata["rig"])
            """The rig that it was trained for."""
            self._view = View(**metadata["view"])
            self._turned = bool(metadata["mug_frame"]["observation"])
            self._reset = np.array([metadata["state"]["reset"]], np.float32)
        except MALFORMED as error:
            raise damaged_metadata(path, error) from error

    def start(self, rig: Rig | None = None, depth_unit: Unit | None = None) -> Attempt:
        """Begin on one mug. Without a unit, integers are millimetres and floats are metres."""
        self.check_rig(rig or self.rig)
        return Attempt(self, rig or self.rig, depth_unit)

    def check_rig(self, rig: Rig) -> None:
        if rig.arm.rate_hz != self.rig.arm.rate_hz:
            raise OnlookerError(
                f"{self.path} runs at {self.rig.arm.rate_hz:g} Hz, and the rig at "
                f"{rig.arm.rate_hz:g}. Train for this rig with `onlooker train mug --rig`."
            )


class Attempt:
    """Call `act` at the rig's rate. When it raises, send nothing: the arm then holds still."""

    def __init__(self, policy: MugPolicy, rig: Rig, depth_unit: Unit | None = None) -> None:
        self._policy, self._rig, self._state = policy, rig, policy._reset
        self._tracker = MugTracker(rig.camera, rig.table_height, depth_unit)
        self._held: Sighting | None = None
        self._moving = False
        self.view = np.zeros(policy._view.shape, np.float32)
        """The last heights that the network was shown."""

    @property
    def window(self) -> Window | None:
        """The pixels that the next `act` will read. While the hand grasps it reads none."""
        return self._tracker.window if self._held is None else None

    def act(
        self, depth: np.ndarray, hand_position: ArrayLike, hand_quat_wxyz: ArrayLike, opening: float
    ) -> MugAction:
        """The hand's pose is that of the point between its fingertips."""
        position, quat = _checked_hand(hand_position, hand_quat_wxyz, opening)
        sighting = self._held or self._look(depth, position, quat)
        return self._decide(sighting, position, quat, opening)

    def act_on(
        self,
        seen: Sighting | str,
        hand_position: ArrayLike,
        hand_quat_wxyz: ArrayLike,
        opening: float,
    ) -> MugAction:
        """As `act`, with the sighting or the refusal of a tracker that runs elsewhere."""
        position, quat = _checked_hand(hand_position, hand_quat_wxyz, opening)
        seen = self._held or seen
        if isinstance(seen, str):
            self._moving = False
            raise NoMug(seen)
        return self._decide(seen, position, quat, opening)

    def _decide(
        self, sighting: Sighting, position: np.ndarray, quat: np.ndarray, opening: float
    ) -> MugAction:
        policy, frame = self._policy, sighting.frame
        view = render_view(sighting.points, frame.origin, frame.yaw * policy._turned, policy._view)
        values = (view, frame.origin, frame.yaw, frame.inverted, position, quat, opening)
        inputs = [*(np.array([value], np.float32) for value in values), self._state]
        *outputs, state = policy._session.run(
            OUTPUT_NAMES, dict(zip(INPUT_NAMES, inputs, strict=True))
        )
        target, target_quat, grasp, grip, approach, finished = (output[0] for output in outputs)
        if not (self._moving or self._rig.arm.can_lift(grip, approach)):
            self._tracker.reset()
            raise OutOfReach(
                f"The handle at ({grip[0]:.2f}, {grip[1]:.2f}) m is out of the arm's reach. Turn "
                "the mug, or move it towards the middle of the table."
            )
        self._state, self.view, self._moving = state, view, True
        self._held = sighting if grasp else None
        return MugAction(target, target_quat, bool(grasp), bool(finished), grip, frame)

    def _look(self, depth: np.ndarray, position: np.ndarray, quat: np.ndarray) -> Sighting:
        try:
            return self._tracker.update(depth, position, quat)
        except NoMug:
            self._moving = False
            raise


def _checked_hand(
    position: ArrayLike, quat_wxyz: ArrayLike, opening: float
) -> tuple[np.ndarray, np.ndarray]:
    position, quat = np.asarray(position, float), np.asarray(quat_wxyz, float)
    if not (
        (position.shape, quat.shape) == ((3,), (4,))
        and np.linalg.norm(position) < 1.5
        and abs(np.linalg.norm(quat) - 1) < 0.01
        and -0.005 < opening < 0.09
    ):
        raise OnlookerError(
            f"The hand's state is implausible: position {position}, quaternion {quat}, opening "
            f"{opening}. Give metres in the base frame, and a unit quaternion with w first."
        )
    return position, quat
