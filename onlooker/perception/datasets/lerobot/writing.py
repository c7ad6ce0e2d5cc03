"""Writes a LeRobot v3.0 dataset, an episode at a time."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from onlooker.perception.datasets.lerobot.stats import Stats, moments, pooled, quantiles

_FILES_IN_CHUNK = 1000
_QUANTILE_ROWS = 100_000
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA_PATH = f"data/{_FILE}.parquet"
_VIDEO_PATH = f"videos/{{video_key}}/{_FILE}.mp4"
# LeRobot looks a task's sentence up in the index of a pandas frame.
_TASKS_FOR_PANDAS = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {
            "name": name,
            "field_name": name,
            "pandas_type": kind,
            "numpy_type": held,
            "metadata": None,
        }
        for name, kind, held in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


@dataclass(frozen=True)
class Content:
    """What an episode brings, apart from its numbering."""

    tasks: list[str]
    """For each frame."""
    columns: dict[str, Any]
    videos: dict[str, tuple[int, float]]
    """By camera, the number of its file and the time in it at which the episode starts."""
    camera_stats: dict[str, Stats]


class Writer:
    def __init__(
        self, root: Path, info: Mapping[str, Any], tasks: Iterable[str], frames: int
    ) -> None:
        """`info` has at least the rate and the features. `frames` is how many will come."""
        self.root, self.fps = root, info["fps"]
        self.features = dict(info["features"])
        self._info = info
        self._tasks = {task: index for index, task in enumerate(dict.fromkeys(tasks))}
        self._episodes: list[dict[str, Any]] = []
        self._frames, self._stride = 0, frames // _QUANTILE_ROWS + 1
        self._stats: dict[str, list[Stats]] = defaultdict(list)
        self._samples: dict[str, list[np.ndarray]] = defaultdict(list)

    def video_file(self, camera: str, number: int) -> Path:
        return self._new_file(_VIDEO_PATH.format(video_key=camera, **_place(number)))

    def add(
        self, content: Content, labels: Mapping[str, np.ndarray], notes: dict[str, Any]
    ) -> None:
        """`labels` has a value for each frame, and `notes` one for the episode."""
        number, frames = len(self._episodes), np.arange(len(content.tasks))
        own = {
            **labels,
            "timestamp": (frames / self.fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full(len(frames), number),
            "index": self._frames + frames,
            "task_index": np.array([self._tasks[task] for task in content.tasks]),
        }
        for key, values in own.items():
            self.features[key] = {"dtype": values.dtype.name, "shape": [1], "names": None}
        table = pa.table(content.columns | own)
        pq.write_table(table, self._new_file(_DATA_PATH.format(**_place(number))))
        row = {
            "episode_index": number,
            "tasks": list(dict.fromkeys(content.tasks)),
            "length": len(frames),
            **_place(number, "data/"),
            "dataset_from_index": self._frames,
            "dataset_to_index": self._frames + len(frames),
            **_place(0, "meta/episodes/"),
            **notes,
        }
        for camera, (file, start) in content.videos.items():
            row |= _place(file, f"videos/{camera}/")
            row[f"videos/{camera}/from_timestamp"] = start
            row[f"videos/{camera}/to_timestamp"] = start + len(frames) / self.fps
        for key, stats in (content.camera_stats | self._column_stats(table)).items():
            self._stats[key].append(stats)
            row |= {f"stats/{key}/{name}": value for name, value in stats.items()}
        self._episodes.append(row)
        self._frames += len(frames)

    def finish(self) -> None:
        episodes = self._new_file(f"meta/episodes/{_FILE}.parquet".format(**_place(0)))
        pq.write_table(pa.Table.from_pylist(self._episodes), episodes)
        tasks = pa.table(
            {"task_index": list(self._tasks.values()), "task": list(self._tasks)},
            metadata={"pandas": json.dumps(_TASKS_FOR_PANDAS)},
        )
        pq.write_table(tasks, self.root / "meta" / "tasks.parquet")
        stats = {key: pooled(parts) for key, parts in self._stats.items()}
        for key, samples in self._samples.items():
            stats[key] |= quantiles(np.concatenate(samples))
        info = {
            **self._info,
            "codebase_version": "v3.0",
            "total_episodes": len(self._episodes),
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            "chunks_size": _FILES_IN_CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "splits": {"train": f"0:{len(self._episodes)}"},
            "data_path": _DATA_PATH,
            "video_path": _VIDEO_PATH,
            "features": self.features,
        }
        for name, content in (("stats", stats), ("info", info)):
            (self.root / "meta" / f"{name}.json").write_text(json.dumps(content, indent=4), "utf-8")

    def _column_stats(self, table: pa.Table) -> dict[str, Stats]:
        stats = {}
        for key in table.column_names:
            if self.features[key]["dtype"].startswith(("float", "int", "uint", "bool")):
                rows = np.array(table[key].to_pylist(), float)
                rows = rows[:, None] if rows.ndim == 1 else rows
                stats[key] = moments(rows) | quantiles(rows)
                self._samples[key].append(rows[-self._frames % self._stride :: self._stride].copy())
        return stats

    def _new_file(self, relative: str) -> Path:
        path = self.root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _place(number: int, prefix: str = "") -> dict[str, int]:
    chunk, file = divmod(number, _FILES_IN_CHUNK)
    return {f"{prefix}chunk_index": chunk, f"{prefix}file_index": file}
