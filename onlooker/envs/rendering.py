"""Pictures of a model's primitive shapes, by ray casting: no screen and no GL library needed."""

from __future__ import annotations

from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.envs.casting import (
    ON_SURFACE,
    PLANE,
    SHAPES,
    PixelRays,
    as_column,
    first_hit,
    geom_rectangles,
    surface_normals,
)
from onlooker.envs.raster import NOTHING, PosedMesh, Window, rasterise

_MUG_BODIES = ("mug", "mug_handle")
_STILL = 1e-5

_LAMP = Camera.looking_at((1.3, 0.75, 3.0), (0.35, 0.0, 0.1), 640, 640, vertical_fov=0.5)
_TO_LAMP = np.array(_LAMP.rotation)[:, 2] * -1
_SHADOW_BIAS = 0.012
_AMBIENT, _HEADLIGHT, _LAMPLIGHT = 0.5, 0.42, 0.33
_SKY = (0.93, 0.94, 0.96)
_MUG = (0.85, 0.35, 0.25)
_TILE = 0.1
_LEVELS, _BRIGHTEST = 256, 1.35


def drawn_geoms(model: mujoco.MjModel) -> np.ndarray:
    """The visible ones, less a mug's: its mesh is drawn in their place."""
    mug = [mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, name) for name in _MUG_BODIES]
    geoms = np.flatnonzero((model.geom_rgba[:, 3] > 0) & ~np.isin(model.geom_bodyid, mug))
    for geom in geoms:
        if model.geom_type[geom] not in SHAPES:
            raise OnlookerError(
                f"Geom {model.geom(geom).name or geom} cannot be drawn. Build the scene from "
                "planes, spheres, capsules, cylinders and boxes."
            )
    return geoms


class Renderer:
    """Draws planes, spheres, capsules, cylinders and boxes, with shadows from one lamp."""

    def __init__(self, model: mujoco.MjModel, camera: Camera) -> None:
        self._eye = _View(model, camera, shaded=True)
        self._lamp = _View(model, _LAMP.scaled(camera.height / _LAMP.height), shaded=False)
        self._blur = ImageFilter.BoxBlur(camera.height / 240)
        colours = np.vstack([model.geom_rgba[:, :3], _SKY, _MUG])
        shades = colours[:, None] * np.linspace(0, _BRIGHTEST, _LEVELS)[:, None]
        self._palette = (shades.clip(0, 1) * 255).round().astype(np.uint8).reshape(-1, 3)

        lamp = self._lamp.camera
        intrinsics = [[lamp.fx, 0, lamp.cx + 0.5], [0, lamp.fy, lamp.cy + 0.5], [0, 0, 1]]
        to_lamp = np.array(intrinsics) @ np.transpose(lamp.rotation)
        self._rays_from_lamp = self._eye.rays(to_lamp, np.s_[:, :])
        self._eye_from_lamp = as_column(to_lamp @ np.subtract(camera.position, lamp.position))

    def render(
        self, geom_xpos: np.ndarray, geom_xmat: np.ndarray, mug: PosedMesh | None = None
    ) -> NDArray[np.uint8]:
        """An RGB image of the geoms at positions (G, 3) and rotations (G, 3, 3)."""
        depth, geom, fill, direct = self._eye.cast(geom_xpos, geom_xmat, mug)
        light = fill + direct * self._lit(depth, self._lamp.cast(geom_xpos, geom_xmat, mug)[0])
        shade = geom * _LEVELS + light * ((_LEVELS - 1) / _BRIGHTEST)
        return self._palette.take(shade.astype(np.intp), axis=0)

    def depth(self, geom_xpos: np.ndarray, geom_xmat: np.ndarray) -> NDArray[np.float32]:
        """Metres along the optical axis, and infinity where there is nothing."""
        depth = self._eye.cast(geom_xpos, geom_xmat)[0]
        return np.where(depth < NOTHING, depth, np.float32(np.inf))

    def _lit(self, depth: np.ndarray, lamp_depth: np.ndarray) -> np.ndarray:
        """How much of the lamp each pixel sees, from 0 to 1."""
        x, y, distance = self._eye_from_lamp + depth * self._rays_from_lamp
        distance = np.maximum(distance, ON_SURFACE)
        # Whatever lies outside the lamp's view lands on this border, and is lit.
        lamp_depth[[0, -1]] = lamp_depth[:, [0, -1]] = np.inf
        side = len(lamp_depth)
        column, row = ((part / distance).clip(0, side - 1).astype(np.int32) for part in (x, y))
        lit = lamp_depth.take(row * side + column) + _SHADOW_BIAS > distance
        soft = Image.fromarray(lit * np.uint8(255)).filter(self._blur)
        return np.asarray(soft) * np.float32(1 / 255)


