"""From nothing to an exported mug policy: the reader, then the teacher, then both in one file."""

import time
from pathlib import Path

from onlooker.core.progress import Progress
from onlooker.core.rig import Rig
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.worlds import MugWorlds
from onlooker.policies.grasping.control import Control, Frames
from onlooker.policies.grasping.distilling import distil_reader
from onlooker.policies.grasping.practice import GraspPractice
from onlooker.policies.grasping.student import Student
from onlooker.policies.networks import seeded
from onlooker.policies.training import Schedule, Trainer, TrainingRecord

READER_FILE = "reader.safetensors"
SCHEDULE = Schedule(mastery=0.95, attempts=600, cool_down=200, max_iterations=1500)
_MUGS = 3000
_READER_SHARE_OF_TIME = 0.3


def train_student(
    run: Path,
    rig: Rig,
    *,
    seed: int,
    device: str,
    num_worlds: int,
    seconds: float,
    progress: Progress,
    frames: Frames | None = None,
    schedule: Schedule = SCHEDULE,
    reader_file: Path | None = None,
    reader_effort: float = 1.0,
) -> tuple[Student, TrainingRecord]:
    """Carries on from whatever `run` holds."""
    deadline, frames = time.monotonic() + seconds, frames or Frames()
    reader = distil_reader(
        reader_file or run / READER_FILE,
        rig,
        frames,
        seed,
        device,
        _READER_SHARE_OF_TIME * seconds,
        progress,
        reader_effort,
    )
    control, record = train_teacher(
        run,
        rig,
        seed=seed,
        device=device,
        num_worlds=num_worlds,
        seconds=deadline - time.monotonic(),
        progress=progress,
        frames=frames,
        schedule=schedule,
    )
    return Student(reader, control), record


def train_teacher(
    run: Path,
    rig: Rig,
    *,
    seed: int,
    device: str,
    num_worlds: int,
    seconds: float,
    progress: Progress,
    frames: Frames | None = None,
    schedule: Schedule = SCHEDULE,
) -> tuple[Control, TrainingRecord]:
    deadline = time.monotonic() + seconds
    progress("train", 0.0, f"building {num_worlds} worlds")
    worlds = MugWorlds(generate_mugs(_MUGS, seed), num_worlds, seed=seed, device=device, rig=rig)
    with seeded(seed):
        control = Control(rig, frames or Frames())
    trainer = Trainer(GraspPractice(control, worlds), run, schedule)
    trainer.train(deadline - time.monotonic(), progress)
    return control, trainer.record
