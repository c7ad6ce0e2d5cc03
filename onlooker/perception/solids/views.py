"""An RGB-D episode's frames as coloured points in the robot's base frame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.perception.live.surfaces import coarsened
from onlooker.perception.store import Episode

_FRAMES_A_SECOND = 10
_TABLE_BAND = 0.01
_LEAST_TABLE_SHARE = 0.2


@dataclass(frozen=True)
class View:
    time: float
    colour: np.ndarray
    depth: np.ndarray
    """Metres, and 0 where there is no reading."""
    camera: Camera

    @cached_property
    def points(self) -> np.ndarray:
        """(3, H, W), and NaN where there is no reading."""
        camera = self.camera
        rows, columns = np.indices(self.depth.shape)
        right, down = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
        rays = np.tensordot(camera.rotation, np.stack([right, down, np.ones_like(down)]), 1)
        depth = np.where(self.depth > 0, self.depth, np.nan)
        return np.asarray(rays * depth + np.reshape(camera.position, (3, 1, 1)), np.float32)


def frames_to_read(episode: Episode) -> list[int]:
    """About ten a second, as a policy sees them, and always the last."""
    slots = np.floor((episode.times - episode.times[0]) * _FRAMES_A_SECOND + 0.5)
    return sorted({*np.unique(slots, return_index=True)[1].tolist(), len(slots) - 1})


def views_of(episode: Episode, frames: Sequence[int]) -> Iterator[View]:
    assert episode.camera is not None
    wanted = set(frames)
    for number, image in enumerate(episode.frames()):
        if number in wanted:
            colour, depth, camera = coarsened(image, episode.depth(number), episode.camera)
            yield View(float(episode.times[number]), colour.copy(), depth.copy(), camera)


def still_of(views: Sequence[View]) -> View:
    """The median of some frames, which has less noise and no flying pixels."""
    ordered = np.sort([view.depth for view in views], axis=0)
    unread = (ordered == 0).sum(0)
    middle = ((unread + len(views) - 1) // 2).clip(unread, None).clip(0, len(views) - 1)
    depth = np.take_along_axis(ordered, middle[None], 0)[0] * (2 * unread <= len(views))
    colour = np.median([view.colour for view in views], axis=0).astype(np.uint8)
    return View(views[0].time, colour, depth, views[0].camera)


def table_height_in(view: View, episode: Episode) -> float:
    """The height at which most of the view lies."""
    heights = np.sort(view.points[2][view.depth > 0])
    counts = np.searchsorted(heights, heights + _TABLE_BAND) - np.arange(len(heights))
    if not len(heights) or counts.max() < _LEAST_TABLE_SHARE * len(heights):
        raise OnlookerError(
            f"{episode.source} shows no level table in its depth. Check the camera's pose and "
            "intrinsics in the rig file and the depth's unit, and import it again."
        )
    first = counts.argmax()
    return float(np.median(heights[first : first + counts[first]]))
