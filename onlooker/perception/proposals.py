"""Finds what a video is about when no object is named: what is moved, and where it is put.

A thing is named by a vision-language model, which is often wrong, so a name counts only if the
detector finds that very thing by it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import Node
from onlooker.perception.appearance import Appearance
from onlooker.perception.boxes import (
    Box,
    Detection,
    Detector,
    RegionDetector,
    are_apart,
    box_area,
    box_center,
    box_size,
    crop,
    distinct,
    overlap,
    share_inside,
    without_repeats,
)
from onlooker.perception.clip import TRACKING_SIDE, View, resized, spooled_clip
from onlooker.perception.colour_words import COLOURS, is_colourful, main_colours, recolourings
from onlooker.perception.hands import HAND, changed_pixels, is_detected_hand
from onlooker.perception.names import role_of, tidy_name
from onlooker.perception.smolvlm import Namer
from onlooker.perception.survey import Survey
from onlooker.perception.tracking import PLAUSIBLE_SCORE
from onlooker.perception.video import Frame, Image

_THING = Node("thing", "thing")
_MIN_OBJECTNESS = 0.03
_ANCHOR_OBJECTNESS = 0.05
_SURE_OBJECTNESS = 0.2
_MAX_AREA = 0.25
_MAX_MOVERS = 12
_MIN_FILLED = 0.15
_PIECE_SHARE = 0.3
_WELL_FILLED = 0.45
_BORDER = 0.02
_GONE_LIKENESS = 0.65
_GONE_EDGES = 0.4
_FEWER_EDGES = 0.8
_SAME_LIKENESS = 0.75
_AREA_RATIO = 2.0
_ARRIVED_LIKENESS = 0.5
_CLEAR_COVER = 0.3
_SAME_THING_OVERLAP = 0.5
_RANK_DISCOUNT = 0.8
_SHARED_NAME_DISCOUNT = 0.5
_NAMESAKE_SHARE = 0.35
_CONTEXT = 1.3


@dataclass(frozen=True, eq=False)
class Proposal:
    names: list[str]
    """A name is there once for each thing that has it."""
    unnamed: list[tuple[float, Box]]
    """The times and boxes of things for which the detector confirmed no name."""


def propose(
    frames: Iterable[Frame], detector: Detector, namer: Namer, known: Sequence[str] = ()
) -> Proposal:
    """`known` are names from other videos, which are used again where they fit."""
    if not isinstance(detector, RegionDetector):
        raise OnlookerError('This detector needs names. Give them: --objects "red cup,plate".')
    with spooled_clip(frames) as clip:
        survey = Survey(clip, [_THING], [], _SureThings(detector))
        if clip.shake.travels:
            raise OnlookerError(
                "The camera moves, so what is moved cannot be told from the rest. Name it with "
                '--objects "red cup,plate", or point at it with --pick.'
            )
        names: Counter[str] = Counter()
        unnamed = []
        for index, steady in _things_of_the_task(survey, detector):
            image, box = clip.image(index), clip.shake.filmed_box(index, steady)
            name = _confirmed([*names, *known], box, image, detector)
            name = name or _confirmed(_guesses(box, image, namer), box, image, detector)
            if name:
                names[name] += 1
            else:
                unnamed.append((float(clip.times[index]), box))
    return Proposal(list(names.elements()), unnamed)


class _SureThings:
    """Tells the survey which things are plainly no hands, though it has no names for them."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector

    def __call__(self, image: Image, names: Sequence[str]) -> Mapping[str, Sequence[Detection]]:
        found = self._detector(image, [name for name in names if name != _THING.label])
        sure = [
            Detection(one.box, 1.0)
            for one in _things(image, self._detector, _MIN_OBJECTNESS)
            if _is_sure(one.box, one.score, image)
            if not is_detected_hand(one, View(resized(image, TRACKING_SIDE)), found.get(HAND, ()))
        ]
        return {**found, _THING.label: sure}


def _is_sure(box: Box, objectness: float, image: Image) -> bool:
    return objectness >= _SURE_OBJECTNESS / (3 if is_colourful(image, box) else 1)


def _things(image: Image, detector: Detector, least: float) -> list[Detection]:
    assert isinstance(detector, RegionDetector)
    regions = detector.regions(image)
    found = [
        Detection(box, float(score))
        for box, score in zip(regions.boxes, regions.objectness, strict=True)
        if score >= least and 0 < box_area(box) <= _MAX_AREA
        # A faint, grey thing at the border is most often a piece of an arm.
        if np.abs(box - 0.5).max() < 0.5 - _BORDER or _is_sure(box, score, image)
    ]
    return without_repeats(found, _SAME_THING_OVERLAP)


