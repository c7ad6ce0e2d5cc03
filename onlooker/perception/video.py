"""Video files, read and written one frame at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path

Image = NDArray[np.uint8]
"""Height x width x RGB."""

MAX_SECONDS = 3600
MAX_FRAMES = 216_000
MAX_SIDE_PIXELS = 8192

# FFmpeg would also open text files, and playlists that name other files.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif"
_TIME_BASE = Fraction(1, 90_000)
_BT601 = 6
# Without it, the same frames now and then give other bytes.
_REPEATABLE = {"x264-params": "cpu-independent=1"}
_COPY_AGAIN = "Copy or export it again, or leave it out."


class Frame(NamedTuple):
    time: float
    """Seconds since the first frame."""
    image: Image


def read_video(path: Path) -> Iterator[Frame]:
    """Yield the frames as a player shows them: upright, with square pixels, at their own times.

    Damage may only show at the end, so trust nothing until the iterator is exhausted.
    """
    with _opened(path) as container:
        yield from _displayed_frames(path, container)


def read_stretch(
    path: Path, start: float, count: int, fps: float, *, depth: bool = False
) -> Iterator[np.ndarray]:
    """`count` images from `start` seconds on, out of a file that may hold many recordings."""
    with _opened(path) as container:
        stream = _main_stream(path, container)
        check_resolution(path, stream.width, stream.height)
        if start > 0 and stream.time_base:
            container.seek(round(start / stream.time_base), stream=stream)
        slack, reformatter = 0.5 / fps, VideoReformatter()
        frames = (f for f in _decoded_frames(path, container, stream) if f[0] > start - slack)
        for due in start + np.arange(count) / fps:
            time, frame = next(frames, (0.0, None))
            if frame is None or abs(time - due) > slack:
                raise OnlookerError(
                    f"{path} has no frame at {due:.3f} s, where its dataset lists one. "
                    "Copy or download the dataset again."
                )
            if depth:
                yield _readings(path, frame)
            else:
                yield reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()


def read_depth_video(path: Path) -> Iterator[np.ndarray]:
    """Each frame's values as they are stored, in whatever unit."""
    with _opened(path) as container:
        stream = _main_stream(path, container)
        check_resolution(path, stream.width, stream.height)
        for _, frame in _decoded_frames(path, container, stream):
            yield _readings(path, frame)


def holds_depth(path: Path) -> bool:
    with _opened(path) as container:
        return _is_deep_grey(_main_stream(path, container).format)


def write_video(path: Path, frames: Iterable[Image], fps: float) -> None:
    """Write RGB frames as an H.264 MP4 that browsers play. An odd side gains one pixel."""
    write_timed_video(path, (Frame(index / fps, image) for index, image in enumerate(frames)))


def write_training_video(path: Path, frames: Iterable[Image], fps: int) -> None:
    """As `write_video`, for readers that jump to single frames and trust the declared rate."""
    timed = (Frame(index / fps, image) for index, image in enumerate(frames))
    _encode(path, timed, Fraction(1, fps), fps, {"g": "2"})


def write_timed_video(path: Path, frames: Iterable[Frame]) -> None:
    """As `write_video`, with each frame at its own time."""
    _encode(path, frames, _TIME_BASE, None, {})


