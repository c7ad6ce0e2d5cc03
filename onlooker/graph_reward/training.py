"""Fits the encoder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.core.progress import Progress, silent
from onlooker.core.scene_graph import joined
from onlooker.graph_reward.discovery import Discovery
from onlooker.graph_reward.encoder import BOX_FEATURES, WIDTH
from onlooker.graph_reward.examples import Example
from onlooker.graph_reward.goals import Boxes
from onlooker.graph_reward.losses import LossWeights, cycle_loss, distance_loss, ranking_loss
from onlooker.graph_reward.reward import GraphReward, StageModel, box_tensors
from onlooker.graph_reward.scenes import StageScenes
from onlooker.graph_reward.tracks import Objects

_CLIP_FRAMES = 12
# Scenes of each kind: how many are drawn before training, and how many of them a step takes.
_POOL = {"start": 64, "goal": 64, "clips": 200 * _CLIP_FRAMES, "route": 4000}
_DISPLACED_PER_STEP = 15
_BATCH = {"goal": 12, "clips": 2 * _CLIP_FRAMES, "route": 32, "displaced": 128, "probed": 64}
_PROBED = 1500


@dataclass(frozen=True)
class Recipe:
    steps: int = 2000
    weights: LossWeights = field(default_factory=LossWeights)
    learning_rate: float = 1e-2


_REFIT = Recipe(steps=500, learning_rate=4e-3)


def train_reward(
    examples: Sequence[Example],
    discovery: Discovery,
    objects: Objects,
    recipe: Recipe,
    seed: int,
    device: str,
    progress: Progress,
) -> GraphReward:
    """A reward for the discovered stages, fitted to `examples` and returned on the CPU."""
    rng = np.random.default_rng(seed)
    goals = discovery.goals
    with one_thread(), torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        stages = [StageScenes(examples, goals, k, objects, rng) for k in range(len(goals))]
        models = [
            StageModel(goal, scenes.routes.travel, completion)
            for goal, scenes, completion in zip(goals, stages, discovery.completions, strict=True)
        ]
        headings = [objects.has_heading(node) for node in range(len(objects.track_ids))]
        reward = GraphReward(
            objects.track_ids, objects.space, headings, models, objects.look_alikes
        )
        pools = {
            kind: [part.to(device) for part in pool]
            for kind, pool in _draw_pools(reward, stages, recipe).items()
        }
        _optimise(reward.to(device), pools, recipe, progress)
    return reward.cpu().eval().requires_grad_(False)


def refit_reward(
    reward: GraphReward,
    stages: Sequence[StageScenes],
    overrated: Sequence[Boxes],
    reached: Sequence[Boxes],
    seed: int,
) -> None:
    """Train on, in place, with each stage's overrated scenes among the others that were reached."""
    rng, learner = np.random.default_rng(seed), deepcopy(reward).cpu().requires_grad_(True)

    def drawn(stage: StageScenes, scenes: Boxes) -> Boxes:
        if not len(scenes):
            return stage.displaced(_PROBED)
        return scenes[rng.integers(len(scenes), size=_PROBED)]

    with one_thread(), torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        pools = _draw_pools(learner, stages, _REFIT)
        probed = [
            joined([drawn(stage, part) for part in parts])
            for stage, *parts in zip(stages, overrated, reached, strict=True)
        ]
        pools["probed"] = _labelled(learner, stages, probed)
        _optimise(learner, pools, _REFIT, silent)
    reward.load_state_dict(learner.state_dict())


