"""How well `detect` follows real objects: by name, under shake, from a click, and unprompted.

python benchmarks/following.py VIDEOS_FOLDER [named] [shaken] [clicked] [proposed]

Each object is the only one of its colour, so the middle of that colour's pixels is the truth.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from onlooker.core.scene_graph import NodeState
from onlooker.perception.examples import Example
from onlooker.perception.graphs import track_scene
from onlooker.perception.names import nodes_for
from onlooker.perception.owlvit import OwlVit
from onlooker.perception.pointing import box_under
from onlooker.perception.proposals import propose
from onlooker.perception.smolvlm import SmolVlm
from onlooker.perception.video import Frame, Image, read_video

# Thresholds were chosen on other videos, among them those that are clicked on.
VIDEOS = {
    "g1_pick_bottle/episode_000012.mp4": ("yellow can", "g1_pick_bottle/episode_000024.mp4"),
    "g1_pick_bottle/episode_000031.mp4": ("yellow can", "g1_pick_bottle/episode_000024.mp4"),
    "g1_pick_bottle/episode_000038.mp4": ("yellow can", "g1_pick_bottle/episode_000024.mp4"),
    "franka_blocks/0002_cam0.mp4": ("blue block", "franka_blocks/0001_cam0.mp4"),
    "franka_blocks/0001_cam1.mp4": ("blue block", "franka_blocks/0002_cam1.mp4"),
}
SHAKE_RADIANS = 0.025


def middle_of(image: Image, name: str) -> np.ndarray | None:
    red, green, blue = np.moveaxis(image.astype(int), 2, 0)
    if name == "yellow can":
        mask = (red - blue > 70) & (green - blue > 30)
    else:
        mask = (blue - red > 45) & (blue - green > 20)
        mask[round(0.9 * len(mask)) :] = False  # Something blue lies on the floor.
    if mask.sum() < 25:
        return None
    middle = [np.quantile(pixels, [0.01, 0.99]).mean() + 0.5 for pixels in np.nonzero(mask)[::-1]]
    return np.divide(middle, image.shape[1::-1])


def shaken(frame: Frame) -> Frame:
    """As a camera with a view of 60 degrees would see it, turning about all three axes."""
    height, width = frame.image.shape[:2]
    lens = np.array([[0.87 * width, 0, width / 2], [0, 0.87 * width, height / 2], [0, 0, 1]])
    turn = cv2.Rodrigues(SHAKE_RADIANS * np.sin(np.array([5.0, 7.0, 3.0]) * frame.time))[0]
    matrix = lens @ turn @ np.linalg.inv(lens)
    size, border = (width, height), cv2.BORDER_REPLICATE
    return Frame(frame.time, cv2.warpPerspective(frame.image, matrix, size, borderMode=border))


def measure(folder: Path, video: str, way: str, detector: OwlVit, namer: SmolVlm) -> dict:
    name, clicked_on = VIDEOS[video]
    frames = list(read_video(folder / video))
    names, examples = [name], []
    if way == "clicked":
        image = next(read_video(folder / clicked_on)).image
        box = box_under(middle_of(image, name), image, detector)
        names, examples = ["thing"], [Example.of("thing", image, box, detector)]
    if way == "proposed" and not (names := propose(frames, detector, namer).names):
        return {"names": []}
    given = list(map(shaken, frames)) if way == "shaken" else frames
    tracking = track_scene(given, nodes_for(names), detector, examples=examples)
    # The truth is steadied only by what the unshaken video needs.
    steady = (
        track_scene(frames, nodes_for(names), detector).shake if way == "shaken" else tracking.shake
    )
    graph, errors = tracking.graph, []
    for index, time in enumerate(steady.times):
        at = int(np.searchsorted(graph.times, time))
        middle = middle_of(steady.steady_image(index, frames[at].image), name)
        if middle is not None and graph.state[at, 0] != NodeState.ABSENT:
            errors.append(np.linalg.norm(graph.center[at, 0, :2] - middle))
    return {
        "names": names,
        "coverage": round(float((graph.state[:, 0] != NodeState.ABSENT).mean()), 2),
        "error_median_95": np.percentile(errors, [50, 95]).round(3).tolist() if errors else None,
        "shake": round(tracking.shake.size, 3),
        "steadied": tracking.shake.to_first is not None,
    }


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    models = OwlVit(), SmolVlm()
    for way in sys.argv[2:] or ("named", "shaken", "clicked", "proposed"):
        for video in VIDEOS:
            figures = measure(Path(sys.argv[1]), video, way, *models)
            print(json.dumps({"way": way, "video": video, **figures}), flush=True)
