"""Time and peak memory of `detect` at 640 x 480 and 30 frames a second.

python benchmarks/detecting.py VIDEO "OBJECTS" [SECONDS...]

The video is played forwards and backwards until it is as long as asked, so that its objects keep
moving. Start-up, which is importing the libraries and loading the model, is given apart.
"""

import json
import os
import resource
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

FPS = 30


def write(video: str, folder: str, seconds: str) -> None:
    import cv2
    import numpy as np

    from onlooker.perception.store import add_episode
    from onlooker.perception.video import read_video

    images = [cv2.resize(frame.image, (640, 480)) for frame in read_video(Path(video))]
    times = np.arange(round(FPS * float(seconds))) / FPS
    frames = islice(cycle(images + images[::-1]), len(times))
    add_episode(Path(folder), source="benchmark", times=times, frames=frames)


def run(folder: str, objects: str) -> None:
    started = time.perf_counter()
    import numpy as np
    import torch

    from onlooker.perception.owlvit import OwlVit
    from onlooker.workflows.detecting import detect

    detector = OwlVit(device="cpu")
    detector(np.zeros((480, 640, 3), np.uint8), ["hand"])
    wall, cpu = time.perf_counter(), time.process_time()
    result = detect(Path(folder), objects.split(","), model=detector, ask=False)
    figures = {
        "plays_s": result.frames / FPS,
        "cpu_s": round(time.process_time() - cpu, 1),
        "wall_s": round(time.perf_counter() - wall, 1),
        "start_up_cpu_s": round(cpu, 1),
        "start_up_wall_s": round(wall - started, 1),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "threads": torch.get_num_threads(),
        "load": round(os.getloadavg()[0], 1),
        "coverage": result.coverage,
    }
    print(json.dumps(figures), flush=True)


def main(video: str, objects: str, *lengths: str) -> None:
    """Each step has a process of its own, so that the peak is that of one detection alone."""
    for seconds in lengths or ("12", "120"):
        with TemporaryDirectory() as folder:
            for step in (["--write", video, folder, seconds], ["--run", folder, objects]):
                subprocess.run([sys.executable, __file__, *step], check=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    if step := {"--write": write, "--run": run}.get(sys.argv[1]):
        step(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
