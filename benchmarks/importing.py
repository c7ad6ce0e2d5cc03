"""Time and peak memory of `onlooker import` at 640 x 480 and 30 frames a second.

python benchmarks/importing.py [SECONDS...]
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

WRITE = """
import sys, numpy as np
from pathlib import Path
from PIL import Image
from onlooker.perception.video import write_video
from tests.perception.datasets.test_bags import *
folder, count, kind = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
random = np.random.default_rng(0)
scene = np.array(Image.fromarray(random.integers(0, 255, (24, 32, 3), "u1")).resize((640, 480)))
images = [np.roll(scene, 2 * i, 1) for i in range(30)]
depths = [image[..., 0] + random.integers(800, 806, (480, 640), "u2") for image in images]
def messages():
    yield INFO, info(640, 480)
    for i in range(count):
        yield COLOUR, compressed(header(i / 30), images[i % 30], "jpeg")
        yield DEPTH, raw(header(i / 30), depths[i % 30], "16UC1")
if kind == "video":
    write_video(folder / "take.mp4", (images[i % 30] for i in range(count)), 30)
else:
    write_bag(folder / "bag", messages())
"""


def measure(kind: str, seconds: float) -> dict[str, object]:
    """Each in a process of its own, so that the peak is that of the import alone."""
    with TemporaryDirectory() as folder:
        count = str(round(30 * seconds))
        subprocess.run([sys.executable, "-c", WRITE, folder, count, kind], check=True)
        command = [
            sys.executable,
            "-m",
            "onlooker",
            "import",
            folder,
            "--out",
            Path(folder, ".out"),
        ]
        start = time.monotonic()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = round(time.monotonic() - start, 1)
    if status:
        raise SystemExit(f"The import of the {kind} failed.")
    cpu, peak = round(usage.ru_utime + usage.ru_stime, 1), usage.ru_maxrss // 1024
    return {"input": kind, "plays_s": seconds, "wall_s": wall, "cpu_s": cpu, "peak_mb": peak}


if __name__ == "__main__":
    for seconds in map(float, sys.argv[1:] or (2, 20)):
        for kind in ("video", "rgbd-bag"):
            print(json.dumps(measure(kind, seconds)), flush=True)
