"""The long commands at their smallest, and the inputs that they are given."""

import shutil
from functools import partial

import numpy as np

from onlooker.graph_reward import learning
from onlooker.perception.store import add_episode
from onlooker.perception.video import write_video
from onlooker.policies import training
from onlooker.workflows import detecting
from tests.dependability.mishaps import Command
from tests.perception.conftest import COLOURS, BlobDetector
from tests.policies.motion.test_human_reading import bvh
from tests.promises.make_stored import slide

_TRAINING = "--out out --device cpu --num-envs 16 --episodes 1"
_BY_THE_CLOCK = ("policy.onnx", "evaluation.json", "reader.safetensors")
_PARTS = "generator tokeniser eyes-finder eyes-gauge words decoder-errands decoder-general"
_TIMED_PARTS = tuple(f"{part}.safetensors" for part in _PARTS.split())

COMMANDS = {
    "import": Command("import in/videos --out out"),
    "clips": Command("import in/motions --sentences in/captions.csv --out out"),
    "export": Command("export in/demos --out out"),
    "retarget": Command("retarget in/motions --out out", "--resume"),
    "detect": Command(
        "detect out --objects red",
        prepare=lambda out: shutil.copytree(out.with_name("in") / "demos", out),
    ),
    "record": Command("record match-regions --episodes 2 --out out"),
    "reward": Command("reward in/graphs --out out", "--resume"),
    "teach": Command(
        f"teach match-regions --demonstrations 4 --steps 1600 {_TRAINING}", "--resume"
    ),
    "train mug": Command(f"train mug --minutes 0.001 {_TRAINING}", "--resume", timed=_BY_THE_CLOCK),
    "train track": Command(
        f"train track --minutes 0.001 {_TRAINING}", "--resume", timed=_BY_THE_CLOCK
    ),
    "train errand": Command(
        f"train g1-kick --minutes 0.001 {_TRAINING}", "--resume", timed=_BY_THE_CLOCK + _TIMED_PARTS
    ),
    "bench": Command(
        "bench gordon --tasks match-regions --methods sparse --steps 1 --episodes 1 --out out",
        "--resume",
        timed=("bench.json", "table.md"),
    ),
}


def shrink():
    """Less work between the writes, a checkpoint at every iteration, and no model to download."""
    learning.Recipe = partial(learning.Recipe, steps=30)
    training._CHECKPOINT_SECONDS, training._SHARE_FOR_SAVING = 0, float("inf")
    detecting.OwlVit = lambda *_: BlobDetector()


def write_inputs(folder):
    for name in ("videos", "motions"):
        (folder / name).mkdir(parents=True)
    for number in range(3):
        frames = np.full((6, 48, 64, 3), 120 + number, np.uint8)
        for step, frame in enumerate(frames):
            frame[16:32, 10 + 2 * step : 26 + 2 * step] = COLOURS["red"]
        write_video(folder / f"videos/{number}.mp4", frames, 10)
        add_episode(folder / "demos", source=f"{number}", times=np.arange(6) / 10, frames=frames)
        graph = slide(40, number)
        add_episode(folder / "graphs", source="drawn", times=graph.times, frames=None, graph=graph)
        (folder / f"motions/{number}.bvh").write_text(bvh(frames=17 + number))
    (folder / "captions.csv").write_text("file,caption\n0.bvh,sways\n1.bvh,leans\n2.bvh,turns\n")
