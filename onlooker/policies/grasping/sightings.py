"""Mugs as the robot will see them, in noisy depth and the estimated frame, with their grips."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from onlooker.core.camera import Camera
from onlooker.core.rig import Rig
from onlooker.envs.depth_camera import DepthCamera, displaced
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.grip import grips
from onlooker.envs.mugs.mug import Mug
from onlooker.envs.mugs.placement import draw_placements
from onlooker.perception.mug.depth import DepthImage
from onlooker.perception.mug.frame import NoMug
from onlooker.perception.mug.search import Found, search
from onlooker.perception.mug.view import View, render_view

VIEWS_PER_SIGHTING = 4
# Standard deviations in metres and radians: of the camera's mount, its calibration, and the frame.
_MOUNT, _CALIBRATION, _FRAME = (0.025, 0.03), (0.0015, 0.002), (0.004, 0.08)
_NOISE_SCALE, _HOLES_SCALE = (0.5, 1.8), (0.0, 3.0)
_FLOOR, _WINDOW_RADIUS = 0.011, 0.135


class Examples(NamedTuple):
    views: np.ndarray
    inverted: np.ndarray
    targets: np.ndarray
    """The reader's, in each view's frame."""


def believed_camera(camera: Camera, rng: np.random.Generator) -> Camera:
    """What a calibration of `camera` would give."""
    return displaced(camera, rng, *_CALIBRATION)


def sight_mugs(count: int, seed: int, rig: Rig, view: View, turned: bool) -> Examples:
    """`count` new mugs, in both poses. Unless `turned`, views keep the base frame's heading."""
    rng, mugs = np.random.default_rng(seed), generate_mugs(count, seed)
    all_grips = grips(mugs).reshape(-1, 3)
    placed = draw_placements(all_grips, rig, rng)
    views, flags, targets = [], [], []
    for index, (position, yaw, (x, z, lean)) in enumerate(zip(*placed[:2], all_grips, strict=True)):
        mug, inverted = mugs[index // 2], bool(index % 2)
        grip = position + np.array([x * np.cos(yaw), x * np.sin(yaw), z])
        with suppress(NoMug):
            found = _sight(mug, position, yaw, inverted, rig, rng)
            points = found.points
            for _ in range(VIEWS_PER_SIGHTING):
                error = rng.normal(size=3) * rng.uniform(0, 1.5)
                origin = np.add(found.frame.origin, (*(_FRAME[0] * error[:2]), 0))
                view_yaw = (found.frame.yaw + _FRAME[1] * error[2]) * turned
                views.append(render_view(points, origin, view_yaw, view))
                flags.append(found.frame.inverted)
                local = Rotation.from_euler("z", -view_yaw).apply(grip - origin)
                heading = yaw - view_yaw
                targets.append([*local, np.cos(heading), np.sin(heading), lean, mug.height])
    return Examples(
        np.array(views, np.float16).reshape(-1, *view.shape),
        np.array(flags, np.float32),
        np.array(targets, np.float32).reshape(len(views), 7),
    )


def _sight(
    mug: Mug, position: np.ndarray, yaw: float, inverted: bool, rig: Rig, rng: np.random.Generator
) -> Found:
    noise = replace(
        rig.depth_noise,
        axial=rig.depth_noise.axial * rng.uniform(*_NOISE_SCALE),
        holes=rig.depth_noise.holes * rng.uniform(*_HOLES_SCALE),
    )
    camera = displaced(rig.camera, rng, *_MOUNT)
    believed = believed_camera(camera, rng)
    blank = np.empty((camera.height, camera.width), np.uint16)
    top = rig.table_height + mug.height
    window = DepthImage(blank, camera, rig.table_height).window_around(
        position, _WINDOW_RADIUS, top
    )
    quat = np.roll(Rotation.from_euler("xz", (np.pi * inverted, yaw)).as_quat(), 1)
    depth = DepthCamera(None, replace(rig, depth_noise=noise), mug.mesh, camera).render(
        rng, position + np.array([0, 0, inverted * mug.height]), quat, window=window
    )
    return search(DepthImage(depth, believed, rig.table_height), rig.table_height + _FLOOR, None)
