"""Films a policy, with its stage and progress drawn on the frames."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from onlooker.core.files import check_new_file
from onlooker.core.progress import Progress
from onlooker.envs.rendering import Renderer
from onlooker.perception.video import write_video
from onlooker.workflows.drawing import INK, stage_colour
from onlooker.workflows.play.moment import Moment, Rollout

_FONT = ImageFont.load_default(18)
_BANNER = 56
_MARGIN = 14
_GAP = 6


def film(rollout: Rollout, episodes: int, path: Path, progress: Progress) -> None:
    check_new_file(path, "--video", ".mp4")
    stages, renderer_of = rollout.stages, lru_cache(1)(partial(Renderer, camera=rollout.camera))

    def picture_of(moment: Moment) -> np.ndarray:
        if moment.picture is not None:
            return moment.picture
        positions = moment.geom_xpos + moment.shift
        return renderer_of(rollout.model).render(positions, moment.geom_xmat, moment.mug)

    def frames() -> Iterator[np.ndarray]:
        for episode in range(episodes):
            for moment in rollout.episode():
                done = (episode + (moment.stage + moment.progress) / stages) / episodes
                progress("play", min(done, 0.99), f"episode {episode + 1} of {episodes}")
                yield _captioned(picture_of(moment), moment, stages)

    write_video(path, frames(), 1 / rollout.period)
    progress("play", 1.0, path.name)


def _captioned(frame: np.ndarray, moment: Moment, stages: int) -> np.ndarray:
    """The banner is on top, where a player's controls do not cover it."""
    width = frame.shape[1]
    banner = Image.new("RGB", (width, _BANNER), INK)
    draw = ImageDraw.Draw(banner)
    draw.text((_MARGIN, 8), moment.caption, "white", _FONT)
    clock = f"{moment.seconds:.1f} s"
    draw.text((width - _MARGIN, 8), clock, "#aab3c2", _FONT, anchor="ra")
    pitch = (width - 2 * _MARGIN + _GAP) / stages
    for stage in range(stages):
        left, length = _MARGIN + stage * pitch, pitch - _GAP
        draw.rectangle((left, 38, left + length, 45), "#414b5c")
        if filled := min(max(moment.stage + moment.progress - stage, 0), 1):
            draw.rectangle((left, 38, left + filled * length, 45), stage_colour(stage))
    if moment.inset is not None:
        rows, columns = moment.inset.shape[:2]
        frame[_MARGIN : _MARGIN + rows, -_MARGIN - columns : -_MARGIN] = moment.inset
    return np.vstack([np.asarray(banner), frame])