class _Layer(NamedTuple):
    window: Window
    channels: np.ndarray


class _View:
    """A depth buffer. Each geom is cast within its own rectangle, and again only once it moves."""

    def __init__(self, model: mujoco.MjModel, camera: Camera, shaded: bool) -> None:
        self.camera, self._model, self._shaded = camera, model, shaded
        self._visible = drawn_geoms(model)
        self._rays = PixelRays(camera)
        sky = as_column([NOTHING, model.ngeom, 1, 0] if shaded else [NOTHING])
        self._sky = np.broadcast_to(sky, (len(sky), camera.height, camera.width))
        self._poses = np.full((model.ngeom, 12), np.inf)
        self._layers: dict[int, _Layer] = {}

    def rays(self, from_base: np.ndarray, window: Window) -> np.ndarray:
        """The pixels' rays in another frame."""
        return self._rays(from_base @ self.camera.rotation, window)

    def cast(
        self, geom_xpos: np.ndarray, geom_xmat: np.ndarray, mug: PosedMesh | None = None
    ) -> np.ndarray:
        """Channels (C, H, W): depth and, if shaded, geom number, fill light and lamplight."""
        poses = np.hstack([geom_xpos, geom_xmat.reshape(-1, 9)])
        moved = np.abs(poses - self._poses).max(axis=1) > _STILL
        self._poses[moved] = poses[moved]
        low, high = geom_rectangles(self._model, self.camera, geom_xpos, geom_xmat)
        picture = self._sky.copy()
        for geom in self._visible.tolist():
            if moved[geom]:
                window = np.s_[low[geom, 1] : high[geom, 1], low[geom, 0] : high[geom, 0]]
                self._layers[geom] = self._layer(geom, geom_xpos[geom], geom_xmat[geom], window)
        mesh_layers = [] if mug is None else [self._mesh_layer(mug)]
        for (rows, columns), channels in [*self._layers.values(), *mesh_layers]:
            below = picture[:, rows, columns]
            np.copyto(below, channels, where=channels[0] < below[0])
        return picture

    def _layer(
        self, geom: int, position: np.ndarray, rotation: np.ndarray, window: Window
    ) -> _Layer:
        shape, size = self._model.geom_type[geom], self._model.geom_size[geom].tolist()
        eye = as_column((self.camera.position - position) @ rotation)
        rays = self.rays(rotation.T, window)
        # A ray that misses takes the root of a negative number, and NaN is never nearest.
        with np.errstate(all="ignore"):
            depth = first_hit(shape, size, eye, rays)
            depth[~(depth > 0)] = NOTHING
            if not self._shaded:
                return _Layer(window, depth[None])
            points = eye + depth * rays
            normals = surface_normals(shape, size, points)
            channels = self._shade(depth, geom, normals, rotation)
        if shape == PLANE:
            channels[2] += _tiles(points, depth)
        return _Layer(window, channels)

    def _mesh_layer(self, mug: PosedMesh) -> _Layer:
        window, depth = rasterise(*mug, self.camera)
        if not self._shaded or min(depth.shape) < 2:
            return _Layer(window, depth[None])
        # Of a pixel's two neighbours along an axis, the nearer is on the same surface.
        points, tangents = depth * self.rays(np.eye(3), window), []
        for axis in (1, 2):
            steps = np.diff(points, axis=axis)
            before, after = (
                np.take(steps, np.arange(-n, steps.shape[axis] + 1 - n), axis, mode="clip")
                for n in (1, 0)
            )
            tangents.append(np.where((before**2).sum(0) < (after**2).sum(0), before, after))
        normals = np.cross(tangents[0], tangents[1], axis=0)
        normals /= np.linalg.norm(normals, axis=0) + 1e-20
        return _Layer(window, self._shade(depth, self._model.ngeom + 1, normals, np.eye(3)))

    def _shade(
        self, depth: np.ndarray, colour: int, normals: np.ndarray, rotation: np.ndarray
    ) -> np.ndarray:
        lights = np.stack([-np.asarray(self.camera.rotation)[:, 2], _TO_LAMP]) @ rotation
        facing = np.einsum("li,ihw->lhw", lights.astype(np.float32), normals).clip(0, 1)
        channels = np.empty((4, *depth.shape), np.float32)
        channels[0], channels[1] = depth, colour
        channels[2], channels[3] = _AMBIENT + _HEADLIGHT * facing[0], _LAMPLIGHT * facing[1]
        return channels


def _tiles(points: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """A faint chequer that shows the perspective, and fades before it would shimmer."""
    waves = np.sin(points[0] * (np.pi / _TILE)) * np.sin(points[1] * (np.pi / _TILE))
    return np.asarray(0.06 + 0.014 * (12 * waves).clip(-1, 1) * (2.5 - depth).clip(0, 1))
