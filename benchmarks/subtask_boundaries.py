"""Subtask boundaries against the published ones of two real episodes, beside equal-length cuts.

python benchmarks/subtask_boundaries.py clean_table [--objects "a,b"]

It runs `segment`, or with --objects the whole of `reward`. Only the videos are given to either.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from onlooker.perception.video import read_video
from onlooker.workflows.reward import reward
from onlooker.workflows.segment import segment

TOLERANCE_SECONDS = 1.0
TARGET = 0.8
COUNTS = range(2, 65)


def f1(found: list[float], published: list[float]) -> float:
    """Each boundary matches at most one other. On a line, taking the earliest pair is optimal."""
    hits, left = 0, sorted(found)
    for moment in published:
        left = [other for other in left if other >= moment - TOLERANCE_SECONDS]
        if left and left[0] <= moment + TOLERANCE_SECONDS:
            hits, left = hits + 1, left[1:]
    return 2 * hits / (len(found) + len(published))


def published_boundaries(video: Path) -> tuple[list[float], float]:
    """The times between subtasks, without the first start and the last end, and the length."""
    times = [frame.time for frame in read_video(video)]
    subtasks = json.loads(video.with_suffix(".annotated_keyframes.json").read_text())
    return [times[subtask["start_frame_id"]] for subtask in subtasks[1:]], times[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="the clean_table folder")
    parser.add_argument("--objects", help="learn a reward of these, and take its boundaries")
    arguments = parser.parse_args()
    videos = sorted(arguments.videos.glob("*.mp4"))
    began = time.perf_counter()
    if arguments.objects:
        with TemporaryDirectory() as run:
            learned = reward(videos, Path(run), objects=arguments.objects.split(","))
        print(f"stages: {learned.stage_details}, in any order: {learned.any_order}")
        print(f"audit: {learned.audit}")
        found = learned.boundaries
    else:
        found = segment(videos).boundaries
    print(f"{time.perf_counter() - began:.0f} s")
    ours, equal = [], []
    for video in videos:
        published, length = published_boundaries(video)
        ours.append(f1(found[video.name], published))
        equal.append([f1(np.linspace(0, length, n + 1)[1:-1].tolist(), published) for n in COUNTS])
        print(
            f"{video.name}: F1 {ours[-1]:.3f} with {len(found[video.name])} boundaries for "
            f"{len(published)}; equal lengths {max(equal[-1]):.3f} at their best count, "
            f"{COUNTS[int(np.argmax(equal[-1]))]}"
        )
    mean, baseline = np.mean(ours), np.max(equal, axis=1).mean()
    print(
        f"mean F1 {mean:.3f}; equal lengths {baseline:.3f} at each episode's best count, and "
        f"{np.mean(equal, axis=0).max():.3f} at the best common one"
    )
    sys.exit(0 if mean >= TARGET and mean > baseline else 1)


if __name__ == "__main__":
    main()
