"""Films a policy, with its stage and progress drawn on the frames."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.envs.rendering import Renderer
from onlooker.perception.video import write_video
from onlooker.workflows.drawing import INK, stage_colour
from onlooker.workflows.play.rollout import Moment, Rollout

_CAMERA = Camera.looking_at((1.25, -0.78, 0.72), (0.38, 0.05, 0.18), 640, 424, vertical_fov=0.55)
_FONT = ImageFont.load_default(18)
_BANNER = 56
_MARGIN = 14
_GAP = 6


def film(rollout: Rollout, episodes: int, path: Path, progress: Progress) -> None:
    _check_destination(path)
    renderer, stages = Renderer(rollout.simulation.model, _CAMERA), len(rollout.policy.stages)

    def frames() -> Iterator[np.ndarray]:
        for episode in range(episodes):
            for moment in rollout.episode():
                done = (episode + (moment.stage + moment.progress) / stages) / episodes
                progress("play", min(done, 0.99), f"episode {episode + 1} of {episodes}")
                image = renderer.render(moment.geom_xpos, moment.geom_xmat)
                yield _captioned(image, moment, stages)

    write_video(path, frames(), 1 / rollout.simulation.period)
    progress("play", 1.0, path.name)


def _check_destination(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise OnlookerError(f"{path} already exists. Give --video a new file, or remove that one.")
    if path.suffix.lower() != ".mp4":
        raise OnlookerError(f"{path} would be an MP4 file. Give --video a name that ends in .mp4.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise OnlookerError(
            f"{path} cannot be written ({error.strerror}). Give --video a file elsewhere."
        ) from error


def _captioned(frame: np.ndarray, moment: Moment, stages: int) -> np.ndarray:
    """The banner is on top, where a player's controls do not cover it."""
    width = frame.shape[1]
    banner = Image.new("RGB", (width, _BANNER), INK)
    draw = ImageDraw.Draw(banner)
    draw.text((_MARGIN, 8), moment.caption, "white", _FONT)
    clock = f"{float(moment.graph.times):.1f} s"
    draw.text((width - _MARGIN, 8), clock, "#aab3c2", _FONT, anchor="ra")
    pitch = (width - 2 * _MARGIN + _GAP) / stages
    for stage in range(stages):
        left, length = _MARGIN + stage * pitch, pitch - _GAP
        draw.rectangle((left, 38, left + length, 45), "#414b5c")
        if filled := min(max(moment.stage + moment.progress - stage, 0), 1):
            draw.rectangle((left, 38, left + filled * length, 45), stage_colour(stage))
    return np.vstack([np.asarray(banner), frame])
