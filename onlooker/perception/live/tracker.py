"""Following every object from image to image, and through the times when it is hidden."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from onlooker.core import panda
from onlooker.core.camera import Camera
from onlooker.core.rig import Rig
from onlooker.core.rotations import yaw_of
from onlooker.core.scene_graph import Node, NodeState, SceneGraph
from onlooker.perception.live.colours import Palette
from onlooker.perception.live.fitting import Fit, Placement, empty_share, fit_box, fit_yaw, thinned
from onlooker.perception.live.heaps import on_an_arm
from onlooker.perception.live.surfaces import Surfaces, surfaces_in
from onlooker.perception.live.things import HAND, Thing
from onlooker.perception.mug.depth import DepthImage, Unit
from onlooker.perception.mug.hand import Hand

_STEP = 0.05
"""An object that is further than this from where it was expected is searched for again."""
_SAME_OBJECT, _CLEARLY_NEARER = 0.01, 0.007
# Shares of an object's smallest face: to be followed, to be found afresh, and to show a turn.
_GLIMPSE, _GOOD_LOOK, _CLEAR_VIEW = 0.12, 0.25, 0.7
_LEAST_POINTS = 12
_WHOLE = 0.7
_GRIP_SLACK = 0.01
_LIFTED = 0.015
_GONE = 0.8
_INFERRED_CONFIDENCE = 0.25
_INNER_POINTS = np.array(list(product((-0.35, 0, 0.35), repeat=3))).T


@dataclass
class _Track:
    thing: Thing
    size: np.ndarray
    placement: Placement | None = None
    state: NodeState = NodeState.ABSENT
    confidence: float = 0.0
    shift: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """Since the image before."""


class BoxTracker:
    """A hidden object stays where it was, or moves with the hand or the box that holds it."""

    def __init__(self, things: Sequence[Thing], rig: Rig, unit: Unit | None = None) -> None:
        self._things, self._rig, self._unit = things, rig, unit
        self._palette = Palette(things)
        self.nodes = (*(Node(thing.name, thing.name) for thing in things), Node(HAND, HAND, "hand"))
        self.reset()

    def reset(self) -> None:
        """Forget every object, and check the table again: the camera may have been knocked."""
        self._floor: float | None = None
        self._tracks = [_Track(thing, np.array(thing.size)) for thing in self._things]
        self._hand: Placement | None = None
        self.points: dict[str, np.ndarray] = {}
        """The points (3, N) of each object's colours in the last image, wherever they lay."""

    def update(
        self,
        time: float,
        colour: np.ndarray,
        depth: np.ndarray,
        camera: Camera,
        hand_position: np.ndarray,
        hand_quat_wxyz: np.ndarray,
        opening: float,
    ) -> SceneGraph[np.ndarray]:
        """The graph of one frame. The depth image is aligned with the colour image."""
        scene = surfaces_in(colour, depth, camera, self._rig, self._unit, self._floor)
        self._floor = scene.floor
        return self.follow(time, scene, hand_position, hand_quat_wxyz, opening)

    def begin_at(self, name: str, points: np.ndarray, image: DepthImage) -> None:
        """Say which points (3, N) are an object's at first, where its colour cannot."""
        track = next(track for track in self._tracks if track.thing.name == name)
        track.placement = _fit_afresh(track, points, image).placement

    def follow(
        self,
        time: float,
        scene: Surfaces,
        hand_position: np.ndarray,
        hand_quat_wxyz: np.ndarray,
        opening: float,
    ) -> SceneGraph[np.ndarray]:
        on_robot = Hand(hand_position, hand_quat_wxyz).contains(scene.points)
        claims = self._palette.claims(scene.colours, on_robot)
        # Cameras and codecs smear an object's colour onto the fingers in front of it.
        smeared = scene.adjoins(claims.sum(0) == 0)
        hand = Placement(np.array(hand_position, float), float(yaw_of(hand_quat_wxyz)))

        self._keep_off_the_arm(claims, scene.points)
        self._share_out(claims, scene.points)
        free = np.ones(claims.shape[1], bool)
        larger: list[tuple[np.ndarray, Placement, Placement]] = []
        for track, claim in sorted(zip(self._tracks, claims, strict=True), key=_by_volume):
            before, points = track.placement, scene.points[:, claim & free & ~smeared]
            if not _shows(points, track.size, scene, _GOOD_LOOK):
                points = scene.points[:, claim & free]
            self.points[track.thing.name] = points
            _look(track, points, scene, self._expected(track, hand, opening, larger))
            if track.placement is not None:
                free[claim] &= ~track.placement.holds(
                    scene.points[:, claim], track.size + 2 * _SAME_OBJECT
                )
                larger.append((track.size, before or track.placement, track.placement))
                shift = track.placement.center - (before or track.placement).center
                track.shift = shift * (np.linalg.norm(shift) < _STEP)
        self._hand = hand
        return self._graph(time, hand.center, hand_quat_wxyz, opening)

    def _keep_off_the_arm(self, claims: np.ndarray, points: np.ndarray) -> None:
        """Of an arm and what it touches, a pale object keeps only what lies in its last box."""
        if not self._palette.has_pale.any():
            return
        arm = on_an_arm(points, self._rig.table_height)
        for track, claim, pale in zip(self._tracks, claims, self._palette.has_pale, strict=True):
            if pale:
                size = track.size + _SAME_OBJECT
                claim &= ~arm | (track.placement.holds(points, size) if track.placement else False)

    def _share_out(self, claims: np.ndarray, points: np.ndarray) -> None:
        """A point that suits two look-alikes goes to the one that is clearly nearer, if any."""
        shared = np.flatnonzero(claims.sum(0) > 1)
        # One that is out of sight may be anywhere, except in the box of one that is seen.
        gaps = np.full((len(claims), len(shared)), _SAME_OBJECT)
        for row, track in enumerate(self._tracks):
            if track.placement is not None:
                local = track.placement.local(points[:, shared] - track.shift[:, None])
                gap = (np.abs(local) - track.size[:, None] / 2).max(0)
                gaps[row] = gap if track.state == NodeState.SEEN else gap.clip(max=_SAME_OBJECT)
        gaps[~claims[:, shared]] = np.inf
        nearest, second = np.sort(gaps, axis=0)[[0, min(1, len(gaps) - 1)]]
        unplaced = np.array([[track.placement is None] for track in self._tracks])
        claims[:, shared] = (gaps == nearest) & (unplaced | (second > nearest + _CLEARLY_NEARER))

    def _expected(
        self,
        track: _Track,
        hand: Placement,
        opening: float,
        larger: list[tuple[np.ndarray, Placement, Placement]],
    ) -> Placement | None:
        last = track.placement
        if last is None or self._hand is None:
            return last
        at_fingers = last.holds(self._hand.center[:, None], track.size + _GRIP_SLACK)[0]
        if at_fingers and np.abs(track.size[:2] - opening).min() < _GRIP_SLACK:
            return _carried(last, self._hand, hand)
        for size, before, now in reversed(larger):
            if before.holds(last.center[:, None], size)[0]:
                return _carried(last, before, now)
        return last

    def _graph(
        self, time: float, position: np.ndarray, quat_wxyz: np.ndarray, opening: float
    ) -> SceneGraph[np.ndarray]:
        rows = []
        for track in self._tracks:
            center, yaw = track.placement or Placement(np.zeros(3), 0.0)
            quat = (math.cos(yaw / 2), 0, 0, math.sin(yaw / 2))
            rows.append((center, track.size, quat, track.confidence, track.state))
        gap = (panda.FINGER_WIDTH, opening, panda.FINGER_LENGTH)
        *numbers, state = zip(*rows, (position, gap, quat_wxyz, 1, NodeState.SEEN), strict=True)
        center, size, quats, confidence = (np.array([part], np.float32) for part in numbers)
        states = np.array([state], np.int8)
        return SceneGraph(
            self.nodes, "3d", np.array([time]), center, size, quats, confidence, states
        )


