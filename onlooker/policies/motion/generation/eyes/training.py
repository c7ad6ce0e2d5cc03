"""Trains the eyes on rooms that it renders itself."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from onlooker.policies.checkpoint import load_checkpoint, save_checkpoint
from onlooker.policies.motion.generation.eyes.album import Album, draw_album
from onlooker.policies.motion.generation.eyes.features import features_of
from onlooker.policies.motion.generation.eyes.networks import (
    CELL_PLACES,
    CELLS,
    Finder,
    Gauge,
    cell_windows,
)
from onlooker.policies.motion.generation.eyes.readings import FOOT, FRONT, measures_of
from onlooker.policies.motion.generation.eyes.seeing import Eyes
from onlooker.policies.motion.generation.eyes.windows import axes_of, shifted, shifts_to, towards
from onlooker.policies.motion.generation.fitting import Job, fit, is_finished
from onlooker.policies.networks import seeded

_PICTURES, _PICTURES_A_SECOND, _FEWEST_PICTURES = 17_000, 14, 24
_FINDER_STEPS, _GAUGE_STEPS = 6_500, 21_000
_FINDER_BATCH, _GAUGE_BATCH, _DECOYS = 16, 56, 8
_SHOWN = 0.2
"""A thing of which less shows may be found or not."""
_CHUNK, _FOR_FAMILIARITY = 4, 1200


def train_eyes(job: Job) -> Eyes:
    """A fifth of the time is left for rendering and for the frozen features."""
    with seeded(job.seed):
        eyes = Eyes().to(job.device)
    finding, gauging = job.part("finder", 0.25), job.part("gauge", 0.55)
    count = int(np.clip(job.seconds * _PICTURES_A_SECOND, _FEWEST_PICTURES, _PICTURES))
    known = job.part("familiarity", 0).checkpoint
    if is_finished(finding) and is_finished(gauging):
        count = 0 if known.exists() else min(count, _FOR_FAMILIARITY)
    album = draw_album(count, job)
    _train_finder(eyes.finder, album, finding)
    _train_gauge(eyes.gauge, album, gauging)
    if not known.exists():
        shows_things = torch.tensor(album.labels["share"][:_FOR_FAMILIARITY].any(1))
        rooms = album.images[:_FOR_FAMILIARITY][shows_things]
        chunks = (features_of(chunk.to(job.device))[1] for chunk in rooms.split(_CHUNK))
        eyes.familiarity.fit(torch.cat(list(chunks)))
        save_checkpoint(known, {"model": eyes.familiarity.state_dict()}, {"layout": []})
    eyes.familiarity.load_state_dict(load_checkpoint(known)[0]["model"])
    return eyes.cpu()


def _train_finder(finder: Finder, album: Album, job: Job) -> None:
    """On half of the pictures, since their features take as much memory again."""
    count = 0 if is_finished(job) else len(album.images) // 2
    caches: list[Tensor] = []
    for first in range(0, count, _CHUNK):
        rows = slice(first, min(first + _CHUNK, count))
        chunks = [x.permute(0, 2, 3, 1) for x in features_of(album.images[rows].to(job.device))]
        caches = caches or [torch.empty(count, *x.shape[1:], dtype=x.dtype) for x in chunks]
        for cache, chunk in zip(caches, chunks, strict=True):
            cache[rows] = chunk
        job.progress(f"{job.name}: features", first / count, f"{first:,} of {count:,}")

    def loss_of(rng: Generator) -> Tensor:
        rows = rng.integers(count, size=_FINDER_BATCH)
        labels, rotations = album.labels[rows], album.rotations[rows]
        maps = (x.index_select(0, torch.from_numpy(rows)).permute(0, 3, 1, 2) for x in caches)
        logits, shifts = finder(*(x.to(job.device) for x in maps), rotations, album.heights[rows])
        pictures, slots = np.nonzero(labels["share"])
        things = labels[pictures, slots]
        bumps, shown = _bumps(things["window"], rotations[pictures]), things["share"] > _SHOWN
        heats, counted = np.zeros(logits.shape, np.float32), np.ones((*logits.shape[:2], 1))
        for picture, group, bump, shows in zip(
            pictures, things["group"], bumps, shown, strict=True
        ):
            if shows:
                heats[picture, :, group] = np.maximum(heats[picture, :, group], bump)
            else:
                counted[picture, bump > 0.2] = 0
        goal = torch.from_numpy(heats).to(logits)
        misses = functional.binary_cross_entropy_with_logits(logits, goal, reduction="none")
        misses = misses * (logits.sigmoid() - goal) ** 2
        misses = misses * torch.from_numpy(np.maximum(counted, heats > 0.2)).to(logits)
        owners, cells = np.nonzero((bumps > 0.4) & shown[:, None])
        weights = bumps[owners, cells] / np.bincount(owners, bumps[owners, cells])[owners]
        starts = cell_windows(rotations[pictures[owners]], cells)
        wanted = torch.from_numpy(shifts_to(starts, things["window"][owners])).to(logits)
        slips = (shifts[pictures[owners], cells] - wanted).abs().sum(1)
        return (misses.sum() + slips @ torch.from_numpy(weights).to(logits)) / max(shown.sum(), 1)

    fit(finder, loss_of, job, _FINDER_STEPS, 4e-3, weight_decay=0.1)


def _bumps(windows: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """(things, cells), with a peak of one at each middle or at the edge that is nearest to it."""
    optical = (axes_of(windows)[:, None, :, 2] @ rotations)[:, 0]
    middles = optical[:, :2] / optical[:, 2:].clip(0.1) * CELLS.fx + (CELLS.cx, CELLS.cy)
    middles = middles.clip(0, CELL_PLACES.max(0))
    across, down = (CELL_PLACES[:, axis] - middles[:, axis, None] for axis in range(2))
    gaps = across**2 + down**2
    widths = 0.6 + 0.08 * CELLS.fx * windows[:, 2:].clip(max=0.8)
    return np.asarray(np.exp(((gaps.min(1, keepdims=True) - gaps) / (2 * widths**2)).clip(-20)))


def _train_gauge(gauge: Gauge, album: Album, job: Job) -> None:
    pictures, slots = np.nonzero(album.labels["share"] > _SHOWN)

    def loss_of(rng: Generator) -> Tensor:
        chosen = rng.integers(len(pictures), size=_GAUGE_BATCH)
        labels = album.labels[pictures[chosen], slots[chosen]]
        roughness = rng.choice((0.03, 0.07, 0.17), (_GAUGE_BATCH, 1))
        windows = shifted(labels["window"], roughness * rng.normal(size=(_GAUGE_BATCH, 3)))
        decoy_rows, decoys = _decoys(album, rng)
        rows = np.r_[pictures[chosen], decoy_rows]
        images = [album.images[row].to(job.device) for row in rows]
        pose, mirrored = (album.rotations[rows], album.heights[rows]), rng.random(len(rows)) < 0.5
        answers = gauge(images, *pose, np.r_[windows, decoys], mirrored)
        present = answers["present"][:, 0]
        there = (torch.arange(len(rows)) < _GAUGE_BATCH).to(present)
        loss = 1.5 * functional.binary_cross_entropy_with_logits(present, there)
        return loss + _misreading(
            {k: x[:_GAUGE_BATCH] for k, x in answers.items()}, labels, windows
        )

    fit(gauge, loss_of, job, _GAUGE_STEPS, 2e-3, weight_decay=0.05)


def _decoys(album: Album, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Pictures and windows that frame nothing: some anywhere, and some beside or within a thing."""
    rows = rng.integers(len(album.images), size=4 * _DECOYS)
    labels = album.labels[rows]
    rays = np.c_[rng.uniform(-1, 1, (len(rows), 2)) * (1, 0.75), np.ones(len(rows))]
    sizes = np.exp(rng.uniform(-2.8, -0.5, len(rows)))
    windows = towards((album.rotations[rows] @ rays[..., None])[..., 0], sizes)
    some = labels[np.arange(len(rows)), rng.integers(3, size=len(rows))]
    beside = shifted(some["window"], rng.normal((0, 0, -0.3), 0.5, (len(rows), 3)))
    windows = np.where(some["share"][:, None] > 0, beside, windows)
    gaps = shifts_to(labels["window"].reshape(-1, 3), windows.repeat(labels.shape[1], 0))
    framed = (np.linalg.norm(gaps, axis=1) < 0.65).reshape(labels.shape) & (labels["share"] > 0)
    chosen = np.argsort(framed.any(1), kind="stable")[:_DECOYS]
    return rows[chosen], windows[chosen]


def _misreading(answers: dict[str, Tensor], labels: np.ndarray, windows: np.ndarray) -> Tensor:
    measured = answers["measures"]
    wanted, weights = (torch.from_numpy(x).to(measured) for x in measures_of(labels, windows))
    errors = (measured - wanted).abs()
    group, colour, is_round, has_front = (
        torch.tensor(labels[name].tolist(), device=measured.device)
        for name in ("group", "colour", "round", "has_front")
    )
    placing = torch.where(has_front[:, None], errors[:, FRONT], errors[:, FOOT]).detach()
    return (
        # The root keeps hidden things, which cannot be measured finely, from drowning the rest.
        ((errors + 0.01).sqrt() * weights).sum(1).mean()
        + 0.1 * (placing * (-answers["doubt"]).exp() + answers["doubt"]).mean()
        + 2 * functional.cross_entropy(answers["group"], group)
        + functional.cross_entropy(answers["colour"], colour)
        + 0.3
        * functional.binary_cross_entropy_with_logits(answers["round"][:, 0], is_round.float())
    )
