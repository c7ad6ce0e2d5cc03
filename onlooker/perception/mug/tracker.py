"""Following a mug from image to image while the hand comes between it and the camera."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from onlooker.core.camera import Camera
from onlooker.perception.mug.depth import DepthImage, Unit, Window
from onlooker.perception.mug.frame import MugFrame, NoMug
from onlooker.perception.mug.hand import Hand
from onlooker.perception.mug.search import (
    ABOVE_TOP,
    Found,
    complete_mug,
    refit_top,
    scene_points,
    search,
)
from onlooker.perception.mug.shape import Top, distances

_STEP = 0.02
"""A mug that moves further than this between two images is searched for again."""
_PUSHED = 0.004
_SAME_SIZE = 0.005
_SAME_DEPTH = 0.012
_SAMPLES = 150
_AT_HANDLE = 0.04
_GRASP_REACH = 0.09


@dataclass(frozen=True)
class Sighting:
    frame: MugFrame
    points: NDArray[np.float32]
    """The mug's points (N, 3) in the base frame."""
    fresh: bool
    """False if the mug is hidden, and this is remembered from the last clear image."""


class _Shares(NamedTuple):
    """Of some points that were seen before: those with something in front, gone, or unread."""

    hidden: float
    vacated: float
    unread: float


class MugTracker:
    """`window` holds the rows and columns that the next `update` will read."""

    def __init__(self, camera: Camera, table_height: float, unit: Unit | None = None) -> None:
        self._camera, self._table_height, self._unit = camera, table_height, unit
        self._whole: Window = np.s_[0 : camera.height, 0 : camera.width]
        self.reset()

    def reset(self) -> None:
        """Forget the mug."""
        self.window = self._whole
        self._last: tuple[Found, Sighting] | None = None
        self._floor = self._table_height
        # Where the hand last was at the handle: from there on it may be carrying the mug.
        self._took_hold_at: np.ndarray | None = None

    def update(
        self, depth: np.ndarray, hand_position: ArrayLike, hand_quat_wxyz: ArrayLike
    ) -> Sighting:
        """Raises `NoMug` if there is none at first or it is gone, and then starts afresh."""
        image = DepthImage(depth, self._camera, self._table_height, self._unit, self.window)
        hand = Hand(hand_position, hand_quat_wxyz)
        try:
            if self._last is None or self.window is self._whole:
                return self._search(image, hand)
            return self._follow(image, hand, *self._last)
        except NoMug:
            self.reset()
            raise

    def _search(self, image: DepthImage, hand: Hand) -> Sighting:
        self._floor = image.check_table()
        try:
            found = search(image, self._floor, hand)
        except NoMug:
            if self._last is None or not self._may_be_held(image, hand, self._last[0]):
                raise
            return self._last[1]
        if not _in_clear_sight(image, hand, found):
            if self._last is not None:
                return self._last[1]
            raise NoMug("Something hides part of the mug or its handle. Move the arm clear of it.")
        return self._remember(image, found)

    def _follow(self, image: DepthImage, hand: Hand, known: Found, last: Sighting) -> Sighting:
        image.check_readings()
        body, handle = _compare(image, hand, known.body), _compare(image, hand, known.handle)
        moved = body.vacated > 0.1 or handle.vacated > 0.25
        at_handle = np.linalg.norm(_sample(known.handle).T - hand.position, axis=1) < _AT_HANDLE
        if at_handle.any() and (not moved or self._took_hold_at is None):
            self._took_hold_at = hand.position.copy()
        handle_missed = handle.hidden > 0.05 or handle.unread > 0.35
        if not moved and (handle_missed or body.hidden > 0.15):
            return last

        points = scene_points(image, self.window, self._floor, known.top.z + ABOVE_TOP, hand)
        top = refit_top(points, known.top, margin=_STEP)
        if top and _same_size(top, known.top):
            found = complete_mug(image, points, top)
            if (
                found
                and found.frame.inverted == known.frame.inverted
                and (moved or np.cos(found.frame.yaw - known.frame.yaw) > np.cos(0.15))
                and _in_clear_sight(image, hand, found)
            ):
                return self._remember(image, found)
            if top.roundness > 0.7 and distances(top.centre, known.top.centre) > _PUSHED:
                return self._slide(image, known, last, top)
        elif moved and not self._may_be_held(image, hand, known):
            self.window = self._whole
        return last

    def _remember(self, image: DepthImage, found: Found) -> Sighting:
        self._took_hold_at = None
        sighting = Sighting(found.frame, found.points, fresh=True)
        self._keep(image, found, sighting)
        return sighting

    def _slide(self, image: DepthImage, known: Found, last: Sighting, top: Top) -> Sighting:
        """The body has clearly moved, but the handle cannot be seen: take it to point as before."""
        shift = np.append(top.centre - known.top.centre, 0).astype(np.float32)
        x, y = top.centre.tolist()
        frame = replace(known.frame, origin=(x, y, self._table_height))
        body, handle = known.body + shift[:, None], known.handle + shift[:, None]
        found = Found(frame, known.top._replace(centre=top.centre), body, handle)
        sighting = replace(last, frame=frame, points=last.points + shift)
        self._keep(image, found, sighting)
        return sighting

    def _keep(self, image: DepthImage, found: Found, sighting: Sighting) -> None:
        self._last = found, replace(sighting, fresh=False)
        self.window = _window(image, found, shift=np.zeros(3))

    def _may_be_held(self, image: DepthImage, hand: Hand, known: Found) -> bool:
        """True unless the place where the hand would have the mug is seen to be empty."""
        if self._took_hold_at is None:
            return self._is_at_fingers(image, hand)
        shift = hand.position - self._took_hold_at
        carried = _compare(image, hand, known.body + shift[:, None])
        if carried.vacated > 0.6 and not self._is_at_fingers(image, hand):
            return False
        rows, columns = (
            slice(min(stood.start, held.start), max(stood.stop, held.stop))
            for stood, held in zip(
                _window(image, known, np.zeros(3)), _window(image, known, shift), strict=True
            )
        )
        self.window = rows, columns
        return True

    def _is_at_fingers(self, image: DepthImage, hand: Hand) -> bool:
        """Whether something is where a mug that the hand holds or has tipped would be."""
        top = float(hand.position[2]) + 0.05
        points = scene_points(image, self.window, self._floor, top, hand)
        near = np.linalg.norm(points - hand.position[:, None], axis=0) < _GRASP_REACH
        pixel_size = (self._camera.position[2] - top) / self._camera.fx
        return bool(near.sum() * pixel_size**2 > 2e-4)


