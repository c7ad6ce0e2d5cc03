"""A residual VQ-VAE over the body's joints along its path."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.policies.motion.generation.tokens import path
from onlooker.policies.motion.human.body import JOINTS, Human

LATENT, BOOKS, CODES = 48, 12, 256
SIZES = (path.LEVELS,) * 3 + (CODES,) * BOOKS
"""How many values each column of a step has: the path's three, and then the body's."""
POSE = path.FRAMES * len(JOINTS) * 3
UNIT = 0.1
"""The metres in one of the networks' units."""
_WIDTH, _BLOCKS = 192, 2
_MEMORY, _DEAD_BELOW = 0.98, 0.02


class Quantiser(nn.Module):
    """Each book rounds what those before it left. Codes are running means, restarted if unused."""

    codes: Tensor
    uses: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("codes", torch.zeros(BOOKS, CODES, LATENT))
        self.register_buffer("uses", torch.zeros(BOOKS, CODES))

    @torch.no_grad()
    def forward(self, latents: Tensor, first_book: int = 0) -> Tensor:
        """(N, books) of codes, for what is left of (N, LATENT) after the books before the first."""
        chosen = []
        for codes, uses in zip(self.codes[first_book:], self.uses[first_book:], strict=True):
            nearest = torch.addmm(codes.square().sum(1), latents, codes.T, alpha=-2).argmin(1)
            if self.training:
                _update(codes, uses, latents, nearest)
            chosen.append(nearest)
            latents = latents - codes[nearest]
        return torch.stack(chosen, 1)

    def latents(self, chosen: Tensor) -> Tensor:
        return self.codes[torch.arange(chosen.shape[-1]).to(chosen), chosen].sum(-2)


def _update(codes: Tensor, uses: Tensor, latents: Tensor, nearest: Tensor) -> None:
    counts = torch.bincount(nearest, minlength=CODES).float()
    sums = torch.zeros_like(codes).index_add_(0, nearest, latents)
    total = (_MEMORY * uses)[:, None] * codes + (1 - _MEMORY) * sums
    uses.lerp_(counts, 1 - _MEMORY)
    dead = uses < _DEAD_BELOW * len(latents) / CODES
    fresh = latents[torch.randint(len(latents), (CODES,), device=latents.device)]
    codes.copy_(torch.where(dead[:, None], fresh, total / uses[:, None].clamp(min=1e-6)))
    uses[dead] = 5 * _DEAD_BELOW * len(latents) / CODES


class _Temporal(nn.Module):
    """A linear map, corrected by blocks that each see one step either way."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.first, self.last = nn.Linear(inputs + 3, _WIDTH), nn.Linear(_WIDTH, outputs)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(3 * _WIDTH, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH))
            for _ in range(_BLOCKS)
        )
        nn.init.zeros_(self.last.weight)

    def forward(self, values: Tensor, steps: Tensor) -> Tensor:
        hidden = self.first(torch.cat([values / 2, steps], -1))
        for block in self.blocks:
            edged = torch.cat([hidden[:, :1], hidden, hidden[:, -1:]], 1)
            hidden = hidden + block(torch.cat([edged[:, :-2], hidden, edged[:, 2:]], -1))
        with torch.autocast(values.device.type, enabled=False):
            plain = self.linear(values)
        return plain + self.last(nn.functional.silu(hidden))  # type: ignore[no-any-return]


class Tokeniser(nn.Module):
    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = _Temporal(POSE, LATENT), _Temporal(LATENT, POSE)
        self.quantiser = Quantiser()
        self.register_buffer("mean", torch.zeros(POSE))
        self.eval()

    @torch.no_grad()
    def standardise(self) -> None:
        """Scale the latents to a spread of one, which changes no token."""
        spread = self.quantiser.codes[0].std()
        for part in (
            self.quantiser.codes,
            self.encoder.linear.weight,
            *self.encoder.last.parameters(),
        ):
            part /= spread
        for part in (self.decoder.linear.weight, self.decoder.first.weight[:, :LATENT]):
            part *= spread

    @torch.no_grad()
    def encode(self, positions: np.ndarray) -> np.ndarray:
        """Tokens (steps, len(SIZES)) for `path.on_grid` of a motion that begins at the origin."""
        tokens, poses, steps = along_path(positions)
        latents = self.encoder(poses.to(self.mean)[None] - self.mean, steps.to(self.mean)[None])
        return np.c_[tokens, self.quantiser(latents[0]).cpu().numpy()]

    @torch.no_grad()
    def decode(self, motions: Sequence[np.ndarray]) -> list[Human]:
        longest = max(map(len, motions))
        padded = np.stack([np.pad(m, ((0, longest - len(m)), (0, 0)), "edge") for m in motions])
        steps = torch.tensor(path.step_of(padded[..., :3]) / UNIT).to(self.mean)
        latents = self.quantiser.latents(torch.tensor(padded[..., 3:], device=steps.device))
        poses = (UNIT * (self.decoder(latents, steps) + self.mean)).cpu().numpy()
        joints = poses.reshape(len(motions), -1, len(JOINTS), 3)
        return [
            Human(path.FPS, path.placed_at(path.frame_poses(own), local[: len(own) * path.FRAMES]))
            for own, local in zip(motions, joints, strict=True)
        ]


def along_path(positions: np.ndarray) -> tuple[np.ndarray, Tensor, Tensor]:
    """For each step: the path's tokens, and in `UNIT`s the joints and the path's step."""
    tokens = path.path_tokens(positions)
    local = path.seen_from(path.frame_poses(tokens), positions).reshape(len(tokens), POSE)
    poses, steps = (torch.tensor(part / UNIT).float() for part in (local, path.step_of(tokens)))
    return tokens, poses, steps
