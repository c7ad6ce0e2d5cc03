"""What the body camera sees of a room, with its floor, walls and light drawn from a seed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from onlooker.core.camera import Camera
from onlooker.envs.casting import CORNERS, PixelRays, as_column, first_hit, surface_normals
from onlooker.envs.raster import Window
from onlooker.envs.rooms.things import Part, Thing

GEOM_TYPES = {
    shape: int(getattr(mujoco.mjtGeom, f"mjGEOM_{shape.upper()}"))
    for shape in ("box", "cylinder", "sphere")
}
_NEAR = 0.05
_GRAIN = 64


class _Hit(NamedTuple):
    owner: int
    part: Part
    axes: np.ndarray
    window: Window
    depth: np.ndarray
    eye: np.ndarray
    rays: np.ndarray


def geom_size(part: Part) -> list[float]:
    """As MuJoCo has it."""
    depth, _, half_height = part.half
    sizes = {"cylinder": [depth, half_height, 0], "sphere": [depth, 0, 0]}
    return sizes.get(part.shape, list(part.half))


def part_pose(thing: Thing, part: Part) -> tuple[np.ndarray, np.ndarray]:
    cos, sin = thing.ahead
    axes = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return axes @ part.centre + (thing.x, thing.y, thing.bottom), axes


def visible_shares(things: Sequence[Thing], camera: Camera) -> np.ndarray:
    """How much of each thing is inside the picture and hidden by no other."""
    small = camera.scaled(64 / camera.width)
    margin = small.width // 4
    wide = replace(small, width=small.width + 2 * margin, height=small.height + 2 * margin)
    wide = replace(wide, cx=small.cx + margin, cy=small.cy + margin)
    depths = np.full((len(things), wide.height, wide.width), np.inf, np.float32)
    for hit in _hits(things, wide, _rays(wide)):
        np.fmin(depths[hit.owner][hit.window], hit.depth, out=depths[hit.owner][hit.window])
    covered = np.isfinite(depths)
    shown = (covered & (depths == depths.min(0, initial=np.inf)))[:, margin:-margin, margin:-margin]
    return np.asarray(shown.sum((1, 2)) / covered.sum((1, 2)).clip(1))


def picture(things: Sequence[Thing], looks: int, camera: Camera) -> NDArray[np.uint8]:
    """RGB. The robot's own limbs are not drawn."""
    rng, rays = np.random.default_rng(looks), _rays(camera)
    lamp = np.r_[rng.uniform(-0.6, 0.6, 2), 1].astype(np.float32)
    ambient, direct = rng.uniform(0.5, 0.75), rng.uniform(0.3, 0.55)
    gains = rng.uniform(0.8, 1.1) * rng.uniform(0.95, 1.05, 3)
    depth, colours = _floor_and_walls(camera, rays, rng)
    floor = as_column(camera.position) + depth * rays
    lit = np.ones_like(depth)
    for window, shaded in _shadows(things, camera, floor, lamp):
        lit[window] *= ~shaded
    colours *= ambient + direct * (1 - rng.uniform(0.2, 1) * (1 - lit))
    lamp /= np.linalg.norm(lamp)
    for _, part, axes, window, met, eye, local_rays in _hits(things, camera, rays):
        front = met < depth[window]
        depth[window][front] = met[front]
        points = (eye[:, 0] + met[front] * local_rays[:, front])[..., None]
        normals = surface_normals(GEOM_TYPES[part.shape], geom_size(part), points)[..., 0]
        light = ambient + 0.12 * normals[2] + direct * (0.5 + 0.5 * (lamp @ axes) @ normals) ** 2
        _within(colours, window)[:, front] = _surface(part, points[..., 0]) * light
    colours *= 255 * as_column(gains)
    return np.moveaxis(colours.clip(0, 255).astype(np.uint8), 0, -1).copy()


def _rays(camera: Camera) -> np.ndarray:
    return PixelRays(camera)(np.asarray(camera.rotation))


def _window(camera: Camera, corners: np.ndarray) -> Window | None:
    ahead = (corners - camera.position) @ np.asarray(camera.rotation)[:, 2] > _NEAR
    if not ahead.all():
        return np.s_[:, :] if ahead.any() else None
    pixels, size = camera.project(corners), (camera.width, camera.height)
    left, top = np.ceil(pixels.min(0)).clip(0, size).astype(int)
    right, bottom = (pixels.max(0) + 1).clip(0, size).astype(int)
    return np.s_[top:bottom, left:right] if right > left and bottom > top else None


def _within(channels: np.ndarray, window: Window) -> np.ndarray:
    return channels[:, window[0], window[1]]


