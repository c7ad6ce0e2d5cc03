"""The views of a calibration, and the file that keeps them."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.files import read_json, write_json
from onlooker.core.parsing import MALFORMED
from onlooker.sim2real.seeing.calibration.board import CORNERS, LEAST_CORNERS

FORMAT_VERSION = 1
VIEWS = "views.json"

# Radians that the least turned of the hand's axes must swing by, as a standard deviation.
_LEAST_SWING = 0.15


class Lens(NamedTuple):
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @staticmethod
    def of(camera: Camera) -> Lens:
        return Lens(*(getattr(camera, name) for name in Lens._fields))

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)


class View(NamedTuple):
    hand: np.ndarray
    """The hand's pose (4, 4) in the base frame."""
    corners: np.ndarray
    """Their numbers on the board."""
    pixels: np.ndarray


@dataclass
class Sitting:
    """Views that were taken with one camera."""

    sim: bool
    lens: Lens
    views: list[View] = field(default_factory=list)

    def is_complete(self, wanted: int) -> bool:
        return len(self.views) >= wanted and turns_enough(self.views)


def turns_enough(views: list[View]) -> bool:
    """Turns about one axis say nothing of where the camera is along that axis."""
    mean_turn = np.mean([view.hand[:3, :3] for view in views], axis=0)
    return bool(1 - np.linalg.norm(mean_turn, 2) ** 2 > _LEAST_SWING**2)


def write_sitting(path: Path, sitting: Sitting) -> None:
    views = [{name: part.tolist() for name, part in v._asdict().items()} for v in sitting.views]
    content = vars(sitting) | {"lens": sitting.lens._asdict(), "views": views}
    write_json(path, {"format_version": FORMAT_VERSION, **content})


def read_sitting(path: Path) -> Sitting:
    content = read_json(path, FORMAT_VERSION)
    try:
        lens, views = Lens(**content["lens"]), [_view(**view) for view in content["views"]]
        if not (np.isfinite(lens).all() and min(lens) > 0):
            raise ValueError("the lens is implausible")
        return Sitting(bool(content["sim"]), lens, views)
    except MALFORMED as error:
        raise OnlookerError(
            f"{path} holds no views of a calibration ({error!r}). Choose a new --out."
        ) from error


def _view(hand: list[list[float]], corners: list[int], pixels: list[list[float]]) -> View:
    view = View(
        np.array(hand, float).reshape(4, 4),
        np.array(corners, int).reshape(len(pixels)),
        np.array(pixels, float).reshape(len(corners), 2),
    )
    if len(set(view.corners) & set(range(len(CORNERS)))) < max(len(corners), LEAST_CORNERS):
        raise ValueError("a view's corners are not the board's")
    if not (np.isfinite(view.pixels).all() and abs(np.linalg.det(view.hand) - 1) < 1e-3):
        raise ValueError("a view is damaged")
    return view