def _encode(
    path: Path,
    frames: Iterable[Frame],
    time_base: Fraction,
    rate: int | None,
    options: dict[str, str],
) -> None:
    remaining = iter(frames)
    first = next(remaining, None)
    if first is None:
        raise ValueError(f"no frames to write to {path}")
    height, width = first.image.shape[:2]
    padding = ((0, height % 2), (0, width % 2), (0, 0))
    with (
        atomic_path(path) as temporary,
        av.open(str(temporary.absolute()), "w", "mp4", {"movflags": "faststart"}) as container,
    ):
        # Without B-frames, the container's duration is right at a variable rate too.
        options = {"crf": "18", "preset": "veryfast", "bf": "0", **_REPEATABLE, **options}
        stream = container.add_stream("libx264", rate, options=options)
        stream.width, stream.height = width + width % 2, height + height % 2
        stream.pix_fmt = "yuv420p"
        stream.time_base = stream.codec_context.time_base = time_base
        stream.codec_context.colorspace = _BT601
        reformatter = VideoReformatter()
        pts = -1
        for time, image in chain([first], remaining):
            if image.shape != (height, width, 3):
                raise ValueError(f"frame of shape {image.shape}, expected {(height, width, 3)}")
            even = np.pad(image, padding, mode="edge") if np.any(padding) else image
            rgb = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(even), "rgb24")
            frame = reformatter.reformat(rgb, format="yuv420p", threads=1)
            pts = max(pts + 1, round(time / time_base))
            frame.pts, frame.time_base = pts, time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def check_resolution(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PIXELS:
        raise OnlookerError(
            f"{path} is {width} x {height}, and the limit is {MAX_SIDE_PIXELS} pixels a side. "
            "Scale it down."
        )


def check_length(path: Path, seconds: float, frames: int) -> None:
    if seconds > MAX_SECONDS or frames > MAX_FRAMES:
        raise OnlookerError(
            f"{path} is longer than the limit of {MAX_SECONDS // 60} minutes or {MAX_FRAMES:,} "
            "frames. Split it into one video for each demonstration."
        )


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise OnlookerError(f"{path} {cause}. Give the path of a video.")
    if path.stat().st_size == 0:
        raise OnlookerError(f"{path} is empty (0 bytes). {_COPY_AGAIN}")
    options = {"format_whitelist": _CONTAINERS}
    try:
        with av.open(
            str(path.absolute()), container_options=options, metadata_errors="replace"
        ) as container:
            yield container
    except av.FFmpegError as error:
        raise OnlookerError(
            f"{path} is damaged, cut short or not a video ({error.strerror}). {_COPY_AGAIN}"
        ) from error


def _is_deep_grey(layout: av.VideoFormat | None) -> bool:
    return layout is not None and len(layout.components) == 1 and layout.components[0].bits > 8


def _readings(path: Path, frame: av.VideoFrame) -> np.ndarray:
    if not _is_deep_grey(frame.format):
        raise OnlookerError(
            f"{path} is {frame.format.name}, so it holds a picture of depth and no distances. "
            "Save depth as 16-bit grey (FFV1 in MKV), or import with --depth none."
        )
    return frame.to_ndarray()


def _displayed_frames(path: Path, container: InputContainer) -> Iterator[Frame]:
    stream = _main_stream(path, container)
    check_resolution(path, stream.width, stream.height)
    check_length(path, _declared_end(container, stream) - _start(stream), stream.frames)
    frames = _decoded_frames(path, container, stream)
    start, first = next(frames, (0.0, None))
    if first is None:
        raise OnlookerError(f"{path} holds no frame that can be decoded. {_COPY_AGAIN}")

    width, height = round(first.width * (stream.sample_aspect_ratio or 1)), first.height
    check_resolution(path, width, height)
    matrix = first.side_data.get("DISPLAYMATRIX")
    display = np.eye(3) if matrix is None else np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)
    reformatter = VideoReformatter()
    previous_time = -np.inf
    for count, (stamp, frame) in enumerate(chain([(start, first)], frames), 1):
        time = stamp - start
        check_length(path, time, count)
        if time < previous_time:
            raise OnlookerError(
                f"{path} has frame times that run backwards at {previous_time:.2f} s. {_COPY_AGAIN}"
            )
        if time > previous_time:  # Of frames that share a time, a player shows only one.
            rgb = reformatter.reformat(frame, width, height, "rgb24", threads=1)
            yield Frame(time, _upright(np.asarray(rgb.to_ndarray(), np.uint8), display))
        previous_time = time


def _main_stream(path: Path, container: InputContainer) -> av.VideoStream:
    for stream in container.streams.video:
        if stream.disposition & Disposition.attached_pic:
            continue
        if stream.codec_context is None:
            raise OnlookerError(f"{path} uses an unknown video codec. Export it as H.264.")
        return stream
    raise OnlookerError(f"{path} has no video track. {_COPY_AGAIN}")


def _decoded_frames(
    path: Path, container: InputContainer, stream: av.VideoStream
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Decode in display order, refusing what FFmpeg would conceal or pass over in silence."""
    size = path.stat().st_size
    if any(entry.pos + entry.size > size for entry in stream.index_entries):
        raise OnlookerError(f"{path} is cut short: its last frames are missing. {_COPY_AGAIN}")
    declared_end = _declared_end(container, stream)
    reached = 0.0
    slots: deque[int | None] = deque()
    # Sound counts too: a container's duration is that of its longest track.
    for packet in container.demux():
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None and packet.time_base is not None:
            reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index != stream.index:
            continue
        frames = stream.decode(packet)
        if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
            raise OnlookerError(f"{path} is damaged or cut short at {reached:.2f} s. {_COPY_AGAIN}")
        if container.format.name == "avi":  # It has no display times, only slots filled in turn.
            slots.append(packet.dts)
        for frame in frames:
            stamp = slots.popleft() if slots else frame.best_effort_timestamp
            if stamp is None or stream.time_base is None:
                raise OnlookerError(f"{path} has frames without times. Export it as MP4.")
            yield float(stamp * stream.time_base), frame
    # Muxers disagree about how long the last frame lasts, and pad sound.
    slack = 1.5 / float(stream.average_rate or 1) + (0.25 if container.streams.audio else 0)
    fully_indexed = 0 < stream.frames <= len(stream.index_entries)
    if declared_end - reached > slack and not fully_indexed:
        raise OnlookerError(
            f"{path} is cut short: it stops at {reached:.2f} s of {declared_end:.2f} s. "
            f"{_COPY_AGAIN}"
        )


def _start(stream: av.VideoStream) -> float:
    return float((stream.start_time or 0) * (stream.time_base or 0))


def _declared_end(container: InputContainer, stream: av.VideoStream) -> float:
    """The time at which the header says that the file ends, or 0 if it does not say."""
    time_base = stream.time_base or 0
    if container.format.name == "avi":  # FFmpeg shrinks a cut AVI's duration to fit the file.
        return float(stream.frames * time_base)
    if stream.duration and "matroska" not in container.format.name:
        return _start(stream) + float(stream.duration * time_base)
    return (container.duration or 0) / av.time_base


def _upright(image: Image, display: NDArray[np.generic]) -> Image:
    """Apply the quarter turns and mirroring of a display matrix."""
    (a, b), (c, d) = display[:2, :2].astype(float)
    if abs(b) > abs(a):
        image, a, d = image.swapaxes(0, 1), c, b
    return np.ascontiguousarray(image[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])
