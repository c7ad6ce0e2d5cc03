"""A mug's shape and mass, wherever it came from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import trimesh

PROFILE_LEVELS = np.linspace(0, 1, 8)
"""Where the profile is taken, as fractions of the height."""
HANDLE_POINTS = 9
CERAMIC_DENSITY = 2300.0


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
