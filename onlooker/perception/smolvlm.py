"""Guesses at what a thing is called, from a small vision-language model."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from PIL.Image import fromarray

from onlooker.core.errors import OnlookerError
from onlooker.core.extras import missing_extra
from onlooker.perception.devices import torch_device
from onlooker.perception.video import Image

DEFAULT_NAMER = "HuggingFaceTB/SmolVLM-256M-Instruct"

Namer = Callable[[Image], list[str]]
"""Gives names for the thing that fills an image, likeliest first."""

_QUESTION = "What object is this? Answer briefly."
# Left to begin its own answer, the model often reads out a label or counts.
_ANSWER_BEGINS = " This object is a"
_GUESSES = 8
_MAX_TOKENS = 4
_MAX_WORDS = 3
_NAME_ENDS = re.compile(r"[^a-z -]| (?:of|with|on|in|that|which|and|for|made|used|or|is)\b")


class SmolVlm:
    """A `Namer`. It loads the model on first use."""

    def __init__(self, model: str = DEFAULT_NAMER, device: str = "auto") -> None:
        self._model_name = model
        self._device_name = device

    def __call__(self, image: Image) -> list[str]:
        import torch

        model, processor = self._loaded
        asked = [{"type": "image"}, {"type": "text", "text": _QUESTION}]
        text = processor.apply_chat_template(
            [{"role": "user", "content": asked}], add_generation_prompt=True
        )
        inputs = processor(
            text=text + _ANSWER_BEGINS,
            images=[fromarray(image)],
            do_image_splitting=False,
            return_tensors="pt",
        ).to(model.device)
        with torch.inference_mode():
            # Each likely first word is carried on, from one pass over the image.
            output = model(**inputs, use_cache=True)
            key = "cache" if "cache" in output else "past_key_values"  # It was renamed in 5.x.
            cache = output[key]
            cache.batch_repeat_interleave(_GUESSES)
            tokens = output.logits[0, -1].topk(_GUESSES).indices[:, None]
            for _ in range(_MAX_TOKENS):
                logits = model(input_ids=tokens[:, -1:], **{key: cache}).logits
                tokens = torch.cat([tokens, logits[:, -1].argmax(dim=1, keepdim=True)], dim=1)
        answers = processor.batch_decode(tokens)
        names = (_NAME_ENDS.split(answer.lower())[0].split()[:_MAX_WORDS] for answer in answers)
        return list(dict.fromkeys(" ".join(words) for words in names if words))

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import torch

        device = torch_device(self._device_name)
        try:
            from transformers import AutoModelForImageTextToText, AutoProcessor
        except ImportError as error:
            raise missing_extra("Naming things", "vision", error) from error
        try:
            processor = AutoProcessor.from_pretrained(self._model_name, trust_remote_code=False)
            model: Any = AutoModelForImageTextToText.from_pretrained(
                self._model_name, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise OnlookerError(
                f"The model that names things, {self._model_name!r}, cannot be loaded ({error}). "
                'Its first use needs the network. Or name them yourself: --objects "red cup,plate".'
            ) from error
        return model.to(device).eval(), processor
