"""`generate`: a G1 motion for what is seen and asked."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.files import check_new_file
from onlooker.core.parsing import check_size
from onlooker.core.progress import Progress
from onlooker.envs.rooms.things import Thing
from onlooker.perception.datasets.image_files import UNREADABLE_IMAGE
from onlooker.policies.devices import resolve_device
from onlooker.policies.library import find_generator
from onlooker.policies.motion.files import save_motion
from onlooker.policies.motion.generation.generator import Generator
from onlooker.policies.motion.generation.planner import Planner
from onlooker.policies.motion.retargeting.retarget import retarget
from onlooker.policies.seeds import check_seed
from onlooker.workflows.motion.chest_camera import chest_camera

_MOST_PIXELS, _SMALLEST_SIDE, _MOST_SAMPLES = 50_000_000, 32, 1024


@dataclass(frozen=True)
class SeenThing:
    name: str
    x: float
    y: float
    """Metres ahead of the robot, and to its left."""


@dataclass(frozen=True)
class GenerateResult:
    frames: int
    seconds: float
    out: Path
    skill: str
    target: SeenThing | None
    seen: list[SeenThing]
    planning_seconds: float
    """From picture and sentence to the G1's motion, with the models loaded."""
    warnings: list[str]


def generate(
    image: Path,
    text: str,
    out: Path,
    *,
    policy: str | Path,
    rig: Path | None,
    samples: int,
    seed: int,
    device: str,
    progress: Progress,
) -> GenerateResult:
    check_seed(seed)
    if not 1 <= samples <= _MOST_SAMPLES:
        raise OnlookerError(f"--samples is {samples}. Choose from 1 to {_MOST_SAMPLES}.")
    device = resolve_device(device)
    check_new_file(out, "--out", ".npz")
    pixels, camera = _read_picture(image, rig)
    progress("generate", 0.0, "loading the models")
    generator = Generator.load(find_generator(policy))
    generator.warm_up(device)
    began = time.perf_counter()
    planner = Planner(generator, text, pixels, camera, seed, samples)
    motion = replace(retarget(planner.choice.human), name=out.stem)
    took, target = time.perf_counter() - began, planner.situation.target
    save_motion(out, motion)
    progress("generate", 1.0, out.name)
    seen = [_described(thing) for thing in planner.seen.things]
    skill, named = planner.errand.skill, _described(target) if target else None
    warnings = [*planner.warnings, *motion.warnings]
    return GenerateResult(len(motion), motion.seconds, out, skill, named, seen, took, warnings)


def _described(thing: Thing) -> SeenThing:
    return SeenThing(f"{thing.colour} {thing.group}", float(thing.x), float(thing.y))


def _read_picture(path: Path, rig: Path | None) -> tuple[np.ndarray, Camera]:
    try:
        check_size(path)
        with Image.open(path) as opened:
            if opened.width * opened.height > _MOST_PIXELS or min(opened.size) < _SMALLEST_SIDE:
                raise OnlookerError(
                    f"{path} has {opened.width} x {opened.height} pixels. Give a picture at least "
                    f"{_SMALLEST_SIDE} a side, and of at most {_MOST_PIXELS // 10**6} megapixels."
                )
            if opened.mode.startswith(("I", "F")):
                raise OnlookerError(f"{path} looks like a depth image. Give the colour picture.")
            picture = ImageOps.exif_transpose(opened).convert("RGB")
    except UNREADABLE_IMAGE as error:
        raise OnlookerError(
            f"{path} cannot be read as a picture ({error}). Give a whole PNG or JPEG file."
        ) from error
    camera = chest_camera(path, *picture.size, rig)
    return np.array(picture.resize((camera.width, camera.height), Image.Resampling.BOX)), camera
