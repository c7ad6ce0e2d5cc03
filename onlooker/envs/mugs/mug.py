"""A mug's shape and mass, wherever it came from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import trimesh

PROFILE_LEVELS = np.linspace(0, 1, 8)
"""Where the profile is taken, as fractions of the height."""
HANDLE_POINTS = 9
TYPICAL_WALL = 0.0045
_CERAMIC_DENSITY = 2300.0
_LIGHTEST, _HEAVIEST = 0.12, 0.55


@dataclass(frozen=True, eq=False)
class Mug:
    """In metres, z up, the origin at the centre of the base and the handle towards +x."""

    name: str
    height: float
    profile: np.ndarray
    """(8,) outer radii at evenly spaced heights, from base to rim."""
    handle_path: np.ndarray
    """(9, 2) x and z of the handle's centre line, from the upper root round to the lower."""
    handle_width: float
    """Along y."""
    handle_thickness: float
    """In the x-z plane."""
    mass: float
    build_mesh: Callable[[], trimesh.Trimesh] = field(repr=False)

    @cached_property
    def mesh(self) -> trimesh.Trimesh:
        """The true, hollow shape."""
        return self.build_mesh()

    def radius_at(self, z: np.ndarray) -> np.ndarray:
        return np.interp(z, self.height * PROFILE_LEVELS, self.profile)


def ceramic_mass(volume: float) -> float:
    return float(min(max(_CERAMIC_DENSITY * volume, _LIGHTEST), _HEAVIEST))


def resample_path(path: np.ndarray, count: int) -> np.ndarray:
    """Points evenly spaced along an (n, 2) line, from its first point to its last."""
    along = np.concatenate([[0], np.hypot(*np.diff(path, axis=0).T).cumsum()])
    even = np.linspace(0, along[-1], count)
    return np.stack([np.interp(even, along, values) for values in path.T], -1)