def _turned(axes: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.tensordot(axes.T.astype(np.float32), vectors, 1)


def _hits(things: Sequence[Thing], camera: Camera, rays: np.ndarray) -> Iterator[_Hit]:
    for owner, thing in enumerate(things):
        for part in thing.parts:
            centre, axes = part_pose(thing, part)
            if window := _window(camera, centre + (CORNERS * part.half) @ axes.T):
                eye = as_column((camera.position - centre) @ axes)
                local = _turned(axes, _within(rays, window))
                with np.errstate(all="ignore"):
                    depth = first_hit(GEOM_TYPES[part.shape], geom_size(part), eye, local)
                    depth[~(depth > 0)] = np.nan
                yield _Hit(owner, part, axes, window, depth, eye, local)


def _shadows(
    things: Sequence[Thing], camera: Camera, floor: np.ndarray, lamp: np.ndarray
) -> Iterator[tuple[Window, np.ndarray]]:
    for thing in (thing for thing in things if thing.group != "mat"):
        for part in (part for part in thing.parts if min(part.half[:2]) > 0.03):
            centre, axes = part_pose(thing, part)
            corners = centre + (CORNERS * part.half) @ axes.T
            if window := _window(camera, corners - corners[:, 2:] * lamp):
                points = _within(floor, window) - as_column(centre)
                starts = _turned(axes, points)
                ray = _turned(axes, lamp[:, None, None])
                with np.errstate(all="ignore"):
                    met = first_hit(GEOM_TYPES[part.shape], geom_size(part), starts, ray)
                    yield window, np.isfinite(met)


def _floor_and_walls(
    camera: Camera, rays: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Depth, and colours (3, H, W). The walls are too far away to be met."""
    x, y, height = camera.position
    walls = [
        (np.float32(rng.uniform(5, 8)) - np.sign(ray) * np.float32(start)) / (np.abs(ray) + 1e-9)
        for ray, start in zip(rays, (x, y), strict=False)
    ]
    depth = np.minimum(np.minimum(*walls), np.float32(height) / np.maximum(-rays[2], 1e-9))
    x, y, z = as_column(camera.position) + depth * rays
    turn, (long, wide) = rng.uniform(0, np.pi), rng.uniform((0.3, 0.1), (1.5, 0.6)).tolist()
    cos, sin = float(np.cos(turn)), float(np.sin(turn))
    u, v = (cos * x + sin * y) / long, (cos * y - sin * x) / wide
    grain = rng.uniform(-1, 1, (_GRAIN, _GRAIN)).astype(np.float32)

    def cells(fineness: int) -> np.ndarray:
        row, column = ((fineness * (a + _GRAIN)).astype(np.int32) % _GRAIN for a in (u, v))
        return grain.take(row * _GRAIN + column)

    tiles, speckles = rng.uniform(0, (0.16, 0.1)).tolist()
    texture = 1 + tiles * cells(1) + speckles * cells(9) / np.maximum(depth, 1)
    floor, wall = (
        (rng.uniform(*light) * (1 + rng.uniform(0, 1) * tint + rng.uniform(-0.07, 0.07, 3)))
        for light, tint in (((0.3, 0.7), np.array([0.25, 0, -0.3])), ((0.5, 0.9), 0))
    )
    on_wall = z > 0.01
    floor, wall = map(as_column, (floor, wall))
    return depth, np.where(on_wall, wall * np.where(walls[0] < walls[1], 1, 0.9), floor * texture)


def _surface(part: Part, points: np.ndarray) -> np.ndarray:
    """Colours (3, N) of points in the part's frame. Most of a patterned one keeps its colour."""
    own = np.array(part.rgb, np.float32)[:, None]
    if not part.pattern:
        return own
    x, y, z = points / np.array(part.half, np.float32)[:, None]
    marked = {
        "patches": lambda: np.sin(4 * x + 1) * np.sin(4 * y + 2) * np.sin(4 * z) > 0.25,
        "stripes": lambda: np.sin(5 * (y + 0.4 * z)) > 0.65,
        "seams": lambda: np.abs([x + 0.3 * z, y, z - 0.4 * y]).min(0) < 0.05,
        "tape": lambda: np.abs(y) < 0.17,
        "slats": lambda: (np.sin(9 * z) > 0.7) | (np.minimum(np.abs(x), np.abs(y)) > 0.88),
    }[part.pattern]()
    other = 0.45 * own if part.pattern in ("seams", "slats") else 0.8 - 0.65 * (own.mean() > 0.7)
    return np.asarray(np.where(marked, other, own))
