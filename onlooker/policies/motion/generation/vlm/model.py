"""The trained parts around the frozen model: their loss, and sampling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad

from onlooker.core.errors import OnlookerError
from onlooker.policies.motion.generation.fitting import fast_products
from onlooker.policies.motion.generation.vlm.adapters import Adapters
from onlooker.policies.motion.generation.vlm.backbone import Backbone, empty_decoder
from onlooker.policies.motion.generation.vlm.vocabulary import Vocabulary

_LENGTH_MULTIPLE = 4
"""A CPU compiles and keeps kernels for each new shape."""


class Seen(NamedTuple):
    """An example whose picture has been through `Backbone.see`."""

    picture: Tensor | None
    sentence: str
    tokens: np.ndarray
    known: int = 0


class Vlm(nn.Module):
    """Its state is what is trained. The pretrained weights load on first use."""

    def __init__(self, model: str, sizes: Sequence[int]) -> None:
        super().__init__()
        self.model, self.sizes = model, tuple(sizes)
        decoder = empty_decoder(model)
        self.vocabulary = Vocabulary(self.sizes, decoder.config.hidden_size)
        self.adapters = Adapters(decoder)
        self._backbone: Backbone | None = None

    @property
    def backbone(self) -> Backbone:
        device = self.vocabulary.start.device
        if self._backbone is None or self._backbone.device != device:
            self._backbone = Backbone(self.model, device)
        return self._backbone

    def check(self, tokens: np.ndarray, sentence: str) -> None:
        if (
            tokens.shape[1:] != (len(self.sizes),)
            or not ((tokens >= 0) & (tokens < self.sizes)).all()
        ):
            raise OnlookerError(
                f"The motion tokens of {sentence!r}, of shape {tokens.shape}, do not fit columns "
                f"of {self.sizes} values. Make them with the tokeniser that this generator uses."
            )

    def states(self, batch: Sequence[Seen]) -> list[Tensor]:
        """For each motion of T steps, T + 1 hidden states: before each step and before the end."""
        rows = [self._inputs(seen) for seen in batch]
        length = -(-max(map(len, rows)) // _LENGTH_MULTIPLE) * _LENGTH_MULTIPLE
        # Nothing attends to what comes after it, so padding at the end needs no mask.
        inputs = torch.stack([pad(row, (0, 0, 0, length - len(row))) for row in rows])
        positions = [self.backbone.positions(seen.picture is not None, length) for seen in batch]
        # On rows this short, a CPU's fused attention is far slower to differentiate.
        with self.adapters.beside(self.backbone.decoder), sdpa_kernel(SDPBackend.MATH):
            states, _ = self.backbone.run(inputs, torch.stack(positions, dim=-2), use_cache=False)
        return [
            state[len(row) - len(seen.tokens) - 1 : len(row)]
            for state, row, seen in zip(states.float(), rows, batch, strict=True)
        ]

    def loss(self, batch: Sequence[Seen]) -> Tensor:
        pairs = list(zip(self.states(batch), batch, strict=True))
        with fast_products(self.backbone.device.type):
            return self.vocabulary.loss(
                torch.cat([states[seen.known : -1] for states, seen in pairs]),
                torch.cat([self._tensor(seen.tokens[seen.known :]) for seen in batch]),
                torch.stack([states[-1] for states, _ in pairs]),
            )

    @torch.no_grad()
    def sample(
        self,
        image: np.ndarray | None,
        sentence: str,
        known: np.ndarray,
        count: int,
        generator: torch.Generator,
        max_steps: int = 100,
    ) -> list[np.ndarray]:
        """`count` ways to go on from the `known` steps, each of 1 to `max_steps` further steps."""
        self.check(known, sentence)
        if min(count, max_steps) < 1:
            raise OnlookerError(
                f"{count} motions of up to {max_steps} steps were asked for. Ask for 1 or more."
            )
        backbone = self.backbone
        picture = None if image is None else backbone.see(image)
        inputs = self._inputs(Seen(picture, sentence, known))[None]
        length = inputs.shape[1]
        positions = backbone.positions(image is not None, length + max_steps).unsqueeze(-2)
        steps, lengths = [], torch.full((count,), max_steps, device=backbone.device)
        with self.adapters.merged(backbone.decoder), torch.inference_mode():
            states, cache = backbone.run(inputs, positions[..., :length], use_cache=True)
            states = states.expand(count, -1, -1)
            next(iter(cache.values())).batch_repeat_interleave(count)
            for at in range(max_steps):
                step, ended = self.vocabulary.draw(states[:, -1].float(), generator, at > 0)
                steps.append(step)
                lengths = torch.where(ended, lengths.clamp(max=at), lengths)
                if lengths.max() <= at + 1:
                    break
                inputs = self._as_words(self.vocabulary.embed(step[:, None]))
                position = positions[..., length + at, None]
                states, cache = backbone.run(inputs, position, use_cache=True, **cache)
        motions = torch.stack(steps, dim=1).cpu().numpy()
        return [motion[:end] for motion, end in zip(motions, lengths.tolist(), strict=True)]

    def _inputs(self, seen: Seen) -> Tensor:
        motion = self._as_words(self.vocabulary.opened(self._tensor(seen.tokens)))
        return torch.cat([self.backbone.prompt(seen.picture, seen.sentence), motion])

    def _as_words(self, embeddings: Tensor) -> Tensor:
        return (self.backbone.embedding_spread * embeddings).to(self.backbone.dtype)

    def _tensor(self, tokens: np.ndarray) -> Tensor:
        return torch.from_numpy(tokens.astype(np.int64)).to(self.backbone.device)
