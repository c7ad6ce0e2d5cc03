"""The camera's pose from the views: OpenCV's hand-eye solution, refined on the pixels.

Either the camera or the board rides on the hand. In both cases each view says
`camera @ board_in_camera == link @ board`, with the hand's pose or its inverse as the link.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.seeing.calibration.board import CORNERS
from onlooker.sim2real.seeing.calibration.views import Lens, Sitting, View, turns_enough

LEAST_VIEWS = 6

_ODD_PIXELS, _ODD_FACTOR, _MOST_LEFT_OUT = 2.0, 4.0, 0.25
_WORST_PIXELS, _WORST_METRES = 5.0, 0.01
# Another size of square is believed if it differs by this much, and cuts the residual to this.
_WRONG_SIZE, _CLEARLY_BETTER = 0.015, 0.7


@dataclass(frozen=True)
class Solution:
    camera: np.ndarray
    """The optical frame (4, 4) in the base frame or, for a wrist camera, in the hand's."""
    left_out: list[int]
    """Views, counted from 1."""
    residual_px: float
    """Root mean square, between the corners that were seen and where the arm puts them."""
    residual_m: float
    """The same in space, with the board's pose from each image alone."""


class _Fit(NamedTuple):
    camera: np.ndarray
    board: np.ndarray
    square: float


def solve(sitting: Sitting, wrist: bool, square: float) -> Solution:
    problem = _Problem(sitting.views, sitting.lens, wrist, square)
    rough = problem.refined(problem.closed_form(), resize=True, loss="cauchy")
    misses = np.array([_rms(each) for each in problem.pixel_errors(rough)])
    odd = misses > max(_ODD_PIXELS, _ODD_FACTOR * np.median(misses))
    kept = [view for view, is_odd in zip(sitting.views, odd, strict=True) if not is_odd]
    if odd.mean() > _MOST_LEFT_OUT or not turns_enough(kept):
        raise _disagreement(f"{odd.sum()} of {len(odd)} are far from the rest")

    problem = _Problem(kept, sitting.lens, wrist, square)
    resized = problem.refined(rough, resize=True)
    fit = problem.refined(resized._replace(square=square))
    pixels, resized_pixels = (_rms(np.vstack(problem.pixel_errors(f))) for f in (fit, resized))
    is_better = resized_pixels < min(_CLEARLY_BETTER * pixels, _WORST_PIXELS)
    if is_better and abs(resized.square / square - 1) > _WRONG_SIZE:
        raise OnlookerError(
            f"By the arm's movements a square is {resized.square:.4f} m wide, and not {square:g}. "
            "Measure the printed board, and give that as --square."
        )
    metres = _rms(np.vstack(problem.space_errors(fit)))
    if not (pixels < _WORST_PIXELS and metres < _WORST_METRES):
        raise _disagreement(f"the residual is {pixels:.1f} pixels and {1000 * metres:.0f} mm")
    return Solution(fit.camera, (np.flatnonzero(odd) + 1).tolist(), pixels, metres)


class _Problem:
    def __init__(self, views: list[View], lens: Lens, wrist: bool, square: float) -> None:
        self._views, self._square, self._lens = views, square, lens.matrix
        hands = np.array([view.hand for view in views])
        self._links = np.linalg.inv(hands) if wrist else hands
        self._seen = np.array([self._board_in_camera(view) for view in views])

    def closed_form(self) -> _Fit:
        moves, seen = np.linalg.inv(self._links), self._seen
        turn, shift = cv2.calibrateHandEye(
            list(moves[:, :3, :3]),
            list(moves[:, :3, 3:]),
            list(seen[:, :3, :3]),
            list(seen[:, :3, 3:]),
            method=cv2.CALIB_HAND_EYE_PARK,
        )
        if not (np.isfinite(turn).all() and np.linalg.det(turn) > 0):
            raise _disagreement("no pose of the camera fits them")
        camera = _matrix(Rotation.from_matrix(turn).as_rotvec(), shift)
        boards = moves @ camera @ seen
        turn = Rotation.from_matrix(boards[:, :3, :3]).mean().as_rotvec()
        return _Fit(camera, _matrix(turn, np.median(boards[:, :3, 3], axis=0)), self._square)

    def refined(self, start: _Fit, resize: bool = False, loss: str = "linear") -> _Fit:
        def nudged(step: np.ndarray) -> _Fit:
            camera = start.camera @ _matrix(step[:3], step[3:6])
            board = start.board @ _matrix(step[6:9], step[9:12])
            return _Fit(camera, board, start.square * float(np.exp(step[12:].sum())))

        def errors(step: np.ndarray) -> np.ndarray:
            return np.vstack(self.pixel_errors(nudged(step))).ravel()

        return nudged(least_squares(errors, np.zeros(12 + resize), loss=loss, max_nfev=100).x)

    def pixel_errors(self, fit: _Fit) -> list[np.ndarray]:
        rays = (points @ self._lens.T for points in self._predicted(fit))
        return [r[:, :2] / r[:, 2:] - v.pixels for r, v in zip(rays, self._views, strict=True)]

    def space_errors(self, fit: _Fit) -> list[np.ndarray]:
        seen = self._corners(self._seen, self._square)
        return [ours - theirs for ours, theirs in zip(self._predicted(fit), seen, strict=True)]

    def _predicted(self, fit: _Fit) -> list[np.ndarray]:
        return self._corners(np.linalg.inv(fit.camera) @ self._links @ fit.board, fit.square)

    def _corners(self, boards: np.ndarray, square: float) -> list[np.ndarray]:
        """Each view's corners in the camera's frame."""
        return [
            square * CORNERS[view.corners] @ board[:3, :3].T + board[:3, 3]
            for view, board in zip(self._views, boards, strict=True)
        ]

    def _board_in_camera(self, view: View) -> np.ndarray:
        corners = self._square * CORNERS[view.corners]
        _, turn, shift = cv2.solvePnP(corners, view.pixels, self._lens, np.zeros(5))
        return _matrix(turn, shift)


def _matrix(rotation_vector: np.ndarray, shift: np.ndarray) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(rotation_vector)[0], shift.ravel()
    return pose


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt((errors**2).sum(-1).mean()))


def _disagreement(finding: str) -> OnlookerError:
    return OnlookerError(
        f"The views do not agree: {finding}. Check that --wrist is given for a camera on the hand, "
        "and for no other. If the board or the camera can bend or slip, fix it and take new views."
    )