def _window(image: DepthImage, mug: Found, shift: np.ndarray) -> Window:
    reach = float(distances(mug.handle, mug.top.centre).max())
    radius = max(reach, mug.frame.radius + 0.03) + _STEP
    return image.window_around(mug.top.centre + shift[:2], radius, mug.top.z + shift[2])


def _same_size(top: Top, known: Top) -> bool:
    return abs(top.radius - known.radius) < _SAME_SIZE and abs(top.z - known.z) < _SAME_SIZE


def _sample(points: np.ndarray) -> np.ndarray:
    return points[:, :: points.shape[1] // _SAMPLES + 1]


def _compare(image: DepthImage, hand: Hand, points: np.ndarray) -> _Shares:
    points = _sample(points)
    seen = image.seen_towards(points)
    rise = seen[2] - points[2]
    hidden = (rise > _SAME_DEPTH) & (hand.contains(seen) | (seen[2] > points[2].max() + ABOVE_TOP))
    hidden |= hand.contains(points)
    vacated = ~hidden & (np.abs(rise) > _SAME_DEPTH)
    counts = (np.count_nonzero(which) for which in (hidden, vacated, np.isnan(rise)))
    return _Shares(*(count / len(rise) for count in counts))


def _in_clear_sight(image: DepthImage, hand: Hand, found: Found) -> bool:
    """Whether nothing covers the top, nor borders on the handle and so might cover some of it."""
    top, handle = found.top, _sample(found.handle)
    ring = np.exp(2.4j * np.arange(handle.shape[1]))
    probes = np.hstack([handle, handle])
    offsets = np.concatenate([0.006 * ring, top.radius * ring])
    probes[:, len(ring) :] = np.append(top.centre, top.z)[:, None]
    probes[:2] += (offsets.real, offsets.imag)
    seen = image.seen_towards(probes)
    covered = (seen[2] > top.z + ABOVE_TOP) | hand.contains(seen) | hand.contains(probes)
    by_handle, by_top = covered.reshape(2, -1).mean(axis=1)
    return bool(by_handle < 0.04 and by_top < 0.2)
