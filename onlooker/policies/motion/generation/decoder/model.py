"""Predicts one step of tokens after another."""

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.policies.motion.generation.decoder import situation
from onlooker.policies.motion.generation.tokens import path
from onlooker.policies.motion.generation.tokens.tokeniser import CODES, LATENT, SIZES, Quantiser

MAX_STEPS = 110
BODIES, STRIDES = 3, 4
"""How many of the last steps' bodies, and of their paths, it is shown."""
END = CODES
_WIDTH, _HIDDEN, _BLOCKS, _HEAD, _CONTEXT = 352, 528, 3, 256, 48
_MIDDLE = path.LEVELS // 2


def _block() -> nn.Module:
    layers = nn.Linear(_WIDTH, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, _WIDTH)
    return nn.Sequential(nn.LayerNorm(_WIDTH), *layers)


class Decoder(nn.Module):
    """It draws the body's first code or the end, and then the path's step.

    The finer codes are those nearest to what it then expects of the body.
    """

    def __init__(self, context: int) -> None:
        super().__init__()
        self.context = nn.Linear(context, _CONTEXT, bias=False)
        self.first = nn.Linear(situation.WIDTH + _CONTEXT + BODIES * LATENT + 3 * STRIDES, _WIDTH)
        self.blocks = nn.ModuleList(_block() for _ in range(_BLOCKS))
        self.code = nn.Linear(_WIDTH, CODES + 1)
        self.with_code, self.of_code = nn.Linear(_WIDTH, _HEAD), nn.Linear(LATENT, _HEAD)
        self.stride = nn.Linear(_HEAD, 3 * path.LEVELS)
        self.with_stride = nn.Linear(_WIDTH + LATENT + 3, _WIDTH)
        self.body, self.plain_body = nn.Linear(_WIDTH, LATENT), nn.Linear(_WIDTH, LATENT)
        self.eval()

    def trunk(self, seen: Tensor, context: Tensor, bodies: Tensor, strides: Tensor) -> Tensor:
        """`bodies` (N, BODIES, LATENT) and `strides` (N, STRIDES, 3) end with the newest."""
        changes = torch.cat([bodies[:, -1:], 2 * bodies.diff(dim=1)], 1)
        terms = [seen, context, changes.flatten(1), _scaled(strides).flatten(1)]
        hidden = self.first(torch.cat(terms, 1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return hidden  # type: ignore[no-any-return]

    def stride_logits(self, hidden: Tensor, code: Tensor) -> Tensor:
        joined = nn.functional.silu(self.with_code(hidden) + self.of_code(code))
        return self.stride(joined).unflatten(1, (3, -1))  # type: ignore[no-any-return]

    def rest_of_body(self, hidden: Tensor, code: Tensor, stride: Tensor) -> Tensor:
        joined = nn.functional.silu(self.with_stride(torch.cat([hidden, code, _scaled(stride)], 1)))
        return self.body(joined) + self.plain_body(hidden) - code  # type: ignore[no-any-return]

    @torch.no_grad()
    def sample(
        self,
        quantiser: Quantiser,
        given: situation.Situation,
        known: np.ndarray,
        count: int,
        generator: torch.Generator,
    ) -> list[np.ndarray]:
        """Continuations of the `known` steps: the likeliest, and then ever bolder ones."""
        done = torch.tensor(known, dtype=torch.long)
        bodies, strides = (part[-1].repeat(count, 1, 1) for part in histories(quantiser, done))
        poses = np.tile(path.knots_of(known)[-1], (count, 1))
        context = torch.zeros(count, _CONTEXT)
        if given.context is not None:
            context += self.context(torch.tensor(given.context).float())
        boldness, going = torch.linspace(0, 1, count)[:, None], torch.arange(count)
        tokens = torch.zeros(count, MAX_STEPS, len(SIZES)).long()
        lengths = torch.zeros(count).long()

        def drawn(logits: Tensor) -> Tensor:
            noise = -torch.empty_like(logits).exponential_(generator=generator).log()
            return (logits + (boldness[going] * noise.flatten(1)).view_as(logits)).argmax(-1)

        for step in range(MAX_STEPS - len(known)):
            seen = given.seen_from(poses, np.full(len(poses), len(known) + step))
            hidden = self.trunk(torch.from_numpy(seen), context[going], bodies, strides)
            first = drawn(self.code(hidden)[:, : END + (len(known) + step > 0)])
            code = quantiser.codes[0, first.clamp(max=END - 1)]
            stride = drawn(self.stride_logits(hidden, code))
            finer = quantiser(self.rest_of_body(hidden, code, stride), first_book=1)
            goes_on = first != END
            going, new = going[goes_on], torch.cat([stride, first[:, None], finer], 1)[goes_on]
            if not len(going):
                break
            tokens[going, step], lengths[going] = new, step + 1
            poses = path.stepped(poses[goes_on.numpy()], new[:, :3].numpy())
            bodies = torch.cat([bodies[goes_on, 1:], quantiser.latents(new[:, None, 3:])], 1)
            strides = torch.cat([strides[goes_on, 1:], new[:, None, :3]], 1)
        return [own[:length].numpy() for own, length in zip(tokens, lengths, strict=True)]


def histories(quantiser: Quantiser, tokens: Tensor) -> tuple[Tensor, Tensor]:
    """The bodies and strides before each step, and after the last."""
    bodies = nn.functional.pad(quantiser.latents(tokens[:, 3:]), (0, 0, BODIES, 0))
    strides = nn.functional.pad(tokens[:, :3], (0, 0, STRIDES, 0), value=_MIDDLE)
    return bodies.unfold(0, BODIES, 1).mT, strides.unfold(0, STRIDES, 1).mT


def _scaled(strides: Tensor) -> Tensor:
    return (strides - _MIDDLE) / 12
