"""Learns from 18 real videos of a can being moved, then scores 6 others and spoiled copies.

python benchmarks/real_videos.py g1_pick_bottle [--seed 0] [--no-negatives]
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from onlooker.graph_reward.audit import rank_correlation
from onlooker.perception.graphs import ObjectNotFoundError, video_graph
from onlooker.perception.owlvit import OwlVit
from onlooker.perception.video import read_video, write_video
from onlooker.workflows.reward import reward
from onlooker.workflows.score import ScoreResult, score

OBJECT = "yellow can"
UNSEEN = ("011", "020", "026", "029", "035", "045")
FPS = 30


def moving_frames(video: Path, detector: OwlVit) -> tuple[int, int]:
    """From a tenth of the way off the start to a tenth off the end, by the track alone."""
    track = video_graph(video, [OBJECT], detector).center[:, 0]
    from_start, from_end = (np.linalg.norm(track - track[end], axis=-1) for end in (0, -1))
    margin = 0.1 * from_start[-1]
    return int(np.argmax(from_start > margin)), int(np.flatnonzero(from_end > margin)[-1])


def spoiled_copies(video: Path, first: int, last: int) -> dict[str, np.ndarray]:
    images = np.stack([frame.image for frame in read_video(video)])
    lowered = np.pad(images, ((0, 0), (images.shape[1] // 4, 0), (0, 0), (0, 0)))
    return {
        "backwards": images[::-1],
        "cut before the move": images[: max(first - FPS // 2, 2)],
        "cut half way": images[: (first + last) // 2],
        "there and back": np.concatenate([images, images[::-1]]),
        "mirrored": images[:, :, ::-1],
        "shifted down": lowered[:, : images.shape[1]],
    }


def meets_target(name: str, result: ScoreResult, first: int, last: int) -> bool:
    order = rank_correlation(np.array(result.progress[first : last + 1]))
    print(
        f"{name}: success {result.success}, final progress {result.progress[-1]:.2f}, "
        f"rank correlation {order:.3f} over frames {first} to {last}",
        flush=True,
    )
    return result.success and result.progress[-1] >= 0.9 and order >= 0.9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="the g1_pick_bottle folder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-negatives", action="store_true", help="skip the spoiled copies")
    arguments = parser.parse_args()
    videos = sorted(arguments.videos.glob("*.mp4"))
    unseen = [video for video in videos if video.stem.endswith(UNSEEN)]
    with TemporaryDirectory() as folder:
        run, copy = Path(folder, "run"), Path(folder, "copy.mp4")
        began = time.perf_counter()
        training = [video for video in videos if video not in unseen]
        learned = reward(training, run, objects=[OBJECT], seed=arguments.seed)
        learning = time.perf_counter() - began
        results = [score(run, video) for video in unseen]
        total = time.perf_counter() - began
        print(f"reward {learning:.0f} s, score {total - learning:.0f} s, in all {total:.0f} s")
        print(f"stages: {learned.stages}, left out: {', '.join(learned.left_out)}")
        for name, check in learned.audit["checks"].items():
            print(f"audit {name}: {check['value']} {'passed' if check['passed'] else 'FAILED'}")

        detector, met, refused = OwlVit(), [], []
        for video, result in zip(unseen, results, strict=True):
            first, last = moving_frames(video, detector)
            met.append(meets_target(video.name, result, first, last))
            copies = {} if arguments.no_negatives else spoiled_copies(video, first, last)
            for name, images in copies.items():
                write_video(copy, map(np.ascontiguousarray, images), FPS)
                try:
                    spoiled = score(run, copy)
                except ObjectNotFoundError:
                    print(f"  {name}: the can is out of sight, so it is not scored")
                    continue
                refused.append(not spoiled.success)
                print(f"  {name}: success {spoiled.success}, final {spoiled.progress[-1]:.2f}")
    print(f"{sum(met)} of {len(met)} meet the target")
    print(f"{sum(refused)} of {len(refused)} spoiled copies are no success")
    sys.exit(0 if all(met + refused) else 1)


if __name__ == "__main__":
    main()
