"""`record`: a scripted expert demonstrates a task in simulation."""

from __future__ import annotations

from itertools import islice
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import locked_folder
from onlooker.core.progress import Progress, silent
from onlooker.core.rig import Rig
from onlooker.envs.depth_camera import DepthCamera
from onlooker.envs.expert import demonstrate
from onlooker.envs.rendering import Renderer
from onlooker.envs.scene import build_model
from onlooker.envs.task import Task
from onlooker.envs.tasks import MANISKILL, REGIONS, make_task
from onlooker.perception.store import add_episode, check_destination, stored_episodes
from onlooker.policies.seeds import check_seed
from onlooker.workflows.record_result import RecordResult as RecordResult
from onlooker.workflows.task_flags import check_flags
from onlooker.workflows.venues import venue_for

_BULK_VIDEO_SCALE = 0.5


def record(
    task: str,
    out: Path,
    *,
    episodes: int = 25,
    seed: int = 0,
    depth: bool = False,
    variant: str | None = None,
    progress: Progress = silent,
) -> RecordResult:
    """Add `episodes` demonstrations, with video, graphs and calibration, to the folder `out`.

    With `depth` they are full size, as an RGB-D camera would give them.
    """
    chosen = None if task == REGIONS or task.startswith(MANISKILL) else make_task(task)
    venue = venue_for(task, variant)
    check_flags(task, depth=depth)
    check_seed(seed)
    if episodes < 1:
        raise OnlookerError(f"--episodes is {episodes}. Ask for at least 1.")
    check_destination(out, task)
    with locked_folder(out):
        total = len(stored_episodes(out)) + episodes
        if chosen is None:
            venue.record(out, total, seed, total, None, progress)
            return RecordResult(episodes, total, out)
        record_episodes(
            chosen,
            out,
            count=total,
            seed=seed,
            videos=total,
            video_scale=1.0 if depth else _BULK_VIDEO_SCALE,
            depth=depth,
            progress=progress,
        )
    return RecordResult(episodes, total, out)


def record_episodes(
    task: Task,
    folder: Path,
    *,
    count: int,
    seed: int,
    videos: int,
    video_scale: float = 1.0,
    depth: bool = False,
    rig: Rig | None = None,
    progress: Progress = silent,
) -> None:
    """Top the locked `folder` up to `count` episodes, the first `videos` of them with video.

    Episode n is the seed's nth demonstration, so recording in parts repeats none.
    """
    stored = stored_episodes(folder)
    missing = count - len(stored)
    if missing <= 0:
        return
    progress("record", 0.0, f"0 of {missing} demonstrations")
    first = int(stored[-1].name.rpartition("_")[2]) + 1 if stored else 0
    rig = rig or Rig()
    camera = rig.camera.scaled(video_scale)
    model = build_model(task, rig)
    renderer, sensor = Renderer(model, camera), DepthCamera(model, rig, None, camera)
    for done, shown in enumerate(islice(demonstrate(task, seed, rig), first, first + missing), 1):
        frames = map(renderer.render, shown.geom_xpos, shown.geom_xmat)
        noise = np.random.default_rng([seed, first + done])
        depths = (
            sensor.render(noise, geom_xpos=xpos, geom_xmat=xmat)
            for xpos, xmat in zip(shown.geom_xpos, shown.geom_xmat, strict=True)
        )
        add_episode(
            folder,
            source=f"scripted {task.name}, seed {seed}",
            times=shown.graph.times,
            frames=frames if len(stored) + done <= videos else None,
            depths=depths if depth else None,
            graph=shown.graph,
            camera=camera,
            task=task.name,
        )
        progress("record", done / missing, f"{done} of {missing} demonstrations")
