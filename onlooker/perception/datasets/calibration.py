"""A recording's calibration, from what it says itself and what the user's rig adds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Marker
from onlooker.core.rig_file import read_rig, stated_camera_keys


@dataclass(frozen=True)
class Calibration:
    source: str
    """Where it was read, for messages."""
    camera: Camera
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()
    depth_scale: float | None = None
    size_stated: bool = True

    def camera_for(self, recording: str, width: int, height: int) -> Camera:
        """Recordings are often scaled down after calibration. A crop cannot be undone."""
        scaled = self.camera.scaled(width / self.camera.width)
        if not self.size_stated and (width, height) != (self.camera.width, self.camera.height):
            raise OnlookerError(
                f"{self.source} does not say which image size camera.fx is for, and {recording} "
                f"is {width} x {height}. Add camera.width and camera.height."
            )
        if abs(scaled.height - height) > 1:
            raise OnlookerError(
                f"{self.source} calibrates images of {self.camera.width} x {self.camera.height}, "
                f"and those of {recording} are {width} x {height}. Calibrate at that size."
            )
        return replace(scaled, height=height)


@dataclass(frozen=True)
class RigCamera:
    path: Path
    camera: Camera
    has_lens: bool
    size_stated: bool = True
    marker: Marker | None = None
    """If there is one, each recording finds its own pose, and `camera` is at the origin."""
    table_height: float = 0.0
    says_where: bool = False
    """It has a pose, a marker or a wrist camera, which overrule a bag's transforms."""


def read_rig_camera(path: Path) -> RigCamera:
    """What a rig leaves out describes the simulated camera, and so no recording."""
    rig, stated = read_rig(path), stated_camera_keys(path)
    placed = "position" in stated and not stated.isdisjoint({"look_at", "quat_wxyz"})
    has_lens = {"fx", "fy"} <= stated
    if not (placed or has_lens or rig.marker):
        raise OnlookerError(
            f"{path} gives neither the camera's pose nor its lens. Its [camera] has: "
            f"{', '.join(sorted(stated)) or 'nothing'}. Run `onlooker calibrate --rig {path}`, "
            "or add a [marker]."
        )
    fixed = placed and rig.wrist_camera is None and rig.marker is None
    camera, sized = rig.camera if fixed else rig.camera.at_origin(), {"width", "height"} <= stated
    says_where = bool(placed or rig.marker or rig.wrist_camera)
    return RigCamera(path, camera, has_lens, sized, rig.marker, rig.table_height, says_where)


def with_rig(own: Calibration | None, rig: RigCamera | None) -> Calibration | None:
    """The recording's own lens, which knows the distortion, at the rig's pose."""
    if rig is None:
        return own
    if own is None:
        stated = Calibration(str(rig.path), rig.camera, size_stated=rig.size_stated)
        return stated if rig.has_lens else None
    placed = replace(own.camera, position=rig.camera.position, rotation=rig.camera.rotation)
    return replace(own, camera=placed)


def lensless(recording: str, rig: RigCamera) -> OnlookerError:
    return OnlookerError(
        f"The lens of {recording} is not calibrated, so {rig.path} cannot place it. Write "
        "camera.width, height, fx, fy, cx and cy there, or give a camera_info.yaml: beside what "
        "you import, or as `record --lens`."
    )


def uncalibrated(path: Path, found: str, rig: RigCamera | None) -> OnlookerError:
    lacking = f", and {rig.path} has no camera.fx and camera.fy" if rig else ""
    return OnlookerError(
        f"{path} has depth but no calibration{lacking}. Found: {found}. Give --rig a file from "
        "`onlooker calibrate`, or import with --depth none."
    )
