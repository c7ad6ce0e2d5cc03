"""Teaches the reader, from simulated depth, what the teacher is told by the simulator."""

import time
from pathlib import Path

import numpy as np
import torch

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.core.rig import Rig
from onlooker.policies.checkpoint import load_checkpoint, restoring, save_checkpoint
from onlooker.policies.grasping.control import Frames
from onlooker.policies.grasping.reader import TARGETS, GripReader, fit_reader
from onlooker.policies.grasping.sightings import VIEWS_PER_SIGHTING, Examples, sight_mugs
from onlooker.policies.grasping.student import view_for
from onlooker.policies.networks import seeded
from onlooker.policies.parallel import in_parallel

MUGS, UPDATES = 5000, 12000
_MUGS_PER_JOB = 50
_MIN_FOUND = 0.5
_LAYOUT = [(name, 1) for name in TARGETS]


def distil_reader(
    path: Path,
    rig: Rig,
    frames: Frames,
    seed: int,
    device: str,
    seconds: float,
    progress: Progress,
    effort: float = 1.0,
) -> GripReader:
    """The reader kept in `path`, or a new one if that was cut short and there is more time now.

    `effort` scales the numbers of mugs and of updates.
    """
    with seeded(seed):
        reader = GripReader(view_for(frames))
    if path.exists():
        parts, notes = load_checkpoint(path, _LAYOUT)
        with restoring(path):
            if notes["whole"] or seconds < 1.5 * notes["seconds"]:
                reader.load_state_dict(parts["reader"])
                return reader
    deadline = time.monotonic() + seconds
    examples, all_seen = _collect(round(effort * MUGS), rig, frames, seed, seconds / 2, progress)
    views, inverted, targets = (torch.from_numpy(part).to(device) for part in examples)
    generator = torch.Generator(device).manual_seed(seed)
    left, updates = deadline - time.monotonic(), round(effort * UPDATES)
    all_fitted = fit_reader(reader, (views, inverted, targets), updates, left, generator, progress)
    notes = {"layout": _LAYOUT, "whole": all_seen and all_fitted, "seconds": seconds}
    save_checkpoint(path, {"reader": reader.state_dict()}, notes)
    progress("distil", 1.0, f"{len(views):,} views")
    return reader


def _collect(
    mugs: int, rig: Rig, frames: Frames, seed: int, seconds: float, progress: Progress
) -> tuple[Examples, bool]:
    deadline, view = time.monotonic() + seconds, view_for(frames)
    seeds = np.random.SeedSequence(seed).generate_state(max(mugs // _MUGS_PER_JOB, 1)).tolist()
    jobs = [(_MUGS_PER_JOB, own, rig, view, frames.observation) for own in seeds]
    collected = []
    progress("look", 0.0, f"{mugs:,} mugs")
    for examples in in_parallel(sight_mugs, jobs):
        found = len(examples.views) / (2 * VIEWS_PER_SIGHTING * _MUGS_PER_JOB)
        if found < _MIN_FOUND:
            raise OnlookerError(
                f"The rig's camera finds only {found:.0%} of the mugs. Aim it down at (0.52, 0) m "
                "from 0.5 to 1 m above the table, and correct its pose in the rig file."
            )
        collected.append(examples)
        progress("look", 0.99 * len(collected) / len(jobs), f"{mugs:,} mugs")
        if time.monotonic() > deadline:
            break
    progress("look", 1.0, f"{len(collected) * _MUGS_PER_JOB:,} mugs")
    joined = Examples(*map(np.concatenate, zip(*collected, strict=True)))
    return joined, len(collected) == len(jobs)