def _by_volume(pair: tuple[_Track, np.ndarray]) -> float:
    """Largest first, so that a container has moved before its contents are looked for."""
    return -float(pair[0].size.prod())


def _carried(thing: Placement, before: Placement, now: Placement) -> Placement:
    center = now.center + now.axes @ before.axes.T @ (thing.center - before.center)
    return Placement(center, thing.yaw + now.yaw - before.yaw)


def _look(track: _Track, points: np.ndarray, scene: Surfaces, expected: Placement | None) -> None:
    fit = None if expected is None else _follow(track, points, scene, expected)
    if fit is None:
        if expected is not None and _is_gone(track, scene, expected):
            expected = None
        fit = _search(track, points, scene)
        # A scrap of its colour elsewhere is no proof that a hidden object has left.
        if fit and expected is not None and np.sort(fit.spans)[1] < _WHOLE:
            fit = None
    if fit:
        track.placement, track.state = fit.placement, NodeState.SEEN
        track.confidence = float(0.5 + fit.spans.clip(0, 1).mean() / 2)
    elif expected is None:
        track.placement, track.state, track.confidence = None, NodeState.ABSENT, 0.0
    else:
        track.placement, track.state = expected, NodeState.INFERRED
        track.confidence = _INFERRED_CONFIDENCE


