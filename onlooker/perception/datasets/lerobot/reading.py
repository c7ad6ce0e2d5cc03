"""One camera of a LeRobot dataset, as a recording for each episode."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.perception.datasets.calibration_file import user_calibration
from onlooker.perception.datasets.image_files import read_colour_image, read_depth_image
from onlooker.perception.datasets.lerobot.dataset import Dataset, feature_info, is_depth, reading
from onlooker.perception.datasets.names import choose, listed, mentions, subject
from onlooker.perception.datasets.recording import NO_DEPTH, Choices, Recording, Shot
from onlooker.perception.store import Origin
from onlooker.perception.video import check_length, read_stretch

_LAST_CODE = 4095


def lerobot_recordings(root: Path, choices: Choices) -> list[Recording]:
    dataset = Dataset(root)
    flagged = [key for key in dataset.cameras if is_depth(dataset.features[key])]
    # Older datasets only say so in the name, and mostly hold 8-bit pictures of depth.
    depths = [key for key in dataset.cameras if key in flagged or mentions(key, "depth")]
    colours = [key for key in dataset.cameras if key not in depths]
    if not (colours and dataset.lengths):
        raise OnlookerError(
            f"{root} has no {'episodes' if colours else 'colour camera'}. Its features: "
            f"{listed(dataset.features)}. Give a dataset that was recorded with a camera."
        )
    colour = choose(root, "camera", colours, choices.camera)
    own = [key for key in flagged if subject(key) == subject(colour) or len(colours) == 1]
    depth = None
    if choices.depth != NO_DEPTH and (own or choices.depth):
        depth = choose(root, "depth", depths if choices.depth else own, choices.depth)
    calibration = user_calibration(root, colour, [root, root / "meta"], depth, choices.rig)
    decoded_to_metres = depth is not None and dataset.features[depth]["dtype"] == "video"
    check_length(root, max(dataset.lengths.values()) / dataset.fps, max(dataset.lengths.values()))
    return [
        Recording(
            root,
            f"{root.resolve().name}#{episode}",
            partial(_shots, dataset, episode, colour, depth),
            calibration,
            # An image's `depth_unit` is only a guess from its type, which we make too.
            1.0 if decoded_to_metres else None,
            Origin(str(root.resolve()), episode, dataset.fingerprint(episode)),
        )
        for episode in dataset.lengths
    ]


def _shots(dataset: Dataset, episode: int, colour: str, depth: str | None) -> Iterator[Shot]:
    images = _images(dataset, episode, colour, False)
    depths = _images(dataset, episode, depth, True) if depth else repeat(None)
    for index, (image, readings) in enumerate(zip(images, depths, strict=False)):
        yield Shot(index / dataset.fps, image, readings)


def _images(dataset: Dataset, episode: int, key: str, depth: bool) -> Iterator[np.ndarray]:
    if dataset.features[key]["dtype"] == "video":
        path, start = dataset.video(episode, key)
        if not path.exists():
            raise OnlookerError(f"{path} is missing. Copy or download the whole dataset.")
        frames = read_stretch(path, start, dataset.lengths[episode], dataset.fps, depth=depth)
        if depth:
            metres = _metres_by_code(dataset, key)
            frames = (metres.take(codes, mode="clip") for codes in frames)
        yield from frames
        return
    read, path = read_depth_image if depth else read_colour_image, dataset.data_file(episode)
    for batch in dataset.batches(episode, [key]):
        with reading(path):
            cells = [(cell["bytes"], cell["path"]) for cell in batch[key].to_pylist()]
        for embedded, name in cells:
            yield read(path, embedded) if embedded else read(dataset.inside(str(name)))


def _metres_by_code(dataset: Dataset, key: str) -> np.ndarray:
    info, share = feature_info(dataset.features[key]), np.arange(_LAST_CODE + 1) / _LAST_CODE
    with reading(dataset.root / "meta" / "info.json"):
        near, far, shift = (info[f"video.{name}"] for name in ("depth_min", "depth_max", "shift"))
        if info["video.use_log"]:
            metres = np.geomspace(near + shift, far + shift, len(share)) - shift
        else:
            metres = near + (far - near) * share
    metres[[0, -1]] = 0  # The end codes stand for everything out of range, and for no reading.
    return np.asarray(metres, np.float32)
