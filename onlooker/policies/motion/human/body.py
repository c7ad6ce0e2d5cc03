"""A human motion as the paths of fourteen joints, which every skeleton has."""

from dataclasses import dataclass

import numpy as np

PARTS = ("hip", "knee", "ankle", "toe", "shoulder", "elbow", "wrist")
SIDES = ("left", "right")
JOINTS = tuple(f"{side}_{part}" for part in PARTS for side in SIDES)
LIMBS = (
    *(("hip", "knee"), ("knee", "ankle"), ("ankle", "toe")),
    *(("shoulder", "elbow"), ("elbow", "wrist")),
)
BONES = (
    *(
        (JOINTS.index(f"{side}_{inner}"), JOINTS.index(f"{side}_{outer}"))
        for inner, outer in (*LIMBS, ("hip", "shoulder"))
        for side in SIDES
    ),
    *((JOINTS.index(f"left_{p}"), JOINTS.index(f"right_{p}")) for p in ("hip", "shoulder")),
)
"""The pairs of `JOINTS` that a stick figure joins."""


@dataclass(frozen=True, eq=False)
class Human:
    """In metres, with z up and the floor at about z = 0."""

    fps: float
    positions: np.ndarray
    """(T, 14, 3), in the order of `JOINTS`."""
    name: str = ""
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def seconds(self) -> float:
        return (len(self) - 1) / self.fps

    def part(self, name: str) -> np.ndarray:
        """(T, 2, 3): the left and the right one of `PARTS`."""
        first = 2 * PARTS.index(name)
        return self.positions[:, first : first + 2]

    def length(self, *parts: str) -> float:
        """Of the limb that runs through `parts`."""
        bones = np.diff([self.part(name) for name in parts], axis=0)
        return float(np.median(np.linalg.norm(bones, axis=-1).sum(0)))