@contextmanager
def one_thread() -> Iterator[None]:
    """Tensors this small gain nothing from threads, and the result should not depend on cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _labelled(
    reward: GraphReward, stages: Sequence[StageScenes], scenes: Sequence[Boxes]
) -> list[Tensor]:
    """The encoder's boxes and edges for each stage's scenes, and labels, all (K, count, ...)."""
    parts = []
    for index, (stage, drawn) in enumerate(zip(stages, scenes, strict=True)):
        graphs = [
            [part[index].clone() for part in reward.stage_graphs(*boxes)[:2]]
            for boxes in zip(*(part.split(2048) for part in box_tensors(drawn)), strict=True)
        ]
        labels = torch.tensor(stage.routes.distance(drawn), dtype=torch.float32)
        parts.append([*map(torch.cat, zip(*graphs, strict=True)), labels])
    return list(map(torch.stack, zip(*parts, strict=True)))


def _draw_pools(
    reward: GraphReward, stages: Sequence[StageScenes], recipe: Recipe
) -> dict[str, list[Tensor]]:
    pool = partial(_labelled, reward, stages)
    route = [stage.on_route(_POOL["route"]) for stage in stages]
    pools = {
        "start": pool([stage.at_start(_POOL["start"]) for stage in stages]),
        "goal": pool([stage.at_goal(_POOL["goal"]) for stage in stages]),
        "clips": pool([s.clips(_POOL["clips"] // _CLIP_FRAMES, _CLIP_FRAMES) for s in stages]),
        "route": pool(route),
    }
    if recipe.weights.displaced:
        count = _DISPLACED_PER_STEP * recipe.steps
        pools["displaced"] = pool([stage.displaced(count) for stage in stages])
    if recipe.weights.stalled:
        pools["stalled"] = pool([s.stalled(r) for s, r in zip(stages, route, strict=True)])
    return pools


def _optimise(
    reward: GraphReward, pools: dict[str, list[Tensor]], recipe: Recipe, progress: Progress
) -> None:
    slots = reward.pooling.shape[1]
    decoder = nn.Linear(WIDTH, BOX_FEATURES + slots).to(reward.pooling.device)
    parameters = [*reward.parameters(), *decoder.parameters()]
    optimiser = torch.optim.Adam(parameters, recipe.learning_rate, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, recipe.steps, pct_start=0.05, cycle_momentum=False
    )
    for step in range(recipe.steps):
        loss = _loss(reward, decoder, _draw_batch(pools), recipe.weights)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimiser.step()
        schedule.step()
        if step % 100 == 0:
            progress("reward", step / recipe.steps, f"loss {loss.item():.3f}")
    _calibrate(reward, pools)


@torch.no_grad()
def _calibrate(reward: GraphReward, pools: dict[str, list[Tensor]]) -> None:
    """Scale each stage's embedding so that its usual start is at a distance of 1 from its goal."""
    start, goal = (reward.encoder(*pools[k][:2], reward.pooling)[0] for k in ("start", "goal"))
    goal = goal.mean(1, keepdim=True)
    span = (start - goal).norm(dim=-1).quantile(0.5, dim=1).clamp(min=1e-6).view(-1, 1, 1)
    for parameter in reward.encoder.head[-1].parameters():
        parameter.div_(span)
    reward.goal_embedding.copy_(goal / span)


def _draw_batch(pools: dict[str, list[Tensor]]) -> dict[str, list[Tensor]]:
    rows = {
        kind: torch.randint(pools[kind][0].shape[1], (count,))
        for kind, count in _BATCH.items()
        if kind in pools
    }
    first_frames = rows["clips"][::_CLIP_FRAMES] // _CLIP_FRAMES * _CLIP_FRAMES
    rows["clips"] = (first_frames[:, None] + torch.arange(_CLIP_FRAMES)).flatten()
    rows["stalled"] = rows["route"]
    return {
        kind: [part.index_select(1, rows[kind].to(part.device)) for part in pool]
        for kind, pool in pools.items()
        if kind in rows
    }


def _loss(
    reward: GraphReward, decoder: nn.Module, batch: dict[str, list[Tensor]], weights: LossWeights
) -> Tensor:
    boxes, edges, _ = (torch.cat(parts, dim=1) for parts in zip(*batch.values(), strict=True))
    embeddings, nodes = reward.encoder(boxes, edges, reward.pooling)
    label = {kind: parts[2] for kind, parts in batch.items()}
    counts = [labels.shape[1] for labels in label.values()]
    embedding = dict(zip(batch, embeddings.split(counts, dim=1), strict=True))
    distances = (embeddings - embedding["goal"].mean(1, keepdim=True)).norm(dim=-1)
    distance = dict(zip(batch, distances.split(counts, dim=1), strict=True))

    def as_clips(values: Tensor) -> Tensor:
        return values.unflatten(1, (-1, _CLIP_FRAMES))

    loss = weights.route * distance_loss(distance["route"], label["route"])
    if weights.displaced:
        loss += weights.displaced * distance_loss(distance["displaced"], label["displaced"])
    if "probed" in batch:
        loss += distance_loss(distance["probed"], label["probed"])
    if weights.stalled:
        loss += weights.stalled * (distance["stalled"] - distance["route"]).abs().mean()
    if weights.ranking:
        loss += weights.ranking * ranking_loss(
            as_clips(distance["clips"]), as_clips(label["clips"])
        )
    if weights.cycle:
        loss += weights.cycle * cycle_loss(as_clips(embedding["clips"]))
    if weights.reconstruction:
        shown = counts[0] + counts[1] + counts[2]
        decoded = decoder(nodes[:, :shown])
        box_error = (decoded[..., :BOX_FEATURES] - boxes[:, :shown]).square().mean(-1)
        identity = decoded[..., BOX_FEATURES:].log_softmax(-1).diagonal(dim1=-2, dim2=-1)
        present = (reward.pooling > 0)[:, None]
        loss += weights.reconstruction * ((box_error - identity) * present).mean()
    return loss
