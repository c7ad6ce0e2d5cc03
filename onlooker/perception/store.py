"""A folder of demonstrations: one subfolder per episode, each whole or absent.

Whoever adds episodes or saves graphs holds the folder's lock (`core.files.locked_folder`).
"""

from __future__ import annotations

import logging
import os
import re
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import count, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.files import folder_contents, name_as_text, read_json, write_json
from onlooker.core.parsing import MALFORMED
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.depth_files import Millimetres, read_depth, write_depth
from onlooker.perception.graph_file import read_graph, write_graph
from onlooker.perception.live.things import OBJECTS_FILE
from onlooker.perception.video import Frame, Image, read_video, write_timed_video

FORMAT_VERSION = 1
RIG_FILE = "rig.toml"

_DESCRIPTION = "episode.json"
_VIDEO = "video.mp4"
_GRAPHS = "graphs.npz"
_DEPTH = "depth"
_EPISODE_NAME = re.compile(r"episode_([0-9]+)")
_PARTIAL_PREFIX = ".partial-"
_SET_ASIDE = "interrupted"
_DEPTHS_WAITING = 4

_log = logging.getLogger(__name__)


Shots = Iterable[tuple[Frame, Millimetres | None]]


@dataclass(frozen=True)
class Origin:
    """The LeRobot episode that a demonstration was imported from."""

    dataset: str
    episode: int
    fingerprint: str
    """Of its actions and states. Deleting episodes from a dataset renumbers the rest."""


class Footage(NamedTuple):
    source: str
    shots: Shots
    camera: Camera | None
    origin: Origin | None
    table_height: float = 0.0


