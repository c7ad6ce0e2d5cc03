"""Open-vocabulary detection with OWL-ViT.

Its scores mean little alone: a real block may get 0.05 and a banana that is not there 0.07. So a
name is weighed against rivals for the same box: everyday things, and itself in other colours.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.extras import missing_extra
from onlooker.perception.boxes import Detection, Regions, box_area, crop, overlap, without_repeats
from onlooker.perception.colour_words import HUES, SOME_COLOUR, could_have_colour, recolourings
from onlooker.perception.devices import torch_device
from onlooker.perception.names import role_of
from onlooker.perception.video import Image

if TYPE_CHECKING:
    import torch

DEFAULT_MODEL = "google/owlvit-base-patch32"

# The model was trained at 768 pixels. This takes half the time.
_INPUT_SIDE = 576
_CLIP_MEAN = np.array([0.48145466, 0.4578275, 0.40821073], np.float32)
_CLIP_STD = np.array([0.26862954, 0.26130258, 0.27577711], np.float32)

_MAX_CANDIDATES = 8
_SAME_BOX_OVERLAP = 0.6
_MAX_BOX_AREA = 0.8
_MIN_SCORE = 0.001
_UNSAID_COLOUR = 0.8
_MIN_COLOURED_SCORE = 0.005
_PLAIN_COLOUR_SHARE = 0.2

_HANDS = ("hand", "robot hand", "gripper", "robot arm")
_EVERYDAY_THINGS = (
    *("can", "bottle", "cup", "bowl", "plate", "box", "basket", "bag", "block", "toy", "pen"),
    *("tool", "cable", "paper", "cloth", "book", "phone", "camera", "fruit", "cutting board"),
    *("table", "chair", "curtain", "robot arm", "gripper"),
)
_SETTING = ("table", "chair", "curtain", "cable", "robot arm", "gripper")
_ANYTHING = (
    "object",
    "container",
    *(f"{hue} block" for hue in HUES),
    *(name for name in _EVERYDAY_THINGS if name not in _SETTING),
)


class _Patches(NamedTuple):
    """What the model's class head computes before it meets a phrase."""

    boxes: np.ndarray
    embedded: torch.Tensor
    shift: torch.Tensor
    scale: torch.Tensor


