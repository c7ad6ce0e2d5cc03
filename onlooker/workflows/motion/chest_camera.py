"""The camera that a first-person picture was taken with."""

from dataclasses import replace
from pathlib import Path

from onlooker.core.camera import UNTURNED, Camera
from onlooker.core.errors import OnlookerError
from onlooker.envs.rooms.camera import BODY_CAMERA
from onlooker.perception.datasets.calibration import read_rig_camera, with_rig
from onlooker.policies.motion.clips.clip import MAX_SIDE_PIXELS


def chest_camera(source: Path, width: int, height: int, rig_file: Path | None) -> Camera:
    """For the picture once it is shrunk. What the rig leaves out is as on the G1's chest."""
    rig = read_rig_camera(rig_file) if rig_file else None
    focal, centre = width / 2, ((width - 1) / 2, (height - 1) / 2)
    camera = Camera(width, height, focal, focal, *centre, (0, 0, 0), UNTURNED)
    if lens := with_rig(None, rig):
        camera = lens.camera_for(str(source), width, height)
    placed = rig.camera if rig and rig.says_where else BODY_CAMERA
    if rig and placed == placed.at_origin():
        raise OnlookerError(
            f"{rig.path} places its camera by a marker or on a wrist. Give a rig with only a "
            "[camera], as seen from the floor under the pelvis."
        )
    camera = replace(camera, position=placed.position, rotation=placed.rotation)
    return camera.scaled(min(1, MAX_SIDE_PIXELS / max(width, height)))
