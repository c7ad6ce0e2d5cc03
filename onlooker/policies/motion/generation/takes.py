"""The synthesised part of the dataset: acted errands, each in a room of its own."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from onlooker.core.errands import Skill
from onlooker.core.progress import Progress
from onlooker.envs.rooms.layouts import Room, draw_room
from onlooker.policies.checkpoint import load_checkpoint, save_checkpoint
from onlooker.policies.motion.acting.actor import Belief, act
from onlooker.policies.motion.acting.figure import figure_of
from onlooker.policies.motion.generation.tokens.path import FPS, ROBOT_FRAMES
from onlooker.policies.motion.human.body import Human
from onlooker.policies.parallel import in_parallel

SHARD = 100
_ROUND: tuple[Skill, ...] = ("avoid", "kick", "sit", "box", "avoid")


class Take(NamedTuple):
    room: Room
    human: Human
    beliefs: list[Belief]


def acted_takes(folder: Path, count: int, seed: int, progress: Progress) -> list[Take]:
    """Rooms are drawn again from the seed. The motions are kept in `folder`, a shard a file."""
    folder.mkdir(parents=True, exist_ok=True)
    shards = [
        (folder / f"{first:06}.safetensors", first, min(SHARD, count - first), seed)
        for first in range(0, count, SHARD)
    ]
    missing = [shard for shard in shards if not shard[0].exists()]
    for done, _ in enumerate(in_parallel(_write_shard, missing, serial=len(missing) < 4), 1):
        progress("dataset", done / len(missing), f"{count} errands to act out")
    return [take for shard in shards for take in _read_shard(*shard)]


def _rooms(first: int, count: int, seed: int) -> Iterator[tuple[int, Room]]:
    for number, skill in islice(enumerate(cycle(_ROUND)), first, first + count):
        yield number, draw_room(skill, np.random.default_rng([seed, number]))


def _write_shard(path: Path, first: int, count: int, seed: int) -> None:
    parts = {}
    for number, room in _rooms(first, count, seed):
        if (acted := act(room, np.random.default_rng([seed, number, 1]))) is not None:
            believed = [
                [beat, *(value for t in (target, table or target) for value in (t.x, t.y, t.yaw))]
                for beat, target, table in acted.beliefs
            ]
            joints = figure_of(acted.motion, ROBOT_FRAMES).positions
            parts[str(number)] = {
                "joints": torch.tensor(joints).float(),
                "beliefs": torch.tensor(believed).float(),
            }
    save_checkpoint(path, parts, {"layout": []})


def _read_shard(path: Path, first: int, count: int, seed: int) -> Iterator[Take]:
    parts = load_checkpoint(path)[0]
    for number, room in _rooms(first, count, seed):
        if saved := parts.get(str(number)):
            beliefs = [
                Belief(
                    int(beat),
                    replace(room.target, x=x, y=y, yaw=yaw),
                    room.table and replace(room.table, x=table[0], y=table[1], yaw=table[2]),
                )
                for beat, x, y, yaw, *table in saved["beliefs"].tolist()
            ]
            yield Take(room, Human(FPS, saved["joints"].numpy()), beliefs)
