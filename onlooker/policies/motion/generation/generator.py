"""The generator's trained parts, and their file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import nn

from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MALFORMED
from onlooker.envs.rooms.camera import BODY_CAMERA
from onlooker.policies.checkpoint import load_checkpoint, save_checkpoint
from onlooker.policies.motion.generation.decoder.model import Decoder
from onlooker.policies.motion.generation.eyes.features import GIST
from onlooker.policies.motion.generation.eyes.seeing import Eyes
from onlooker.policies.motion.generation.tokens.tokeniser import SIZES, Tokeniser
from onlooker.policies.motion.generation.words.lexicon import MEANING
from onlooker.policies.motion.generation.words.model import Words

if TYPE_CHECKING:
    from onlooker.policies.motion.generation.vlm.model import Vlm

KIND = "generator"
_GIST_WEIGHT = 0.5


class Generator(nn.Module):
    """With a `Vlm` for its decoder, the eyes and the words only refuse and choose."""

    def __init__(
        self,
        tokeniser: Tokeniser,
        eyes: Eyes,
        words: Words,
        decoder: Decoder | Vlm,
        notes: dict[str, Any],
    ) -> None:
        super().__init__()
        self.tokeniser, self.eyes, self.words, self.decoder = tokeniser, eyes, words, decoder
        self.notes = notes
        """`model` names the vision-language model, if any. The rest says how it was made."""

    def warm_up(self, device: str = "cpu") -> None:
        """Load the pretrained models now, and not in the middle of the first errand.

        Only a vision-language model is large enough to gain from another device.
        """
        if not isinstance(self.decoder, Decoder):
            _ = self.decoder.to(device).backbone
        self.words.read("stand still")
        self.eyes.see(np.zeros((BODY_CAMERA.height, BODY_CAMERA.width, 3), np.uint8), BODY_CAMERA)

    def save(self, path: Path) -> None:
        parts = {
            name: {
                k: v.half() if v.is_floating_point() else v for k, v in part.state_dict().items()
            }
            for name, part in self.named_children()
        }
        save_checkpoint(path, parts, self.notes | {"kind": KIND, "layout": []})

    @staticmethod
    def load(path: Path) -> Generator:
        parts, notes = load_checkpoint(path, remedy="Restore it from a copy, or train it again.")
        if notes.get("kind") != KIND:
            raise OnlookerError(f"{path} is no generator. Give the run folder of `train g1-...`.")
        decoder: Decoder | Vlm
        if model := notes.get("model"):
            from onlooker.policies.motion.generation.vlm.model import Vlm

            decoder = Vlm(str(model), SIZES)
        else:
            decoder = Decoder(MEANING + GIST)
        generator = Generator(Tokeniser(), Eyes(), Words(), decoder, notes)
        try:
            for name, part in generator.named_children():
                part.load_state_dict(parts[name])
        except (*MALFORMED, RuntimeError) as error:
            raise OnlookerError(f"{path} is damaged ({error}). Train it again.") from error
        return generator.eval()


def context_of(meaning: np.ndarray, gist: np.ndarray | None) -> np.ndarray:
    """What the decoder knows of a plain move. Only recordings with pictures teach it the gist."""
    seen = np.zeros(GIST) if gist is None else _GIST_WEIGHT * gist / np.linalg.norm(gist)
    return np.asarray(4 * np.r_[meaning, seen], np.float32)
