"""A LeRobot dataset on disk: its description, its episodes, and where their parts lie."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MALFORMED, bounded_bytes, load_json
from onlooker.perception.datasets.recording import MAX_FPS

VERSIONS = ("v2.0", "v2.1", "v3.0")
CAMERA_TYPES = ("video", "image")

_PLACEHOLDER = re.compile(r"\{(\w+)(?::(0?[0-9]?d))?\}")
_BATCH_ROWS = 16


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise OnlookerError(f"{path} is missing. Copy or download the whole dataset.") from error
    except (*MALFORMED, pa.ArrowException) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise OnlookerError(
            f"{path} is damaged or not LeRobot's ({cause}). Copy or download the dataset again."
        ) from error


def feature_info(feature: dict[str, Any]) -> dict[str, Any]:
    return (feature.get("video_info") or {}) | (feature.get("info") or {})


def is_depth(feature: dict[str, Any]) -> bool:
    info = feature_info(feature)
    return bool(info.get("is_depth_map") or info.get("video.is_depth_map"))


class Dataset:
    def __init__(self, root: Path) -> None:
        self.root, path = root, root / "meta" / "info.json"
        with reading(path):
            self.info: dict[str, Any] = load_json(path)
            version, storage = self.info.get("codebase_version"), self.info.get("storage_format")
            if version not in VERSIONS:
                raise OnlookerError(
                    f"{path} gives the LeRobot version {version!r}, and Onlooker reads "
                    f"{', '.join(VERSIONS)}. Convert the dataset, upgrade Onlooker, or import its "
                    "videos as files."
                )
            if storage not in (None, "lerobot"):
                raise OnlookerError(
                    f"{path} gives the storage format {storage!r}. Convert the dataset to "
                    "LeRobot's usual Parquet and MP4 files."
                )
            self.fps: float = self.info["fps"]
            if not 0 < self.fps <= MAX_FPS:
                raise ValueError(f"fps is {self.fps}")
            self.features: dict[str, dict[str, Any]] = self.info["features"]
            self.cameras = [k for k, f in self.features.items() if f["dtype"] in CAMERA_TYPES]
        self._shares_files = version == "v3.0"
        self._episodes = self._read_episodes()
        self.lengths: dict[int, int] = {}
        with reading(root / "meta"):
            for number, row in sorted(self._episodes.items()):
                self.lengths[number] = int(row["length"])
        if len(self.lengths) < self.info.get("total_episodes", 0) and self._shares_files:
            raise OnlookerError(
                f"{root} describes {len(self.lengths)} of its {self.info['total_episodes']} "
                "episodes. Copy or download the whole dataset."
            )

    def data_file(self, episode: int) -> Path:
        return self._filled("data_path", episode, "data", "")

    def video(self, episode: int, camera: str) -> tuple[Path, float]:
        """The file, and the time in it at which the episode starts."""
        path = self._filled("video_path", episode, f"videos/{camera}", camera)
        if not self._shares_files:
            return path, 0.0
        with reading(self.root / "meta"):
            return path, float(self._episodes[episode][f"videos/{camera}/from_timestamp"])

    def inside(self, relative: str) -> Path:
        # Windows knows both separators, and drives.
        if (path := PureWindowsPath(relative)).anchor or ".." in path.parts:
            raise OnlookerError(
                f"{self.root} names the file {relative}, which lies outside it. "
                "Give a dataset that holds its own files."
            )
        return self.root / relative

    def batches(self, episode: int, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """An episode's rows, a few at a time, as they may hold images."""
        path, count = self.data_file(episode), 0
        embedded = not set(columns).isdisjoint(self.cameras)
        wanted = list(dict.fromkeys([*columns, "episode_index"]))
        with reading(path), pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            groups = _groups_with(file, episode)
            size = _BATCH_ROWS if embedded else 65536
            for batch in file.iter_batches(size, groups, wanted, use_threads=False):
                batch = batch.filter(batch["episode_index"].to_numpy() == episode)
                count += len(batch)
                yield batch.select(columns)
            if count != self.lengths[episode]:
                raise ValueError(f"episode {episode} has {count} of {self.lengths[episode]} rows")

    def fingerprint(self, episode: int) -> str:
        """Of what the robot did, which tells an episode from others of its length."""
        keys = [key for key in self.features if key.startswith(("action", "observation.state"))]
        digest = hashlib.sha256()
        for batch in self.batches(episode, ["frame_index", *sorted(keys)]):
            for row in batch.to_pylist():
                digest.update(repr(row).encode())
        return digest.hexdigest()[:16]

    def tasks(self) -> dict[int, str]:
        if not self._shares_files:
            return {row["task_index"]: row["task"] for row in self._lines("tasks", "task")}
        with reading(path := self.root / "meta" / "tasks.parquet"):
            table = _table(path).to_pydict()
            sentences = table["task"] if "task" in table else table["__index_level_0__"]
            return dict(zip(table["task_index"], sentences, strict=True))

    def camera_stats(self) -> dict[int, dict[str, dict[str, Any]]]:
        """By episode and camera, as far as the dataset has them."""
        if not self._shares_files:
            stated = (self.root / "meta" / "episodes_stats.jsonl").exists()
            rows = self._lines("episodes_stats", "stats") if stated else []
            return {
                row["episode_index"]: {
                    k: row["stats"][k] for k in self.cameras if k in row["stats"]
                }
                for row in rows
            }
        stats: dict[int, dict[str, dict[str, Any]]] = {}
        for row in self._episode_rows(tuple(f"stats/{key}/" for key in self.cameras)):
            own = stats[row.pop("episode_index")] = {}
            for column, value in row.items():
                _, camera, name = column.split("/")
                own.setdefault(camera, {})[name] = value
        return stats

    def _read_episodes(self) -> dict[int, dict[str, Any]]:
        if self._shares_files:
            rows = self._episode_rows(("length", "data/", "videos/"))
        else:
            rows = self._lines("episodes", "length")
        with reading(self.root / "meta"):
            return {int(row["episode_index"]): row for row in rows}

    def _episode_rows(self, prefixes: tuple[str, ...]) -> list[dict[str, Any]]:
        rows = []
        for path in sorted(self.root.glob("meta/episodes/*/[!.]*.parquet")):
            with reading(path):
                rows += _table(path, ("episode_index", *prefixes)).to_pylist()
        return rows

    def _lines(self, name: str, needed: str) -> list[dict[str, Any]]:
        with reading(path := self.root / "meta" / f"{name}.jsonl"):
            rows = [json.loads(line) for line in bounded_bytes(path).splitlines() if line.strip()]
            if any(needed not in row for row in rows):
                raise KeyError(needed)
        return rows

    def _filled(self, template: str, episode: int, prefix: str, camera: str) -> Path:
        """Not by `str.format`, which would let a template reach into objects."""
        row, values = self._episodes[episode], {"video_key": camera, "episode_index": episode}
        with reading(self.root / "meta" / "info.json"):
            if self._shares_files:
                values |= {key: row[f"{prefix}/{key}"] for key in ("chunk_index", "file_index")}
            else:
                values["episode_chunk"] = episode // max(self.info["chunks_size"], 1)
            text = _PLACEHOLDER.sub(lambda m: format(values[m[1]], m[2] or ""), self.info[template])
        return self.inside(text)


def _table(path: Path, prefixes: tuple[str, ...] = ("",)) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read([name for name in file.schema_arrow.names if name.startswith(prefixes)])


def _groups_with(file: pq.ParquetFile, episode: int) -> list[int]:
    column = [leaf.path for leaf in file.schema].index("episode_index")
    groups = range(file.num_row_groups)
    ranges = (file.metadata.row_group(group).column(column).statistics for group in groups)
    return [
        group
        for group, known in zip(groups, ranges, strict=True)
        if known is None or not known.has_min_max or known.min <= episode <= known.max
    ]