@dataclass(frozen=True, eq=False)
class Episode:
    """One demonstration. Frames and graphs are read when asked for."""

    path: Path
    source: str
    times: NDArray[np.float64] = field(repr=False)
    width: int
    """Pixels. Without a video it is the camera's, and 0 without either."""
    height: int
    has_video: bool
    camera: Camera | None
    task: str | None
    origin: Origin | None = None
    table_height: float = 0.0
    """As the rig gave it, for standing a plain camera's boxes on."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def seconds(self) -> float:
        """The duration, taking the last frame to last as long as the one before it."""
        last_interval = np.diff(self.times[-2:]).sum()
        return float(self.times[-1] - self.times[0] + last_interval)

    def frames(self) -> Iterator[Image]:
        """One RGB image for each of `times`."""
        if not self.has_video:
            raise OnlookerError(f"{self.path} has graphs but no video. Record it with video.")
        video = read_video(self.path / _VIDEO)
        read = 0
        for _, frame in zip(self.times, video, strict=False):
            read += 1
            yield np.ascontiguousarray(frame.image[: self.height, : self.width])
        if read < len(self.times) or next(video, None) is not None:
            raise OnlookerError(
                f"{self.path / _VIDEO} does not have the {len(self.times)} frames that "
                f"{_DESCRIPTION} lists. Import or record the episode again."
            )

    @property
    def has_depth(self) -> bool:
        return (self.path / _DEPTH).is_dir()

    @property
    def has_pose(self) -> bool:
        """Whether it is known where its camera stood."""
        return self.camera is not None and self.camera != self.camera.at_origin()

    def depths(self) -> Iterator[NDArray[np.float32]]:
        """Metres for each pixel of each frame, and 0 where there is no reading."""
        if not self.has_depth:
            raise OnlookerError(f"{self.path} has no depth. Record or import it with depth.")
        return map(self.depth, range(len(self.times)))

    def depth(self, frame: int) -> NDArray[np.float32]:
        return read_depth(self.path / _DEPTH, frame)

    def graph(self) -> SceneGraph[np.ndarray] | None:
        """The scene graph of every frame, or None before detection."""
        path = self.path / _GRAPHS
        if not path.exists():
            return None
        graph = read_graph(path)
        if graph.times.shape != self.times.shape:
            raise OnlookerError(
                f"{path} does not have the episode's {len(self.times)} frames. "
                "Run `onlooker detect` again."
            )
        return graph

    def save_graph(self, graph: SceneGraph[np.ndarray]) -> None:
        if graph.times.shape != self.times.shape:
            raise ValueError(f"graph of shape {graph.times.shape} for {len(self.times)} frames")
        write_graph(self.path / _GRAPHS, graph)


def is_demonstrations(folder: Path) -> bool:
    return any((path / _DESCRIPTION).is_file() for path in _numbered_folders(folder).values())


def open_episodes(folder: Path) -> list[Episode]:
    """The episodes of a folder, in order. A folder without any is an error."""
    if not is_demonstrations(folder):
        cause = "holds no demonstrations" if folder.exists() else "does not exist"
        raise OnlookerError(
            f"{folder} {cause}. Make some with `onlooker import` or `onlooker record`."
        )
    for partial in _partial_folders(folder):
        _log.warning("%s is an unfinished episode, and is left out.", partial)
    return [_open_episode(path) for _, path in sorted(_numbered_folders(folder).items())]


def stored_episodes(folder: Path) -> list[Episode]:
    return open_episodes(folder) if is_demonstrations(folder) else []


def next_episode_number(folder: Path) -> int:
    return max(_numbered_folders(folder), default=-1) + 1


def episode_count(folder: Path) -> int:
    return len(_numbered_folders(folder))


def check_destination(folder: Path, task: str | None) -> None:
    """Refuse a folder that holds anything but demonstrations of `task`."""
    episodes = stored_episodes(folder)
    if other := next((episode for episode in episodes if episode.task != task), None):
        raise OnlookerError(
            f"{other.path} shows {other.task or 'an imported recording'}, not "
            f"{task or 'one without a task'}. Choose another --out."
        )
    ours = {_SET_ASIDE, OBJECTS_FILE, RIG_FILE, *(episode.name for episode in episodes)}
    if foreign := [path.name for path in folder_contents(folder) if path.name not in ours]:
        raise OnlookerError(
            f"{folder} holds {foreign[0]}, which is no demonstration. Choose a new or empty --out."
        )


def add_episode(
    folder: Path,
    *,
    source: str,
    times: ArrayLike,
    frames: Iterable[Image] | None,
    depths: Iterable[Millimetres] | None = None,
    graph: SceneGraph[np.ndarray] | None = None,
    camera: Camera | None = None,
    task: str | None = None,
) -> Episode:
    """Add the next episode. With `frames=None` it holds graphs only."""
    seconds = np.asarray(times, float)
    with _staging(folder) as staged:
        path = staged.new_folder()
        if frames is None:
            size = (camera.width, camera.height) if camera else (0, 0)
        else:
            timed = (Frame(*frame) for frame in zip(seconds, frames, strict=True))
            readings = repeat(None, len(seconds)) if depths is None else depths
            _, size = _write_shots(path, zip(timed, readings, strict=True))
        _describe(path, source, seconds, size, frames is not None, camera, task)
        if graph is not None:
            _open_episode(path).save_graph(graph)
    return _open_episode(staged.final_paths[0])


def add_recordings(folder: Path, recordings: Iterable[Footage]) -> list[Episode]:
    """Add an episode for each: all of them or, on an error, none."""
    with _staging(folder) as staged:
        for source, shots, camera, origin, table_height in recordings:
            path = staged.new_folder()
            times, size = _write_shots(path, shots)
            _describe(path, source, times, size, True, camera, None, origin, table_height)
    return [_open_episode(path) for path in staged.final_paths]


def add_live_episode(
    folder: Path,
    shots: Shots,
    graph_at: Callable[[NDArray[np.float64]], SceneGraph[np.ndarray] | None],
    *,
    source: str,
    camera: Camera | None,
    task: str | None,
    table_height: float = 0.0,
) -> Episode:
    """Add the next episode, writing each frame and its depth as they come."""
    with _staging(folder) as staged:
        path = staged.new_folder()
        times, size = _write_shots(path, shots)
        _describe(path, source, times, size, True, camera, task, None, table_height)
        if (graph := graph_at(times)) is not None:
            _open_episode(path).save_graph(graph)
    return _open_episode(staged.final_paths[0])


def copy_episode(episode: Episode, folder: Path) -> None:
    """In place of any earlier copy."""
    path = folder / episode.name
    shutil.rmtree(hidden := _hidden(path), ignore_errors=True)
    if path.exists():
        shutil.rmtree(path.rename(hidden))
    # Not by `copytree`, which turns a full disk into a list of strings.
    for parent, _, files in os.walk(episode.path, followlinks=True):
        (inner := hidden / Path(parent).relative_to(episode.path)).mkdir(parents=True)
        for file in files:
            shutil.copyfile(Path(parent, file), inner / file)
    hidden.rename(path)


def set_aside_partial_episodes(folder: Path) -> None:
    for partial in _partial_folders(folder):
        name, target = partial.name.removeprefix(_PARTIAL_PREFIX), set_aside(partial)
        _log.warning("An interrupted run left %s unfinished. It is set aside in %s.", name, target)


def set_aside(episode: Path) -> Path:
    name = episode.name.removeprefix(_PARTIAL_PREFIX)
    targets = (episode.parent / _SET_ASIDE / f"{name}-{attempt}" for attempt in count(1))
    target = next(path for path in targets if not path.exists())
    target.parent.mkdir(exist_ok=True)
    return episode.rename(target)


class _Staged:
    """Episodes that are still hidden."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._numbers = count(next_episode_number(folder))
        self.final_paths: list[Path] = []

    def new_folder(self) -> Path:
        path = self._folder / f"episode_{next(self._numbers):04d}"
        self.final_paths.append(path)
        _hidden(path).mkdir(parents=True)
        return _hidden(path)


