"""Learns "block onto plate" from two real videos, and scores a third with another colour of block.

python benchmarks/other_colour.py franka_blocks [--camera cam1] [--seed 0]

The two stacking videos must be no success, and nor must the third when it is played backwards.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from onlooker.core.errors import OnlookerError
from onlooker.perception.video import read_video, write_video
from onlooker.workflows.reward import reward
from onlooker.workflows.score import score

OBJECTS = ["block", "plate"]
FPS = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="the franka_blocks folder")
    parser.add_argument("--camera", choices=["cam0", "cam1"], default="cam1")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    first, second, third, *stacking = (
        arguments.videos / f"{episode}_{arguments.camera}.mp4"
        for episode in ("0001", "0002", "0003", "0012", "0013")
    )
    met = []
    with TemporaryDirectory() as folder:
        run, backwards = Path(folder, "run"), Path(folder, "backwards.mp4")
        learned = reward([first, second], run, objects=OBJECTS, seed=arguments.seed)
        print(f"stages: {learned.stage_details}", flush=True)
        write_video(backwards, [frame.image for frame in read_video(third)][::-1], FPS)
        for video in (third, *stacking, backwards):
            try:
                result = score(run, video)
            except OnlookerError as error:
                print(f"{video.name}: not scored: {error}", flush=True)
                met.append(False)
                continue
            met.append(result.success == (video == third))
            print(f"{video.name}: success {result.success}, final {result.progress[-1]:.2f}")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
