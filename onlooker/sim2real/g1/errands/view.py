"""The chest camera's newest picture, and where the camera was when it took it."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.core.rotations import matrix_of
from onlooker.envs.rooms.camera import BODY_CAMERA, camera_at, moved
from onlooker.perception.lens import straightened
from onlooker.perception.ros_images import camera_of, colour_of
from onlooker.policies.motion.clips.clip import MAX_SIDE_PIXELS
from onlooker.runtime.blending import heading_of
from onlooker.sim2real.g1.errands.settings import Settings
from onlooker.sim2real.g1.errands.stance import Stance

_REACH, _LOWEST, _HIGHEST = 0.4, 0.7, 1.6  # Metres, within which a camera is on the trunk.


class View(NamedTuple):
    pixels: np.ndarray
    camera: Camera
    """From the floor under the pelvis, with x ahead."""
    pose: np.ndarray
    """The robot's, as `Stance` gives it."""


def standing_camera(rig_file: Path | None) -> Camera:
    """What the rig leaves out is as on the simulated G1."""
    if rig_file is None:
        return BODY_CAMERA
    rig = read_rig(rig_file, Rig(camera=BODY_CAMERA))
    x, y, z = rig.camera.position
    if rig.marker or rig.wrist_camera or math.hypot(x, y) > _REACH or not _LOWEST < z < _HIGHEST:
        raise OnlookerError(
            f"The camera of {rig_file} is not on the G1's trunk. Give a rig with only a [camera], "
            "as seen from the floor under the pelvis."
        )
    return rig.camera


class Feed:
    """It is given ROS's messages, and reads them only when it is asked to look."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._standing = settings, standing_camera(settings.rig)
        self.info: Any = None
        self._image: Any = None
        self._taken = self._arrived = -math.inf

    def add(self, image: Any, taken: float, now: float) -> None:
        self._image, self._taken, self._arrived = image, taken, now

    def look(self, stance: Stance, now: float) -> View:
        self._check(now)
        image, info = self._image, self.info
        lens, distortion = camera_of(info, self._standing), (info.distortion_model, tuple(info.d))
        pixels = Image.fromarray(straightened(colour_of(image), lens, *distortion, True))
        lens = lens.scaled(min(1, MAX_SIDE_PIXELS / max(lens.width, lens.height)))
        pixels = pixels.resize((lens.width, lens.height), Image.Resampling.BOX)
        pose = stance.still_at(self._taken)
        half = heading_of(pose[3:7]) / 2
        back = matrix_of((np.cos(half), 0, 0, -np.sin(half)))
        camera = moved(camera_at(pose, lens), back, -back @ (*pose[:2], 0))
        return View(np.array(pixels), camera, pose)

    def _check(self, now: float) -> None:
        image, info, settings = self._image, self.info, self._settings
        topic, timeout = settings.colour_topic, settings.picture_timeout
        if image is None or info is None:
            raise OnlookerError(
                f"Nothing has come from {topic if image is None else settings.info_topic}. Start "
                "the camera. If it sends best effort, set the parameter reliable to false."
            )
        if (late := self._arrived - self._taken) > timeout or late < -timeout / 5:
            raise OnlookerError(
                f"A picture on {topic} is stamped {abs(late):.2f} s "
                f"{'before' if late > 0 else 'after'} it came. Synchronise the camera's clock "
                "with this computer's, or speed up its link."
            )
        if (age := now - self._taken) > timeout:
            raise OnlookerError(
                f"The last picture on {topic} is {age:.1f} s old. Check that the camera runs."
            )
        if (image.width, image.height) != (info.width, info.height):
            raise OnlookerError(
                f"{topic} is {image.width}x{image.height}, and {settings.info_topic} is for "
                f"{info.width}x{info.height}. Give the topics of one camera."
            )
