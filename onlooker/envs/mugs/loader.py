"""A user's mesh file as a mug."""

from pathlib import Path

import numpy as np
import trimesh

from onlooker.core.errors import OnlookerError
from onlooker.core.files import name_as_text
from onlooker.envs.mugs.alignment import align, body_span
from onlooker.envs.mugs.handle import measure_handle
from onlooker.envs.mugs.mesh_file import read_mesh
from onlooker.envs.mugs.mug import PROFILE_LEVELS, TYPICAL_WALL, Mug, ceramic_mass
from onlooker.envs.mugs.outline import Outline, surface_points

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "inch": 0.0254}
_HEIGHTS, _DIAMETERS = (0.04, 0.2), (0.05, 0.15)


def load_mug(path: str | Path, unit: str | None = None) -> Mug:
    """Read an OBJ, STL, PLY or GLB file in any placement. `unit` is found unless it is given."""
    path = Path(path)
    if unit is not None and unit not in UNITS:
        raise OnlookerError(f"{unit!r} is not a unit for {path}. Use one of {', '.join(UNITS)}.")
    mesh = read_mesh(path)
    try:
        mesh = align(mesh)
        mesh.apply_scale(_metres_per_unit(mesh, [unit] if unit else list(UNITS)))
        points = surface_points(mesh)
        outline = Outline.of(points)
        handle = measure_handle(points, outline)
    except OnlookerError as error:
        raise OnlookerError(f"{path} cannot be used as a mug: {error}") from None
    height = body_span(mesh)[1]
    profile = outline.radius_at(height * PROFILE_LEVELS)
    name = name_as_text(path.stem)
    return Mug(name, height, profile, *handle, ceramic_mass(_volume(mesh)), mesh.copy)


def _metres_per_unit(mesh: trimesh.Trimesh, units: list[str]) -> float:
    height, diameter = body_span(mesh)[1], -2 * mesh.bounds[0, 0]
    fitting = [
        unit
        for unit in units
        if _HEIGHTS[0] <= height * UNITS[unit] <= _HEIGHTS[1]
        and _DIAMETERS[0] <= diameter * UNITS[unit] <= _DIAMETERS[1]
    ]
    if len(fitting) == 1:
        return UNITS[fitting[0]]
    size = f"it is {height:.3g} tall and {diameter:.3g} across"
    if fitting:
        raise OnlookerError(f"{size}, which could be {' or '.join(fitting)}. Save it in metres.")
    raise OnlookerError(
        f"{size}, which is no mug's size in {' or '.join(units)}. Scale it to metres: "
        f"{_HEIGHTS[0]} to {_HEIGHTS[1]} tall and {_DIAMETERS[0]} to {_DIAMETERS[1]} across."
    )


def _volume(mesh: trimesh.Trimesh) -> float:
    """A mesh with holes encloses nothing, so it gets a typical wall between its two sides."""
    joined = trimesh.Trimesh(mesh.vertices, mesh.faces)
    if joined.is_watertight and joined.is_winding_consistent:
        return float(np.abs(joined.volume))
    return float(mesh.area / 2 * TYPICAL_WALL)
