"""What the detector makes of a clip's frames: each asked about once, and as few as will do."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from onlooker.core.scene_graph import Node
from onlooker.perception.appearance import Appearance
from onlooker.perception.boxes import Detection, Detector, box_area, distinct
from onlooker.perception.clip import Clip
from onlooker.perception.evidence import Track
from onlooker.perception.examples import Example
from onlooker.perception.hands import HAND, Glimpse, Hands, Mask, is_detected_hand, is_masked
from onlooker.perception.tracking import PLAUSIBLE_SCORE, Scene, key_frames

_SURVEYED_FRAMES = (4, 8)
_CERTAIN_SCORE = 0.25
_PLAUSIBLE_FRAMES = 3
_HAND_SCORE = 0.05
_MAX_HAND_AREA = 0.45
_LIKELY_SHARE_OF_BEST = 0.3
_ALIKE = 0.6
# Looks between key frames are rationed, so that a hard video does not take many times as long.
_SPARE_LOOKS = 1
_SPARE_LOOKS_PER_SECOND = 0.12
_CACHED_MASKS = 64


class Survey:
    """Steadies the clip, looks at a few frames spread over it, and learns its hands from them.

    A node with an example is looked for by that, and any other by its label.
    """

    def __init__(
        self,
        clip: Clip,
        nodes: Sequence[Node],
        examples: Sequence[Example],
        detector: Detector,
        on_progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        self.clip = clip
        self._detector = detector
        self._examples = {example.track_id: example for example in examples}
        self._names = list(
            dict.fromkeys(node.label for node in nodes if node.track_id not in self._examples)
        )
        self._found: dict[int, dict[str, Sequence[Detection]]] = {}
        self._spare = _SPARE_LOOKS + _SPARE_LOOKS_PER_SECOND * (clip.times[-1] - clip.times[0])

        hands = [hand.box for hand in self._look(0)[HAND] if hand.score >= _HAND_SCORE]
        # A box round both arms would leave no background.
        clip.steady([box for box in hands if box_area(box) < _MAX_HAND_AREA])
        self._keys = key_frames(clip.times)
        surveyed = int(np.clip((len(self._keys) + 1) // 2, *_SURVEYED_FRAMES))
        spread = np.linspace(0, len(self._keys) - 1, surveyed).round().astype(int)
        self.frames = sorted({self._keys[at] for at in spread})
        for done, index in enumerate(self.frames):
            on_progress(done / len(self.frames))
            self._look(index)
        objects = [node for node in nodes if node.role == "object"]
        self.hands = Hands.none() if clip.shake.travels else self._learn_hands(objects)
        self.hidden = lru_cache(_CACHED_MASKS)(partial(_hand_mask, clip, self.hands))

    def candidates(self, node: Node, index: int) -> Sequence[Detection]:
        """The boxes that may be this node, without those that are hands."""
        found = self._look(index)[self._key(node)]
        return [one for one in found if node.role == "hand" or not self.is_hand(one, index)]

    def is_hand(self, found: Detection, index: int) -> bool:
        view, hands = self.clip.view(index), self._look(index)[HAND]
        if is_masked(found.box, view, self.hidden(index)):
            return True
        # A box round a hand takes in what it holds, so the colours must be a hand's too.
        return is_detected_hand(found, view, hands) and (
            not self.hands.colours.any()
            or is_masked(found.box, view, self.hands.colours[view.colours])
        )

    def frames_showing(self, node: Node) -> list[int]:
        """The frames to start its track from, or none if it is not in the clip.

        A weak score must recur to count. Before giving up, every key frame is tried.
        """
        for frames in (self.frames, self._keys):
            scores = [max((d.score for d in self.candidates(node, i)), default=0) for i in frames]
            plausible = sum(score >= PLAUSIBLE_SCORE for score in scores)
            if max(scores) >= _CERTAIN_SCORE or plausible >= min(_PLAUSIBLE_FRAMES, len(scores)):
                return [index for index, score in zip(frames, scores, strict=True) if score > 0]
        return []

    def scene(self, node: Node, others: Sequence[Track]) -> Scene:
        hidden = (
            self.hidden if node.role == "object" else partial(_hand_mask, self.clip, Hands.none())
        )
        return Scene(
            self.clip,
            partial(self.candidates, node),
            hidden,
            self._found.__contains__,
            self._may_look,
            others,
        )

    def _may_look(self, index: int) -> bool:
        return index in self._found or len(self._found.keys() - self._keys) < self._spare

    def _key(self, node: Node) -> str:
        # Names are in lower case, so this cannot be one.
        return f"Example {node.track_id}" if node.track_id in self._examples else node.label

    def _look(self, index: int) -> Mapping[str, Sequence[Detection]]:
        if index not in self._found:
            image = self.clip.image(index)
            names = list(dict.fromkeys([*self._names, HAND]))
            named = self._detector(image, names)
            found = {name: named.get(name, ()) for name in names}
            for track_id, example in self._examples.items():
                found[f"Example {track_id}"] = example.candidates(image, self._detector)
            steady = partial(self.clip.shake.steady_box, index)
            self._found[index] = {
                key: [Detection(steady(one.box), one.score) for one in boxes]
                for key, boxes in found.items()
            }
        return self._found[index]

    def _learn_hands(self, objects: Sequence[Node]) -> Hands:
        view, histograms = self.clip.view, []
        boxes: dict[int, list[np.ndarray]] = {index: [] for index in self.frames}
        for key in {self._key(node) for node in objects}:
            found = [
                (index, one)
                for index in self.frames
                for one in distinct(self._found[index][key])
                if not is_detected_hand(one, view(index), self._found[index][HAND])
            ]
            if not found:
                continue
            start, best = max(found, key=lambda pair: pair[1].score)
            least = _LIKELY_SHARE_OF_BEST * best.score
            looks = [
                Appearance.of(view(index).colours, one.box)
                for index, one in found
                if index in (0, start) and one.score >= least
            ]
            histograms += [look.histogram for look in looks]
            for index, one in found:
                likeness = max(look.likeness(view(index).colours, one.box) for look in looks)
                if one.score >= least or likeness >= _ALIKE:
                    boxes[index].append(one.box)
        glimpses = [Glimpse(view(i), self._found[i][HAND], boxes[i]) for i in self.frames]
        return Hands.learn(glimpses, histograms)


def _hand_mask(clip: Clip, hands: Hands, index: int) -> Mask:
    return hands.mask(clip.view(index))
