"""Trains the tokeniser with ZeroWBC's losses, and measures it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from onlooker.policies.motion.generation.fitting import Job, fast_products, fit, is_finished
from onlooker.policies.motion.generation.tokens import path
from onlooker.policies.motion.generation.tokens.tokeniser import (
    BOOKS,
    CODES,
    LATENT,
    Tokeniser,
    along_path,
)
from onlooker.policies.motion.human.body import JOINTS, Human
from onlooker.policies.networks import seeded

_STEPS, _RATE, _WINDOWS, _WINDOW = 9000, 2e-3, 96, 10
_COMMITMENT, _VELOCITY, _ROOT_ROTATION, _ROOT_TRANSLATION = 0.02, 0.1, 0.5, 0.8
# Velocities count in decimetres a step, and not a frame: a foot must not seem to slide.
_PER_STEP = 2 * path.FRAMES
_VARIED_STEPS, _MOST_ACTED = 60_000, 900
_KEY_PARTS = [JOINTS.index(f"{s}_{part}") for part in ("wrist", "ankle") for s in ("left", "right")]
_OTHER_SIDE = np.arange(len(JOINTS)) ^ 1
_JUDGED_FRAMES = round(5 * path.FPS)


@dataclass(frozen=True)
class TokeniserErrors:
    clips: int
    key_part_error_m: float
    """Of wrists and ankles, in the root's frame."""
    root_error_m: float
    """In the world, after 5 s, or at the end of a shorter clip."""
    end_error_m: float
    """Of all joints in the world, at the clip's end."""
    code_use: list[float]
    """The share of each book that the clips use."""


def train_tokeniser(job: Job, acted: Sequence[Human], others: Sequence[Human]) -> Tokeniser:
    """Half of its practice is on `acted` as it is, and half on variations of `others`."""
    with seeded(job.seed):
        model = Tokeniser().to(job.device)
    pools: list[tuple[Tensor, Tensor]] = []
    if not is_finished(job):
        rng, share = np.random.default_rng(job.seed), min(job.seconds / 200, 1)
        chosen = rng.permutation(len(acted))[: 2 + int(share * _MOST_ACTED)]
        groups = [[path.on_grid(acted[n]) for n in chosen], _variations(others, share, rng)]
        pools = [_pool(group, job.device) for group in groups]
        _start_as_principal_components(model, torch.cat([rows[:, :-3] for rows, _ in pools]))

    def loss_of(rng: Generator) -> Tensor:
        window = torch.arange(_WINDOW, device=job.device)
        drawn = [(rows, at[rng.integers(len(at), size=_WINDOWS // 2)]) for rows, at in pools]
        batch = torch.cat([rows[first[:, None] + window] for rows, first in drawn])
        poses, steps = batch[..., :-3] - model.mean, batch[..., -3:]
        with fast_products(job.device):
            latents = model.encoder(poses, steps)
        rounded = model.quantiser.latents(model.quantiser(latents.flatten(0, 1))).view_as(latents)
        with fast_products(job.device):
            rebuilt = model.decoder(latents + (rounded - latents).detach(), steps)
        commitment = (latents - rounded).square().sum(-1).mean()
        return reconstruction_loss(rebuilt - poses) + _COMMITMENT * commitment

    fit(model, loss_of, job, _STEPS, _RATE)
    model.standardise()
    return model


def reconstruction_loss(errors: Tensor) -> Tensor:
    """Of errors (windows, steps, POSE). The root's rotation shows in its hips and its spine."""
    errors = errors.view(len(errors), -1, len(JOINTS), 3)
    hips, shoulders = errors[:, :, :2], errors[:, :, 8:10]
    turned = torch.cat([hips.diff(dim=2), (shoulders - hips).mean(2, keepdim=True)], 2)
    return (
        errors.abs().mean()
        + _VELOCITY * _PER_STEP * errors.diff(dim=1).abs().mean()
        + _ROOT_ROTATION * turned.abs().mean()
        + _ROOT_TRANSLATION * hips.mean(2).abs().mean()
    )


def measure_tokeniser(model: Tokeniser, clips: Sequence[Human]) -> TokeniserErrors:
    """Means over the clips."""
    true = [path.on_grid(path.at_origin(clip)) for clip in clips]
    tokens, errors = [model.encode(positions) for positions in true], []
    for given, human in zip(true, model.decode(tokens), strict=True):
        both = (given, human.positions)
        local = [_from_root(positions)[:, _KEY_PARTS] for positions in both]
        apart = given - human.positions
        root = apart[min(_JUDGED_FRAMES, len(apart) - 1), :2].mean(0)
        sizes = (local[0] - local[1], root, apart[-1])
        errors.append([np.linalg.norm(size, axis=-1).mean() for size in sizes])
    used = [len(set(book)) / CODES for book in np.concatenate(tokens)[:, -BOOKS:].T]
    return TokeniserErrors(len(clips), *np.mean(errors, 0).tolist(), used)  # type: ignore[call-arg]


def _from_root(positions: np.ndarray) -> np.ndarray:
    local = path.seen_from(path.ground_poses(positions), positions)
    return np.asarray(local - local[:, :2].mean(1, keepdims=True))


def _variations(humans: Sequence[Human], share: float, rng: Generator) -> list[np.ndarray]:
    """Mirrored, reversed, and changed in size, pace and build. A long clip counts for less."""
    odds = np.array([human.seconds**0.5 for human in humans])
    gridded = [Human(2 * path.FPS, path.on_grid(human, 0.5)) for human in humans]
    varied: list[np.ndarray] = []
    steps = 0
    while steps <= share * _VARIED_STEPS:
        human = gridded[rng.choice(len(humans), p=odds / odds.sum())]
        first = rng.integers(max(len(human) - 200, min(8, len(human) - 1)))
        positions = human.positions[first : first + 240]
        positions = positions[:, _OTHER_SIDE] * (1, -1, 1) if rng.random() < 0.5 else positions
        positions = positions[:: -1 if rng.random() < 0.2 else 1] * rng.uniform(0.88, 1.1)
        poses, build = path.ground_poses(positions), rng.normal(0, 0.015, (len(JOINTS), 3))
        build[4:8, 2], build[10:] = 0, 4 * build[10:]
        positions = path.placed_at(poses, path.seen_from(poses, positions) + build)
        moved = path.at_origin(replace(human, positions=positions))
        varied.append(path.on_grid(moved, rng.uniform(0.75, 1.25)))
        steps += len(varied[-1]) // path.FRAMES
    return varied


def _pool(motions: Sequence[np.ndarray], device: str) -> tuple[Tensor, Tensor]:
    """All steps end to end, and those at which a window may begin. Short ones hold their end."""
    rows = [torch.cat(along_path(positions)[1:], 1) for positions in motions]
    rows = [own[torch.arange(max(len(own), _WINDOW)).clamp(max=len(own) - 1)] for own in rows]
    begins = torch.cat([torch.arange(len(own)) <= len(own) - _WINDOW for own in rows])
    return torch.cat(rows).to(device), begins.nonzero()[:, 0].to(device)


@torch.no_grad()
def _start_as_principal_components(model: Tokeniser, poses: Tensor) -> None:
    model.mean.copy_(poses.mean(0))
    axes = torch.linalg.eigh(torch.cov(poses.T)).eigenvectors[:, -LATENT:]
    model.encoder.linear.weight.copy_(axes.T)
    model.decoder.linear.weight.copy_(axes)
