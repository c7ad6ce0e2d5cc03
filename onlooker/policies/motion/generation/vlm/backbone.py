"""The frozen vision-language model, and all that differs from one such model to the next."""

from typing import Any

import numpy as np
import torch
from PIL.Image import fromarray
from torch import Tensor, nn

from onlooker.core.errors import OnlookerError
from onlooker.policies.motion.generation.fitting import has_fast_halves
from onlooker.policies.motion.generation.pretrained import pretrained

_WIDTH, _HEIGHT = 256, 192
_MAX_SENTENCE_TOKENS = 96


def empty_decoder(name: str) -> Any:
    """The language decoder's shapes, without its weights."""
    config = pretrained("AutoConfig", name)
    from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING, AutoModelForImageTextToText

    if type(config) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING or not hasattr(
        config, "image_token_id"
    ):
        raise _unsuitable(name, f"it is of the kind {config.model_type!r}")
    with torch.device("meta"):
        return AutoModelForImageTextToText.from_config(config).get_decoder()


class Backbone:
    """Its prompt is a short opening, the picture if there is one, and the sentence.

    A chat template would lengthen every pass, and the tuning does without it.
    """

    def __init__(self, name: str, device: torch.device) -> None:
        self.device = device
        self.dtype = torch.bfloat16 if has_fast_halves(device.type) else torch.float32
        model = pretrained(
            "AutoModelForImageTextToText", name, dtype=self.dtype, use_safetensors=True
        )
        self._model = model.base_model.requires_grad_(False).to(device)
        self.decoder: nn.Module = model.get_decoder()
        self._embedding = model.get_input_embeddings()
        # Not AutoProcessor: its part for videos needs torchvision.
        self._tokeniser = pretrained("AutoTokenizer", name)
        self._processor = pretrained("AutoImageProcessor", name)
        self._options = _one_small_tile(model.config)

        begin = self._tokeniser.bos_token_id
        self._opening = ([] if begin is None else [begin]) + self._ids("User:")
        self._before, self._after = (
            [getattr(model.config, key)] if hasattr(model.config, key) else []
            for key in ("vision_start_token_id", "vision_end_token_id")
        )
        self.embedding_spread = float(self._embed(self._ids("Walk to the red ball.")).std())
        try:
            self._picture_positions = self._place_picture()
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise _unsuitable(name, f"it does not turn a picture into tokens: {error}") from error

    @torch.no_grad()
    def see(self, image: np.ndarray) -> Tensor:
        """(tokens, width), with as many tokens for every picture."""
        features = self._model.get_image_features(**self._pixels(image)).pooler_output[0]
        return features.flatten(0, -2)

    def prompt(self, picture: Tensor | None, sentence: str) -> Tensor:
        words = self._ids(sentence)[:_MAX_SENTENCE_TOKENS]
        if picture is None:
            return self._embed(self._opening + words)
        before, after = self._opening + self._before, self._after + words
        return torch.cat([self._embed(before), picture, self._embed(after)])

    def positions(self, has_picture: bool, length: int) -> Tensor:
        """(length,), or (axes, length) in a model that gives a picture rows and columns."""
        known = self._picture_positions if has_picture else self._picture_positions[..., :1]
        following = known[..., -1:] + 1 + torch.arange(length, device=self.device)
        return torch.cat([known, following], dim=-1)[..., :length]

    def run(self, inputs: Tensor, positions: Tensor, **options: Any) -> tuple[Tensor, dict]:
        """The hidden states, and the key-value cache under the name that the decoder takes."""
        output = self.decoder(inputs_embeds=inputs, position_ids=positions, **options)
        key = "cache" if "cache" in output else "past_key_values"  # It was renamed in 5.x.
        return output.last_hidden_state, {key: output.get(key)}

    def _ids(self, text: str) -> list[int]:
        """Only ever text, even where it spells a special token."""
        return self._tokeniser.encode(text, add_special_tokens=False, split_special_tokens=True)

    def _embed(self, ids: list[int]) -> Tensor:
        return self._embedding(torch.tensor(ids, dtype=torch.long, device=self.device))

    def _pixels(self, image: np.ndarray) -> Any:
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise OnlookerError(
                f"A picture is {image.dtype} of shape {image.shape}. Give uint8 RGB, of shape "
                "(height, width, 3)."
            )
        small = fromarray(image).resize((_WIDTH, _HEIGHT))
        pixels = self._processor(images=[small], return_tensors="pt", **self._options)
        return pixels.to(device=self.device, dtype=self.dtype)

    def _place_picture(self) -> Tensor:
        """The prompt's positions as far as the picture's end."""
        grey = np.full((_HEIGHT, _WIDTH, 3), 100, np.uint8)
        image_id = self._model.config.image_token_id
        ids = self._opening + self._before + [image_id] * len(self.see(grey)) + self._after
        if not hasattr(self._model, "get_rope_index"):
            return torch.arange(len(ids), device=self.device)
        row = torch.tensor([ids], device=self.device)
        positions, _ = self._model.get_rope_index(
            row,
            mm_token_type_ids=(row == image_id).int(),
            image_grid_thw=self._pixels(grey)["image_grid_thw"],
        )
        return positions[:, 0]


def _one_small_tile(config: Any) -> dict[str, Any]:
    """SmolVLM's family would enlarge a picture and cut it into many tiles."""
    if config.model_type not in ("idefics3", "smolvlm"):
        return {}
    token_side = config.vision_config.patch_size * config.scale_factor
    side = min(_WIDTH // token_side * token_side, config.vision_config.image_size)
    size = {"longest_edge": side}
    return {"do_image_splitting": False, "do_resize": False, "max_image_size": size}


def _unsuitable(name: str, cause: str) -> OnlookerError:
    return OnlookerError(
        f"{name!r} is no vision-language model that can be tuned here ({cause}). Name one such as "
        "HuggingFaceTB/SmolVLM-256M-Instruct or Qwen/Qwen2.5-VL-3B-Instruct."
    )
