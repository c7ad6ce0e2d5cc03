"""Finding the one mug on a table."""

from typing import NamedTuple

import numpy as np

from onlooker.core.camera import Camera
from onlooker.perception.mug import shape
from onlooker.perception.mug.depth import DepthImage, Unit, Window
from onlooker.perception.mug.frame import MugFrame, NoMug
from onlooker.perception.mug.hand import Hand
from onlooker.perception.mug.shape import Top, distances, quantile

MIN_ROUNDNESS = 0.6
ABOVE_TOP = 0.03
"""Points further above a mug's top than this belong to something else."""

_ARM_REACH = 1.2
_COARSE_STEP = 0.0026
_EQUALLY_GOOD = 0.6
_WHOLE_HANDLE_AREA = 1.5e-4
_BASE_RECESS = 0.016
# Points spread evenly over a unit disc.
_DISC = np.sqrt(np.arange(60) / 60) * np.exp(2.4j * np.arange(60))


class Found(NamedTuple):
    frame: MugFrame
    top: Top
    body: np.ndarray  # (3, N)
    handle: np.ndarray  # (3, N)

    @property
    def points(self) -> np.ndarray:
        """(N, 3)"""
        return np.hstack([self.body, self.handle]).T


def find_mug(
    depth: np.ndarray, camera: Camera, table_height: float, unit: Unit | None = None
) -> MugFrame:
    """The frame of the one mug in a depth image. Raises `NoMug` with the cause if there is none."""
    image = DepthImage(depth, camera, table_height, unit)
    return search(image, image.check_table(), hand=None).frame


def search(image: DepthImage, floor: float, hand: Hand | None) -> Found:
    """Look through the whole image at what stands higher than `floor`."""
    table = image.table_height
    stride = max(1, round(_COARSE_STEP * image.camera.fx / (image.camera.position[2] - table)))
    ceiling = table + shape.MAX_HEIGHT + ABOVE_TOP
    points = scene_points(image, np.s_[::stride, ::stride], floor, ceiling, hand)
    points = points.compress(distances(points, np.zeros(2)) < _ARM_REACH, axis=1)
    things = shape.clusters(points, 0.006, min_points=40)
    tops: list[Top] = []
    mugs = []
    for thing in things:
        rough = _rough_top(thing, table)
        if rough is None or any(distances(top.centre, rough.centre) < top.radius for top in tops):
            continue
        window = image.window_around(rough.centre, rough.radius + shape.MAX_REACH + 0.015, rough.z)
        around = scene_points(image, window, floor, rough.z + ABOVE_TOP, hand)
        if top := refit_top(around, rough, margin=0.006):
            tops.append(top)
            if found := complete_mug(image, around, top):
                mugs.append(found)
    mugs.sort(key=lambda mug: -mug.frame.confidence)
    if len(mugs) > 1 and mugs[1].frame.confidence > _EQUALLY_GOOD * mugs[0].frame.confidence:
        places = " and ".join(_place(mug.top) for mug in mugs[:2])
        raise NoMug(f"There are two mugs, at {places}. Leave only one on the table.")
    if mugs:
        return mugs[0]
    if tops:
        raise NoMug(
            f"The round object at {_place(tops[0])} shows no handle, or more than one. Use a mug "
            "with a handle, turn the handle into the camera's sight, and clear 2 cm around it."
        )
    if things:
        raise NoMug(
            "Nothing on the table has the shape of a mug. Stand one upright or upside down in the "
            "camera's sight, 2 cm clear of other things."
        )
    raise NoMug("The table is empty. Stand a mug on it, in the camera's sight.")


def scene_points(
    image: DepthImage, window: Window, low: float, high: float, hand: Hand | None
) -> np.ndarray:
    points = image.points(window, low, high)
    return points if hand is None else points.compress(~hand.contains(points), axis=1)


def refit_top(points: np.ndarray, expected: Top, margin: float) -> Top | None:
    """The round top that lies within `margin` of the expected one."""
    near = distances(points, expected.centre) < expected.radius + margin
    top = shape.fit_top(points.compress(near, axis=1), expected.z)
    return top if top and top.roundness >= MIN_ROUNDNESS else None


def complete_mug(image: DepthImage, points: np.ndarray, top: Top) -> Found | None:
    """The mug under a round top, if it has one handle."""
    radius = shape.widest_radius(points, top)
    radii = distances(points, top.centre)
    near = points.compress(radii < radius + shape.MAX_REACH, axis=1)
    handles = shape.find_handles(near, top, radius)
    sizes = [handle.points.shape[1] for handle in handles]
    if not handles or (len(sizes) > 1 and sizes[1] > _EQUALLY_GOOD * sizes[0]):
        return None
    disc = 0.7 * top.radius * _DISC + complex(*top.centre)
    drops = (
        top.z - image.seen_towards(np.stack([disc.real, disc.imag, np.full(len(disc), top.z)]))[2]
    )
    drops = drops[drops > -_BASE_RECESS]
    if len(drops) < len(disc) / 6:
        return None
    pixel_size = (image.camera.position[2] - top.z) / image.camera.fx
    x, y = top.centre.tolist()
    frame = MugFrame(
        origin=(x, y, image.table_height),
        yaw=handles[0].yaw,
        inverted=quantile(drops, 0.6) < _BASE_RECESS,
        confidence=top.roundness * min(1.0, sizes[0] * pixel_size**2 / _WHOLE_HANDLE_AREA),
        radius=radius,
        height=top.z - image.table_height,
    )
    body = points.compress(radii <= radius + shape.OFF_BODY, axis=1)
    return Found(frame, top, body, handles[0].points)


def _rough_top(thing: np.ndarray, table_height: float) -> Top | None:
    """A handle may stand higher than the rim, so the top is looked for at more than one height."""
    highest = quantile(thing[2], 0.98) - 0.002
    for z in (highest, highest - 0.009, highest - 0.018):
        if shape.MIN_HEIGHT < z - table_height < shape.MAX_HEIGHT:
            top = shape.fit_top(thing, z)
            if top and top.roundness > 0.35:
                return top
            if np.mean(thing[2] > z - 0.005) > 0.3:
                break
    return None


def _place(top: Top) -> str:
    return f"({top.centre[0]:.2f}, {top.centre[1]:.2f}) m"
