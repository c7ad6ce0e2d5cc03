"""The patches of one colour on whatever stands on the table."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from onlooker.core.rig import Rig
from onlooker.perception.live.colours import colour_features
from onlooker.perception.live.heaps import ROBOT_BASE, TALLEST
from onlooker.perception.live.surfaces import near_workspace
from onlooker.perception.solids.views import View

ABOVE_TABLE = 0.008
TOUCHING = 0.015
SAME_COLOUR = 0.04
_GROUNDED = 0.04
_LEAST_PIXELS = 12
_COLOUR_SAMPLES = 1500


@dataclass(frozen=True, eq=False)
class Part:
    pixels: np.ndarray
    """Indices into the flattened image."""
    points: np.ndarray  # (3, N)
    colour: np.ndarray
    """RGB, where it is well lit."""


def parts_in(view: View, rig: Rig) -> list[Part]:
    """Largest first. An arm is told by leaving the image, or by not standing on anything."""
    points = view.points.reshape(3, -1)
    raised = (points[2] > rig.table_height + ABOVE_TABLE) & near_workspace(points, rig)
    border = np.pad(np.zeros(np.subtract(view.depth.shape, 2), bool), 1, constant_values=True)
    labels = np.where(raised, 0, -1)
    for heap in connected(view, labels):
        heights = points[2, heap] - rig.table_height
        is_arm = border.flat[heap].any() or np.hypot(*points[:2, heap]).min() < ROBOT_BASE
        if is_arm or heights.min() > _GROUNDED or heights.max() > TALLEST:
            labels[heap] = -1
    standing = np.flatnonzero(labels == 0)
    colours = view.colour.reshape(-1, 3)
    labels[standing] = _colour_groups(colours[standing])
    found = []
    for pixels in connected(view, labels):
        mask = np.zeros(view.depth.shape, bool)
        mask.flat[pixels] = True
        # Video blurs colour across edges, which makes fringes a pixel or two wide.
        inner = ndimage.binary_erosion(mask, np.ones((3, 3)))
        if len(pixels) >= _LEAST_PIXELS and inner.any():
            found.append(Part(pixels, points[:, pixels], np.quantile(view.colour[inner], 0.6, 0)))
    return sorted(found, key=lambda part: -len(part.pixels))


def connected(view: View, labels: np.ndarray) -> list[np.ndarray]:
    """Groups of pixels that have one label and touch in space. The label -1 is in none."""
    points, width = view.points.reshape(3, -1), view.depth.shape[1]
    members = np.flatnonzero(labels >= 0)
    if not len(members):
        return []
    # Reaching two pixels bridges those that a depth camera drops along edges.
    steps = np.array([1, 2, width, 2 * width])
    here, there = np.tile(members, 4), (members + steps[:, None]).ravel().clip(max=len(labels) - 1)
    apart = np.linalg.norm(points[:, here] - points[:, there], axis=0)
    linked = (labels[here] == labels[there]) & (apart < TOUCHING)
    ends = np.searchsorted(members, [here[linked], there[linked]])
    links = sparse.coo_array((np.ones(linked.sum()), tuple(ends)), shape=(len(members),) * 2)
    groups = sparse.csgraph.connected_components(links, directed=False)[1]
    order = groups.argsort(kind="stable")
    return np.split(members[order], np.flatnonzero(np.diff(groups[order])) + 1)


def alike_colours(features: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For `colour_features` of N and of M colours, which pairs (N, M) are one colour."""
    return np.asarray(np.linalg.norm(others[:, None] - features[..., None], axis=0) < SAME_COLOUR)


def _colour_groups(pixels: np.ndarray) -> np.ndarray:
    """For each pixel, the nearest of the colours that many pixels crowd around."""
    if not len(pixels):
        return np.zeros(0, int)
    features = colour_features(pixels).T
    sample = features[:: len(features) // _COLOUR_SAMPLES + 1]
    apart = np.linalg.norm(sample[:, None] - sample, axis=-1)
    crowd = (apart < SAME_COLOUR / 3).sum(1)
    modes: list[np.ndarray] = []
    while not modes or crowd.max() > 3:
        modes.append(sample[crowd.argmax()])
        crowd[apart[crowd.argmax()] < 1.5 * SAME_COLOUR] = 0
    return np.asarray(np.linalg.norm(features[:, None] - np.array(modes), axis=-1).argmin(1))