@contextmanager
def _staging(folder: Path) -> Iterator[_Staged]:
    staged = _Staged(folder)
    try:
        set_aside_partial_episodes(folder)
        yield staged
        for path in staged.final_paths:
            _hidden(path).rename(path)
    except OSError as error:
        raise OnlookerError(
            f"{folder} cannot take a new episode ({error}). Free some space, or choose "
            "another --out."
        ) from error
    finally:
        for path in staged.final_paths:
            shutil.rmtree(_hidden(path), ignore_errors=True)


def _hidden(path: Path) -> Path:
    return path.with_name(_PARTIAL_PREFIX + path.name)


def _partial_folders(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{_PARTIAL_PREFIX}episode_*"))


def _numbered_folders(folder: Path) -> dict[int, Path]:
    matches = ((_EPISODE_NAME.fullmatch(path.name), path) for path in folder.glob("episode_*"))
    return {int(match[1]): path for match, path in matches if match}


def _write_shots(path: Path, shots: Shots) -> tuple[NDArray[np.float64], tuple[int, int]]:
    """Depth takes as long to compress as all the rest, so it has a thread of its own."""

    def frames() -> Iterator[Frame]:
        writes: deque[Future[None]] = deque()
        for number, (frame, depth) in enumerate(shots):
            if depth is not None:
                writes.append(writer.submit(write_depth, path / _DEPTH, number, depth))
            if len(writes) > _DEPTHS_WAITING:
                writes.popleft().result()
            yield frame
        for write in writes:
            write.result()

    with ThreadPoolExecutor(1) as writer:
        return _write_frames(path, frames())


def _write_frames(
    path: Path, frames: Iterable[Frame]
) -> tuple[NDArray[np.float64], tuple[int, int]]:
    """Write the video, and return its times and its width and height."""
    times: list[float] = []
    size = (0, 0)

    def noted() -> Iterator[Frame]:
        nonlocal size
        for time, image in frames:
            times.append(time)
            size = (image.shape[1], image.shape[0])
            yield Frame(time - times[0], image)

    write_timed_video(path / _VIDEO, noted())
    return np.array(times), size


def _describe(
    path: Path,
    source: str,
    times: NDArray[np.float64],
    size: tuple[int, int],
    has_video: bool,
    camera: Camera | None,
    task: str | None,
    origin: Origin | None = None,
    table_height: float = 0.0,
) -> None:
    description = {
        "format_version": FORMAT_VERSION,
        "source": source,
        "task": task,
        "width": size[0],
        "height": size[1],
        "has_video": has_video,
        "camera": asdict(camera) if camera else None,
        "origin": asdict(origin) if origin else None,
        "table_height": table_height,
        "times": _checked_times(times).tolist(),
    }
    write_json(path / _DESCRIPTION, description)


def _checked_times(values: ArrayLike) -> NDArray[np.float64]:
    times = np.asarray(values, float)
    if times.ndim != 1 or not len(times) or not np.isfinite(times).all():
        raise ValueError("frame times must be a list of numbers")
    if (np.diff(times) <= 0).any():
        raise ValueError("frame times must increase")
    return times


def _open_episode(path: Path) -> Episode:
    description = read_json(path / _DESCRIPTION, FORMAT_VERSION)
    try:
        return Episode(
            path=path,
            source=name_as_text(str(description["source"])),
            times=_checked_times(description["times"]),
            width=int(description["width"]),
            height=int(description["height"]),
            has_video=bool(description["has_video"]),
            camera=Camera.from_dict(description["camera"]) if description.get("camera") else None,
            task=description.get("task"),
            origin=_origin(description["origin"]) if description.get("origin") else None,
            table_height=float(description.get("table_height", 0)),
        )
    except MALFORMED as error:
        raise OnlookerError(
            f"{path / _DESCRIPTION} is damaged ({error!r}). Restore it from a copy, or remove "
            "the episode's folder."
        ) from error


def _origin(fields: dict[str, Any]) -> Origin:
    return Origin(str(fields["dataset"]), int(fields["episode"]), str(fields["fingerprint"]))
