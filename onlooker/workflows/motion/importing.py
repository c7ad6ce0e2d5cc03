"""`import --sentences`: human motions, with or without a chest camera's video, become clips."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.perception.video import Image, read_video
from onlooker.policies.motion.clips.captions import join_captions
from onlooker.policies.motion.clips.clip import (
    MAX_SECONDS,
    MIN_SECONDS,
    Clip,
    Origin,
    excerpt,
    pieces,
)
from onlooker.policies.motion.clips.clocks import Turning, align, turn_between
from onlooker.policies.motion.clips.sentences import Span, check_spans, read_spans
from onlooker.policies.motion.clips.store import add_clips, check_destination
from onlooker.policies.motion.files import is_g1_file
from onlooker.policies.motion.human.body import Human
from onlooker.policies.motion.human.reading import SUFFIXES, read_human
from onlooker.workflows.importing import ImportedEpisode, ImportResult
from onlooker.workflows.motion.chest_camera import chest_camera
from onlooker.workflows.motion.inputs import Settings, find_motion_files

MAX_CLIPS_OF_VIDEO = 2000
_FLOW_PIXELS = 192
_FLOW_INTERVAL = 1 / 40


def import_filmed(
    video: Path,
    motion: Path,
    sentences: Path,
    out: Path,
    settings: Settings,
    offset: float | None,
    rig: Path | None,
    progress: Progress,
) -> ImportResult:
    """Add a clip for each timed sentence, with the frame at its start."""
    if offset is not None and not math.isfinite(offset):
        raise OnlookerError(f"--offset cannot be {offset}. Give a number of seconds.")
    check_destination(out)
    spans, human = read_spans(sentences), _human(motion, settings)
    parts = [s._replace(start=a, end=b) for s in spans for a, b in pieces(s.start, s.end)]
    if len(parts) > MAX_CLIPS_OF_VIDEO:
        raise OnlookerError(
            f"{sentences} would give over {MAX_CLIPS_OF_VIDEO:,} clips. Check that its times are "
            "in seconds, or import it in parts."
        )
    height, width = next(read_video(video)).image.shape[:2]
    camera = chest_camera(video, width, height, rig)
    turning, images = _watch(video, camera, parts, human.seconds, progress)
    found = align(turning, human, offset, video, motion)
    check_spans(spans, float(turning.times[-1]), human, found.offset)
    fingerprint, clips = _fingerprint(video), []
    for start, end, sentence, _ in parts:
        cut = excerpt(human, start - found.offset, end - found.offset)
        cut, origin = replace(cut, name=f"{human.name}@{start:g}s"), Origin(fingerprint, start, end)
        clips.append(Clip(cut, sentence, human.name, images[start], camera, origin))
    warnings = [f"{motion}: {warning}" for warning in human.warnings] + found.warnings
    warnings += [_cut_up(s.place) for s in spans if len(pieces(s.start, s.end)) > 1]
    result = _stored(out, clips, warnings, progress)
    return replace(result, offset=found.offset, correlation=found.correlation)


def import_captioned(
    paths: Sequence[Path], captions: Path, out: Path, settings: Settings, progress: Progress
) -> ImportResult:
    """Add a clip without an image for each caption of each motion."""
    check_destination(out)
    if other := next((p for p in paths if p.is_file() and p.suffix.lower() not in SUFFIXES), None):
        raise OnlookerError(
            f"{other} is no human motion ({', '.join(SUFFIXES)}). If it is a video, give the "
            "motion of its take with --motion."
        )
    files = [file for file in find_motion_files(paths) if file.suffix.lower() in SUFFIXES]
    joined = join_captions(captions, files)
    if not joined.motions:
        raise OnlookerError(
            f"{captions} has no caption for any of these motions: {_some(files) or 'none'}. It "
            f"names {_some(joined.motionless) or 'them without one'}. Write each motion's file "
            "name and caption there."
        )
    warnings = []
    if joined.uncaptioned:
        warnings.append(f"Left out, for want of a caption: {_some(joined.uncaptioned)}.")
    if joined.motionless:
        warnings.append(f"Captions without a motion: {_some(joined.motionless)}.")

    def clips() -> Iterator[Clip]:
        for done, (file, own) in enumerate(joined.motions.items()):
            progress("import", done / len(joined.motions), file.name)
            fps = own[0].fps if settings.fps is None else settings.fps
            skeleton = settings.skeleton or own[0].skeleton
            human = _human(file, replace(settings, fps=fps, skeleton=skeleton))
            if human.seconds < MIN_SECONDS:
                raise OnlookerError(
                    f"{file} lasts {human.seconds:.2f} s, and a clip must last at least "
                    f"{MIN_SECONDS} s. Check its frame rate, or remove its caption."
                )
            spans, origin = pieces(0, human.seconds), Origin(_fingerprint(file), 0, human.seconds)
            warnings.extend(f"{file}: {warning}" for warning in human.warnings)
            warnings.extend([_cut_up(str(file))] * (len(spans) > 1))
            for start, end in spans:
                name = f"{human.name}@{start:g}s" if len(spans) > 1 else human.name
                cut = replace(excerpt(human, start, end), name=name)
                yield from (Clip(cut, each.sentence, human.name, origin=origin) for each in own)

    return _stored(out, clips(), warnings, progress)


def _human(file: Path, settings: Settings) -> Human:
    if file.suffix.lower() == ".npz" and file.is_file() and is_g1_file(file):
        raise OnlookerError(f"{file} is a G1's motion. Give the human one that it was made from.")
    return read_human(
        file, fps=settings.fps, bone_map=settings.bone_map, skeleton=settings.skeleton
    )


def _stored(
    out: Path, clips: Iterable[Clip], warnings: list[str], progress: Progress
) -> ImportResult:
    episodes = []

    def noted() -> Iterator[Clip]:
        for clip in clips:
            height, width = (0, 0) if clip.image is None else clip.image.shape[:2]
            name, frames, seconds = clip.human.name, len(clip.human), clip.human.seconds
            facts = (name, clip.source, frames, seconds, width, height)
            episodes.append(ImportedEpisode(*facts, depth=False, sentence=clip.sentence))
            yield clip

    added = add_clips(out, noted())
    if added.unchanged:
        warnings.append(f"Clips that were in {out} already, and are kept once: {added.unchanged}.")
    if added.replaced:
        warnings.append(f"Earlier clips of the same recording that are replaced: {added.replaced}.")
    progress("import", 1.0, f"{len(episodes)} clips")
    return ImportResult(episodes, warnings)


def _watch(
    video: Path, camera: Camera, spans: Sequence[Span], seconds: float, progress: Progress
) -> tuple[Turning, dict[float, Image]]:
    """How the camera turns, and the frame that a player shows at the start of each span."""
    small = camera.scaled(_FLOW_PIXELS / max(camera.width, camera.height))
    due, images = sorted({span.start for span in spans}, reverse=True), {}
    frames = read_video(video)
    _, shown = next(frames)
    before, times, steps = _grey(shown, small), [0.0], []
    for time, image in frames:
        while due and due[-1] < time - 1e-3:
            images[due.pop()] = _resized(shown, camera)
        shown = image
        if time - times[-1] >= _FLOW_INTERVAL:
            progress("import", min(time / seconds, 0.99), video.name)
            after = _grey(image, small)
            steps.append(turn_between(*_followed(before, after), small))
            times.append(time)
            before = after
    images |= dict.fromkeys(due, _resized(shown, camera))
    return Turning(np.array(times), np.reshape(steps, (-1, 3))), images


def _resized(image: Image, camera: Camera) -> Image:
    size = (max(camera.width, 1), max(camera.height, 1))
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


def _grey(image: Image, camera: Camera) -> Image:
    return _resized(np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8), camera)


def _followed(before: Image, after: Image) -> tuple[np.ndarray, np.ndarray]:
    """The pixels (N, 2) of the same corners in both."""
    corners = cv2.goodFeaturesToTrack(before, 80, 0.002, 10)
    if corners is None:
        return np.zeros((0, 2)), np.zeros((0, 2))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, corners, corners.copy(), winSize=(15, 15)
    )
    return corners[found == 1], moved[found == 1]


def _fingerprint(path: Path) -> str:
    """It knows a recording again under another name, without reading all of a long video."""
    with path.open("rb") as file:
        return f"{hashlib.sha256(file.read(2**24)).hexdigest()[:16]}-{path.stat().st_size}"


def _cut_up(what: str) -> str:
    return (
        f"{what} lasts over {MAX_SECONDS} s. It is cut into pieces, each with the whole sentence."
    )


def _some(things: Sequence[object]) -> str:
    return ", ".join(map(str, things[:5])) + f" and {len(things) - 5:,} more" * (len(things) > 5)