def _things_of_the_task(survey: Survey, detector: Detector) -> list[tuple[int, Box]]:
    """Each as a frame's index and a box: first those that are moved, then those they end on."""
    clip, last = survey.clip, len(survey.clip) - 1

    def things(index: int) -> list[Detection]:
        found = _things(clip.image(index), detector, _MIN_OBJECTNESS)
        steady = [Detection(clip.shake.steady_box(index, one.box), one.score) for one in found]
        return [one for one in steady if not survey.is_hand(one, index)]

    at_end, at_start = things(last), things(0)
    movers = _changed(survey, 0, at_start, at_end)[:_MAX_MOVERS]
    arrivals = _changed(survey, last, at_end, at_start)
    chosen = [(0, one.box) for one in movers]
    if movers:
        looks = [Appearance.of(clip.view(0).colours, one.box) for one in movers]
        arrivals = [
            one
            for one in arrivals
            if max(look.likeness(clip.view(last).colours, one.box) for look in looks)
            >= _ARRIVED_LIKENESS
        ]
    else:  # It may have been brought in from outside the picture.
        arrivals = [one for one in arrivals if one.score >= _SURE_OBJECTNESS][:_MAX_MOVERS]
        chosen = [(last, one.box) for one in arrivals]
    staying = [
        one
        for one in at_start
        if one.score >= _ANCHOR_OBJECTNESS and all(one.box is not mover.box for mover in movers)
    ]
    anchors = [
        max(under, key=lambda one: one.score / box_area(one.box) ** 0.25)
        for arrival in arrivals
        if (under := [one for one in staying if _supports(one.box, arrival.box)])
    ]
    return chosen + [
        (0, one.box)
        for one in distinct(anchors)
        if all(are_apart(one.box, mover.box) for mover in movers)
    ]


def _changed(
    survey: Survey, index: int, things: Sequence[Detection], at_other_end: Sequence[Detection]
) -> list[Detection]:
    """Of the things at one end of the clip, those whose places are seen empty at the other."""
    view = survey.clip.view
    # A hand may hide a place at the very end, so the nearest frame that shows it is used.
    others = sorted(survey.frames, key=lambda other: -abs(other - index))[:-1]
    changes = {other: changed_pixels(view(index).image, view(other).image) for other in others}
    left: dict[Detection, Detection] = {}
    for thing in sorted(things, key=lambda thing: box_area(thing.box)):
        box = thing.box
        clear = (at for at in others if crop(survey.hidden(at), box).mean() < _CLEAR_COVER)
        if (other := next(clear, None)) is None:
            continue
        look, after = (Appearance.of(view(at).colours, box) for at in (index, other))
        # A box that fits its thing is full of change, and the place stood out more with it.
        filled = float(crop(changes[other], box).mean())
        lost_colours = (
            look.likeness(view(other).colours, box) < _GONE_LIKENESS
            and look.belonging @ look.histogram > after.belonging @ after.histogram
        )
        edges, edges_after = (_edges(crop(view(at).gray, box)) for at in (index, other))
        is_gone = edges_after < edges * (_FEWER_EDGES if lost_colours else _GONE_EDGES)
        is_elsewhere = lost_colours and any(
            are_apart(box, one.box)
            and 1 / _AREA_RATIO < box_area(one.box) / box_area(box) < _AREA_RATIO
            and look.likeness(view(others[0]).colours, one.box) >= _SAME_LIKENESS
            for one in at_other_end
        )
        is_plain = filled >= _WELL_FILLED and thing.score >= _SURE_OBJECTNESS
        # What it hid may be as detailed as it is, but its parts still show that it has gone.
        has_lost_a_part = is_plain and any(share_inside(part.box, box) > 0.8 for part in left)
        if filled >= _MIN_FILLED and (is_gone or is_elsewhere or has_lost_a_part):
            left[Detection(box, thing.score * (filled * box_area(box) ** 0.5) ** 0.5)] = thing
    kept = distinct(list(left))
    # A weak box that takes in a piece of a mover seems to be moved with it.
    return [
        left[one]
        for one in kept
        if not any(
            other.score > 2 * one.score and share_inside(one.box, other.box) > _PIECE_SHARE
            for other in kept
        )
    ]


def _edges(gray: np.ndarray) -> float:
    return float(np.abs(cv2.Laplacian(gray, cv2.CV_32F, ksize=3)).mean())


def _supports(base: Box, thing: Box) -> bool:
    """Whether a thing is in a box or stands on it."""
    foot = np.array([box_center(thing)[0], thing[3]])
    stands = bool((base[:2] < foot).all() and (foot < base[2:]).all())
    return box_area(base) > box_area(thing) / 2 and (stands or share_inside(thing, base) > 0.5)


def _guesses(box: Box, image: Image, namer: Namer) -> list[str]:
    extent = np.array(image.shape[1::-1])
    half = _CONTEXT * (box_size(box) * extent).max() / 2 / extent
    square = crop(image, np.concatenate([box_center(box) - half, box_center(box) + half]))
    colours = main_colours(crop(image, box))
    guesses = []
    for name in map(tidy_name, namer(square)):
        if name and name not in COLOURS:
            guesses += [name] + [f"{colour} {name}" for colour in colours if not recolourings(name)]
    return guesses


def _confirmed(names: Sequence[str], box: Box, image: Image, detector: Detector) -> str | None:
    """The name by which the detector finds this thing best, with a lead for the earlier ones."""
    names = [name for name in dict.fromkeys(names) if role_of(name) == "object"]
    found = detector(image, names) if names else {}
    merits = {}
    for rank, name in enumerate(names):
        boxes = found.get(name, ())
        own = max((d.score for d in boxes if overlap(d.box, box) >= _SAME_THING_OVERLAP), default=0)
        rival = max((d.score for d in boxes if are_apart(d.box, box)), default=0)
        if own >= max(PLAUSIBLE_SCORE, _NAMESAKE_SHARE * rival):
            shared = _SHARED_NAME_DISCOUNT if rival >= _NAMESAKE_SHARE * own else 1
            merits[name] = own * shared * _RANK_DISCOUNT ** (rank / 2)
    return max(merits, key=merits.__getitem__, default=None)