class OwlVit:
    """A `Detector`. It loads the model on first use and encodes each phrase once."""

    def __init__(self, model: str = DEFAULT_MODEL, device: str = "auto") -> None:
        self._model_name = model
        self._device_name = device
        self._phrases: dict[str, torch.Tensor] = {}
        self._last: tuple[Image, _Patches] | None = None

    def __call__(self, image: Image, names: Sequence[str]) -> dict[str, list[Detection]]:
        import torch

        with torch.inference_mode():
            patches = self._patches(image)
            return {name: self._find(name, image, patches) for name in names}

    def regions(self, image: Image) -> Regions:
        import torch
        from torch.nn.functional import normalize

        with torch.inference_mode():
            patches = self._patches(image)
            # All boxes share a large part, which says nothing about what is in them.
            centred = normalize(patches.embedded - patches.embedded.mean(dim=0), dim=1)
            objectness = self._best_scores(patches, _ANYTHING)
        return Regions(patches.boxes, centred.cpu().numpy(), objectness.astype(float))

    def _find(self, name: str, image: Image, patches: _Patches) -> list[Detection]:
        found = _candidates(name, image, patches.boxes, self._weighed_scores(patches, name))
        if role_of(name) == "hand" or recolourings(name):
            return found
        # A small thing is known far better with its colour: "block" gets 0.01, "blue block" 0.1.
        for coloured in (f"{hue} {name}" for hue in HUES):
            scores = _UNSAID_COLOUR * self._weighed_scores(patches, coloured)
            scores[scores < _MIN_COLOURED_SCORE] = 0
            found += _candidates(coloured, image, patches.boxes, scores, _PLAIN_COLOUR_SHARE)
        return without_repeats(found, _SAME_BOX_OVERLAP)[:_MAX_CANDIDATES]

    def _patches(self, image: Image) -> _Patches:
        """Several questions about one image cost one pass of the model."""
        from torch.nn.functional import normalize

        if self._last is None or not np.array_equal(self._last[0], image):
            features, boxes = self._encode_image(image)
            head, features = self._loaded[0].class_head, features[0]
            embedded = normalize(head.dense0(features), dim=1)
            scale = head.elu(head.logit_scale(features)) + 1
            self._last = (
                image.copy(),
                _Patches(boxes, embedded, head.logit_shift(features), scale),
            )
        return self._last[1]

    @cached_property
    def _device(self) -> torch.device:
        return torch_device(self._device_name)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        device = self._device
        try:
            from transformers import AutoConfig, AutoTokenizer, OwlViTForObjectDetection
        except ImportError as error:
            raise missing_extra("Detection", "vision", error) from error
        try:
            config = AutoConfig.from_pretrained(self._model_name, trust_remote_code=False)
            if config.model_type != "owlvit":
                raise ValueError(f"it is a {config.model_type} model")
            tokenizer = AutoTokenizer.from_pretrained(self._model_name, trust_remote_code=False)
            model: Any = OwlViTForObjectDetection.from_pretrained(
                self._model_name, config=config, use_safetensors=True
            )
        except (OSError, ValueError) as error:
            raise OnlookerError(
                f"The detector {self._model_name!r} cannot be loaded ({error}). Give an OWL-ViT "
                f"model such as {DEFAULT_MODEL}, or a folder that holds one. The first use of a "
                "name needs the network."
            ) from error
        # It stays in float32: in bfloat16 the best box is often one that leaves out a part.
        return model.to(device).eval(), tokenizer

    def _encode_image(self, image: Image) -> tuple[torch.Tensor, np.ndarray]:
        """Each patch's features, and the box that it proposes."""
        import torch

        model, _ = self._loaded
        method = cv2.INTER_AREA if min(image.shape[:2]) > _INPUT_SIDE else cv2.INTER_CUBIC
        square = cv2.resize(image, (_INPUT_SIDE, _INPUT_SIDE), interpolation=method)
        pixels = torch.from_numpy((square.astype(np.float32) / 255 - _CLIP_MEAN) / _CLIP_STD)
        batch = pixels.permute(2, 0, 1)[None].to(self._device)
        grid = model.image_embedder(batch, interpolate_pos_encoding=True)[0]
        features = grid.flatten(1, 2)
        boxes = model.box_predictor(features, grid, interpolate_pos_encoding=True)[0]
        center, size = np.split(boxes.cpu().numpy().astype(float), 2, axis=1)
        return features, np.hstack([center - size / 2, center + size / 2]).clip(0, 1)

    def _weighed_scores(self, patches: _Patches, name: str) -> np.ndarray:
        """The name's score for each box, cut down where a rival suits the box better."""
        # The model tells a hand from a gripper poorly, and the difference does not matter here.
        own = self._best_scores(patches, [name, *_HANDS] if role_of(name) == "hand" else [name])
        rival = self._best_scores(patches, [*_EVERYDAY_THINGS, "hand", *recolourings(name)])
        return np.asarray(own * np.minimum(own / np.maximum(rival, 1e-9), 1) ** 2)

    def _best_scores(self, patches: _Patches, phrases: Sequence[str]) -> np.ndarray:
        """For each box, the score of the phrase that suits it best."""
        import torch
        from torch.nn.functional import normalize

        model, tokenizer = self._loaded
        if new := [phrase for phrase in phrases if phrase not in self._phrases]:
            tokens = tokenizer(
                [f"a photo of a {phrase}" for phrase in new],
                padding=True,
                truncation=True,
                max_length=model.config.text_config.max_position_embeddings,
                return_tensors="pt",
            ).to(self._device)
            text = model.owlvit.text_model(tokens["input_ids"], tokens["attention_mask"])
            encoded = normalize(model.owlvit.text_projection(text.pooler_output), dim=1)
            self._phrases.update(zip(new, encoded, strict=True))
        queries = torch.stack([self._phrases[phrase] for phrase in phrases])
        logits = (patches.embedded @ queries.T + patches.shift) * patches.scale
        return np.asarray(logits.amax(dim=1).sigmoid().cpu())


def _candidates(
    name: str,
    image: Image,
    boxes: np.ndarray,
    scores: np.ndarray,
    colour_share: float = SOME_COLOUR,
) -> list[Detection]:
    kept: list[Detection] = []
    for index in np.argsort(-scores):
        if scores[index] < _MIN_SCORE or len(kept) == _MAX_CANDIDATES:
            break
        box = boxes[index]
        if (
            0 < box_area(box) < _MAX_BOX_AREA
            and all(overlap(box, other.box) < _SAME_BOX_OVERLAP for other in kept)
            and could_have_colour(name, crop(image, box), colour_share)
        ):
            kept.append(Detection(box, float(scores[index])))
    return kept