def _follow(track: _Track, points: np.ndarray, scene: Surfaces, expected: Placement) -> Fit | None:
    near = points[:, expected.holds(points, track.size + 2 * _STEP)]
    if not _shows(near, track.size, scene, _GLIMPSE):
        return None
    yaw = expected.yaw
    if not track.thing.round and _shows(near, track.size, scene, _CLEAR_VIEW):
        yaw = fit_yaw(near, track.size, yaw)
    fit = fit_box(near, track.size, yaw, scene.image, expected.center)
    # What is too wide for the fingers mostly slides, while they hide and tint its top.
    is_wide = track.size[:2].min() > panda.MAX_OPENING
    if is_wide and abs(fit.placement.center[2] - expected.center[2]) < _LIFTED:
        fit.placement.center[2] = expected.center[2]
    return fit


def _search(track: _Track, points: np.ndarray, scene: Surfaces) -> Fit | None:
    """Fit to the largest heap of the object's colour."""
    if not _shows(points, track.size, scene, _GOOD_LOOK):
        return None
    few, reach = thinned(points, 150), np.linalg.norm(track.size)
    neighbours = np.linalg.norm(few[:, None] - few[..., None], axis=0) < reach / 2
    middle = few[:, neighbours[neighbours.sum(0).argmax()]].mean(1, keepdims=True)
    near = points[:, np.linalg.norm(points - middle, axis=0) < reach]
    if not _shows(near, track.size, scene, _GOOD_LOOK):
        return None
    return _fit_afresh(track, near, scene.image)


def _fit_afresh(track: _Track, points: np.ndarray, image: DepthImage) -> Fit:
    yaw = 0.0 if track.thing.round else fit_yaw(points, track.size, track.thing.heading)
    # Where its top is covered, it most likely stands on the table.
    guess = np.array([*points[:2].mean(1), image.table_height + track.size[2] / 2])
    return fit_box(points, track.size, yaw, image, guess)


def _shows(points: np.ndarray, size: np.ndarray, scene: Surfaces, share: float) -> bool:
    enough = share * size.prod() / size.max()
    return points.shape[1] >= _LEAST_POINTS and scene.area(points) >= enough


def _is_gone(track: _Track, scene: Surfaces, expected: Placement) -> bool:
    inner = expected.axes @ (_INNER_POINTS * track.size[:, None]) + expected.center[:, None]
    return empty_share(scene.image, inner) > _GONE
