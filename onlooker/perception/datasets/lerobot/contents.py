"""What an exported episode holds: all that its LeRobot dataset had, or else its own video."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from onlooker.core.errors import OnlookerError
from onlooker.core.files import name_as_text
from onlooker.perception.datasets.lerobot.dataset import Dataset, feature_info, is_depth, reading
from onlooker.perception.datasets.lerobot.stats import MOMENTS, Stats, image_moments, pooled
from onlooker.perception.datasets.lerobot.writing import Content, Writer
from onlooker.perception.datasets.names import listed
from onlooker.perception.store import Episode
from onlooker.perception.timeline import nearest_frames
from onlooker.perception.video import Image, read_stretch, write_training_video

_CAMERA = "observation.images.camera"
_FRAMES_BETWEEN_STATS = 10
_COMPANIONS = ("subtasks.parquet", "modality.json")
_APART = "Import each kind into a folder of its own, and export those one by one."


class OwnVideos:
    """LeRobot has one rate for a dataset, so each of its frames takes the nearest of ours."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        if filmless := [episode.path for episode in episodes if not episode.has_video]:
            raise OnlookerError(f"{filmless[0]} has graphs but no video. Record it with video.")
        sizes = {f"{e.width} x {e.height}": e.name for e in episodes}
        if len(sizes) > 1:
            raise OnlookerError(
                f"A dataset's camera has one size, and {episodes[0].path.parent} has "
                f"{listed(f'{size} in {name}' for size, name in sizes.items())}. {_APART}"
            )
        intervals = np.concatenate([np.diff(episode.times) for episode in episodes])
        # Times kept in whole milliseconds have a median that is a little off.
        middle = np.quantile(intervals, 0.5, method="nearest") if len(intervals) else 1.0
        usual = intervals[np.abs(intervals - middle) < middle / 2]
        self._fps = max(round(1 / usual.mean()), 1) if len(usual) else 1
        height, width = (side + side % 2 for side in (episodes[0].height, episodes[0].width))
        video = {"height": height, "width": width, "channels": 3, "fps": self._fps}
        video |= {"codec": "h264", "pix_fmt": "yuv420p", "is_depth_map": False}
        camera = {
            "dtype": "video",
            "shape": [height, width, 3],
            "names": ["height", "width", "channels"],
            "info": {f"video.{key}": value for key, value in video.items()} | {"has_audio": False},
        }
        self.info: dict[str, Any] = {
            "robot_type": None,
            "fps": self._fps,
            "features": {_CAMERA: camera},
        }
        self.tasks = [_sentence(episode) for episode in episodes]
        self._written = 0

    def frames_of(self, episode: Episode) -> np.ndarray:
        """For each exported frame, which of the episode's it shows."""
        times = episode.times - episode.times[0]
        due = np.arange(round(times[-1] * self._fps) + 1) / self._fps
        return nearest_frames(due, times)

    def content(self, episode: Episode, writer: Writer) -> Content:
        shown, samples = self.frames_of(episode), []
        repeats = np.bincount(shown, minlength=len(episode.times))

        def images() -> Iterator[Image]:
            for index, image in enumerate(episode.frames()):
                if index % _FRAMES_BETWEEN_STATS == 0:
                    samples.append(image_moments(image))
                yield from [image] * repeats[index]

        number, self._written = self._written, self._written + 1
        write_training_video(writer.video_file(_CAMERA, number), images(), self._fps)
        tasks = [_sentence(episode)] * len(shown)
        return Content(tasks, {}, {_CAMERA: (number, 0.0)}, {_CAMERA: pooled(samples)})


