"""Takes a view whenever the hand rests in a new pose, and says what to do next."""

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.rotations import angle_between, matrix_of, quat_of
from onlooker.sim2real.panda.kinematics import Pose
from onlooker.sim2real.seeing.calibration.board import CORNERS, LEAST_CORNERS
from onlooker.sim2real.seeing.calibration.views import Lens, Sitting, View, turns_enough

# At rest, it does not matter how late the camera is.
_REST_SECONDS, _REST_METRES, _REST_RADIANS = 0.5, 0.001, 0.003
_NEW_TURN = 0.17


class Guide:
    def __init__(self, sitting: Sitting, wanted: int) -> None:
        self.sitting, self._wanted = sitting, wanted
        self._rest: tuple[float, Pose] | None = None

    def look(
        self, time: float, lens: Lens, hand: Pose, corners: np.ndarray, pixels: np.ndarray
    ) -> str:
        """Take the view if it is a good one. Return the advice."""
        views, at_rest = self.sitting.views, self._is_at_rest(time, hand)
        if not np.allclose(lens, self.sitting.lens):
            raise OnlookerError(
                f"The camera is {lens}, and the earlier views were of {self.sitting.lens}. Start "
                "the camera as it was, or choose a new --out."
            )
        if len(corners) < LEAST_CORNERS:
            return (
                f"{len(corners)} of the board's {len(CORNERS)} corners are in view. Bring camera "
                "and board nearer, and face to face."
            )
        turns = [angle_between(hand.quat_wxyz, quat_of(view.hand[:3, :3])) for view in views]
        if min(turns, default=np.inf) > _NEW_TURN:
            if not at_rest:
                return "Let go, and wait a second."
            pose = np.eye(4)
            pose[:3, :3], pose[:3, 3] = matrix_of(hand.quat_wxyz), hand.position
            views.append(View(pose, corners, pixels))
        if self.sitting.is_complete(self._wanted):
            return "That is all."
        if len(views) > 2 and not turns_enough(views):
            return "Tilt the hand further, and about another axis than before."
        return "Move the hand on, and turn it by 20 degrees or more."

    def _is_at_rest(self, time: float, hand: Pose) -> bool:
        since, before = self._rest or (np.inf, hand)
        moved = np.linalg.norm(hand.position - before.position) > _REST_METRES
        if time < since or moved or angle_between(hand.quat_wxyz, before.quat_wxyz) > _REST_RADIANS:
            self._rest, since = (time, hand), time
        return time - since >= _REST_SECONDS
