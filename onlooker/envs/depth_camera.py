"""What a depth camera reports of one world: primitive shapes, a mug's true mesh, and noise."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage, special
from scipy.spatial.transform import Rotation

from onlooker.core.camera import Camera
from onlooker.core.rig import DepthNoise, Rig
from onlooker.envs.casting import PixelRays, as_column, first_hit, geom_rectangles
from onlooker.envs.raster import Window, rasterise
from onlooker.envs.rendering import drawn_geoms

if TYPE_CHECKING:
    from trimesh import Trimesh

_FAR = 10.0
# Moves this small shift the mug by a twentieth of a pixel.
_STILL = 5e-5
_NOISE_SHIFTS = 512
_NOISE_BLUR, _HOLE_BLUR = 2.0, 5.0


def displaced(camera: Camera, rng: np.random.Generator, metres: float, radians: float) -> Camera:
    """The camera, moved and turned at random with these standard deviations on each axis."""
    turn = Rotation.from_rotvec(rng.normal(0, radians, 3)).as_matrix()
    return camera.placed(turn @ camera.rotation, rng.normal(camera.position, metres))


class DepthCamera:
    """One episode's camera. Making one is cheap.

    It draws the visible geoms of `model`, but `mesh` in place of those of the mug's bodies.
    With no model the mug stands on a bare table, and with no mesh there is no mug.
    """

    def __init__(
        self,
        model: mujoco.MjModel | None,
        rig: Rig,
        mesh: Trimesh | None,
        camera: Camera | None = None,
    ) -> None:
        self.camera = camera = camera or rig.camera
        self._model, self._rig = model, rig
        self._rotation = np.asarray(camera.rotation)
        self._rays = PixelRays(camera)
        self._mesh = mesh
        self._mug_pose = np.full(7, np.inf)
        self._mug_patch: tuple[Window, np.ndarray]
        if model is not None:
            self._geoms = drawn_geoms(model)

    def render(
        self,
        rng: np.random.Generator | None,
        mug_position: ArrayLike = (0, 0, 0),
        mug_quat_wxyz: ArrayLike = (1, 0, 0, 0),
        geom_xpos: ArrayLike = (),
        geom_xmat: ArrayLike = (),
        window: Window | None = None,
    ) -> NDArray[np.uint16]:
        """A whole image in millimetres, 0 where there is no reading and outside `window`.

        The mug's pose is that of its mesh's frame. With no `rng` there is no noise.
        """
        size = (self.camera.height, self.camera.width)
        rows, columns = window or np.s_[:, :]
        window = (slice(*rows.indices(size[0])[:2]), slice(*columns.indices(size[1])[:2]))
        image = np.zeros(size, np.uint16)
        depth = np.full(image[window].shape, _FAR, np.float32)
        # A ray that misses takes the root of a negative number, and NaN is never nearest.
        with np.errstate(all="ignore"):
            if self._model is None:
                above = self.camera.position[2] - self._rig.table_height
                _draw(depth, window, window, -above / self._rays(self._rotation[2:], window)[0])
            else:
                self._draw_geoms(self._model, depth, window, geom_xpos, geom_xmat)
        if self._mesh is not None:
            pose = np.concatenate(
                [np.asarray(mug_position), np.asarray(mug_quat_wxyz)], dtype=float
            )
            if np.abs(pose - self._mug_pose).dot([1, 1, 1, 0.2, 0.2, 0.2, 0.2]) > _STILL:
                self._mug_pose, self._mug_patch = pose, rasterise(self._mesh, pose, self.camera)
            _draw(depth, window, *self._mug_patch)
        seen = depth < _FAR
        step = self._rig.depth_noise.step
        if rng is not None:
            seen &= _add_noise(depth, window, self.camera, self._rig.depth_noise, rng)
        image[window] = np.rint(np.rint(depth * (1 / step)) * (step * 1000)) * seen
        return image

    def _draw_geoms(
        self,
        model: mujoco.MjModel,
        depth: np.ndarray,
        window: Window,
        geom_xpos: ArrayLike,
        geom_xmat: ArrayLike,
    ) -> None:
        camera, geoms = self.camera, self._geoms
        positions, rotations = np.asarray(geom_xpos), np.reshape(geom_xmat, (-1, 3, 3))
        first, last = (window[1].start, window[0].start), (window[1].stop, window[0].stop)
        low, high = np.clip(geom_rectangles(model, camera, positions, rotations), first, last)
        for geom in geoms[(high > low).all(axis=1)[geoms]]:
            part = np.s_[low[geom, 1] : high[geom, 1], low[geom, 0] : high[geom, 0]]
            eye = as_column((camera.position - positions[geom]) @ rotations[geom])
            rays = self._rays(rotations[geom].T @ self._rotation, part)
            shape, size = model.geom_type[geom], model.geom_size[geom].tolist()
            _draw(depth, window, part, first_hit(shape, size, eye, rays))


def _draw(depth: np.ndarray, window: Window, part: Window, patch: np.ndarray) -> None:
    """Put `patch`, which covers `part` of the image, into `depth`, which covers `window`."""
    into, out_of = [], []
    for ours, theirs in zip(window, part, strict=True):
        start = max(ours.start, theirs.start)
        stop = max(start, min(ours.stop, theirs.stop))
        into.append(slice(start - ours.start, stop - ours.start))
        out_of.append(slice(start - theirs.start, stop - theirs.start))
    below, above = depth[tuple(into)], patch[tuple(out_of)]
    np.copyto(below, above, where=(above < below) & (above > 0))


def _add_noise(
    depth: np.ndarray, window: Window, camera: Camera, noise: DepthNoise, rng: np.random.Generator
) -> np.ndarray:
    """Disturb `depth` in place, and return which pixels still have a reading."""
    rows, columns = window
    axial, blobs, fate, blend = (
        field[down:, across:][rows, columns]
        for field, (down, across) in zip(
            _random_fields(camera.height, camera.width, noise.correlated),
            rng.integers(_NOISE_SHIFTS, size=(4, 2)),
            strict=True,
        )
    )
    # The signed step to the neighbour that differs most.
    jump = np.zeros_like(depth)
    for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        change = depth[there] - depth[here]
        size = np.abs(change)
        np.copyto(jump[here], change, where=size > np.abs(jump[here]))
        np.negative(change, out=jump[there], where=size > np.abs(jump[there]))
    edge = np.abs(jump) > depth * float(np.tan(noise.grazing_angle) / camera.fx)
    flying = edge & (fate >= 1 - noise.flying)
    depth[flying] += jump[flying] * blend[flying]
    depth += noise.axial * axial * depth * depth
    return np.asarray((blobs >= noise.holes) & ~(edge & (fate < noise.edge_dropout)) & (depth > 0))


@cache
def _random_fields(height: int, width: int, correlated: float) -> tuple[np.ndarray, ...]:
    """Each frame cuts its noise from these at random, which is far quicker than drawing it anew."""
    rng, shape = np.random.default_rng(0), (height + _NOISE_SHIFTS, width + _NOISE_SHIFTS)

    def smooth(blur: float) -> np.ndarray:
        field = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), blur, mode="wrap")
        return np.asarray(field / field.std())

    axial = correlated**0.5 * smooth(_NOISE_BLUR) + (1 - correlated) ** 0.5 * smooth(0)
    return axial, special.ndtr(smooth(_HOLE_BLUR)), *rng.random((2, *shape), np.float32)