class Originals:
    """Every column and camera of the episodes' datasets. Videos are copied, not encoded again."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        roots = dict.fromkeys(Path(e.origin.dataset) for e in episodes if e.origin)
        datasets = {root: Dataset(root) for root in roots}
        first = next(iter(datasets.values()))
        for other in datasets.values():
            ours, theirs = _layout(first), _layout(other)
            if differing := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
                raise OnlookerError(
                    f"{first.root} and {other.root} differ in {listed(differing)}, so one dataset "
                    f"cannot hold both. {_APART}"
                )
        self._origins = {episode.name: _original(episode, datasets) for episode in episodes}
        self._tasks = {root: dataset.tasks() for root, dataset in datasets.items()}
        self._stats = {root: dataset.camera_stats() for root, dataset in datasets.items()}
        self._copied: dict[tuple[str, Path], int] = {}
        self._files: Counter[str] = Counter()
        self._only = first if len(datasets) == 1 else None
        self.info: dict[str, Any] = {
            k: first.info[k] for k in ("robot_type", "fps", "features", "tools") if k in first.info
        }
        # Unused ones stay, as other columns may refer to tasks by number.
        self.tasks = [tasks[index] for tasks in self._tasks.values() for index in sorted(tasks)]

    def frames_of(self, episode: Episode) -> np.ndarray:
        return np.arange(len(episode.times))

    def content(self, episode: Episode, writer: Writer) -> Content:
        dataset, number = self._origins[episode.name]
        filmed = [key for key in dataset.cameras if dataset.features[key]["dtype"] == "video"]
        keys = [key for key in dataset.features if key not in filmed]
        table = pa.Table.from_batches(list(dataset.batches(number, keys)))
        with reading(dataset.root / "meta"):
            tasks = [self._tasks[dataset.root][i] for i in table["task_index"].to_pylist()]
        videos = {key: self._video(dataset, number, key, writer) for key in filmed}
        stated = self._stats[dataset.root].get(number, {})
        stats: dict[str, Stats] = {
            key: {name: own[name] for name in MOMENTS}
            for key, own in stated.items()
            if all(own.get(name) is not None for name in MOMENTS)
        }
        for name in _COMPANIONS:
            if self._only and (companion := dataset.root / "meta" / name).is_file():
                (writer.root / "meta").mkdir(exist_ok=True)
                shutil.copyfile(companion, writer.root / "meta" / name)
        return Content(tasks, {key: table[key] for key in keys}, videos, stats)

    def _video(self, dataset: Dataset, episode: int, key: str, writer: Writer) -> tuple[int, float]:
        dataset.inside(key)  # It becomes the name of a folder.
        path, start = dataset.video(episode, key)
        if (key, path) not in self._copied:
            next(read_stretch(path, start, 1, dataset.fps))  # Nothing but video is passed on.
            shutil.copyfile(path, writer.video_file(key, self._files[key]))
            self._copied[key, path] = self._files[key]
            self._files[key] += 1
        return self._copied[key, path], start


def contents_of(episodes: Sequence[Episode]) -> tuple[OwnVideos | Originals, list[str]]:
    """And warnings about what the dataset will lack."""
    roots = {e.name: Path(e.origin.dataset) for e in episodes if e.origin}
    present = [name for name, root in roots.items() if (root / "meta" / "info.json").is_file()]
    if len(present) == len(episodes):
        return Originals(episodes), []
    if present:
        other = next(episode for episode in episodes if episode.name not in present)
        raise OnlookerError(
            f"{present[0]} has actions and states in {roots[present[0]]}, and {other.path} has "
            f"none to be found, so one dataset cannot hold both. {_APART}"
        )
    warnings = [
        f"{root} is no longer there, so its actions, states and other cameras are left out."
        for root in dict.fromkeys(roots.values())
    ]
    if any(episode.has_depth for episode in episodes):
        warnings.append("Depth is left out.")
    return OwnVideos(episodes), warnings


def _sentence(episode: Episode) -> str:
    return episode.task or name_as_text(episode.path.resolve().parent.name)


def _layout(dataset: Dataset) -> dict[str, Any]:
    layout = {
        key: (f["dtype"], f.get("shape"), f.get("names"), is_depth(f) and feature_info(f))
        for key, f in dataset.features.items()
    }
    return {"fps": dataset.fps, **layout}


def _original(episode: Episode, datasets: dict[Path, Dataset]) -> tuple[Dataset, int]:
    assert episode.origin is not None
    dataset, number = datasets[Path(episode.origin.dataset)], episode.origin.episode
    same_length = dataset.lengths.get(number) == len(episode.times)
    if not (same_length and dataset.fingerprint(number) == episode.origin.fingerprint):
        raise OnlookerError(
            f"Episode {number} of {dataset.root} has changed since it became {episode.path}. "
            "Import the dataset again."
        )
    return dataset, number
