"""The G1's joint ranges and leg kinematics, read from its model without MuJoCo."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from onlooker.core import g1
from onlooker.core.rotations import matrix_of

IMU_POSITION = np.array([0.04525, 0.0, -0.08339])
"""In the pelvis, from Unitree's model."""
_LINKS, _LEAST_FORCE = 6, 20.0
_SHORTEST_LEVER = 0.01  # Metres. A straight knee carries any load with no torque.
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])  # np.cross is slow on so few vectors.


def _numbers(element: ElementTree.Element, name: str, default: str = "") -> np.ndarray:
    return np.array(element.get(name, default).split(), float)


@cache
def _model() -> ElementTree.Element:
    return ElementTree.fromstring((files("onlooker") / "envs/robots/g1.xml").read_text("utf-8"))


@cache
def _links() -> list[tuple[ElementTree.Element, ElementTree.Element]]:
    """Each joint's body, and the joint."""
    bodies = _model().iter("body")
    found = {j.get("name"): (body, j) for body in bodies for j in body.findall("joint")}
    return [found[name] for name in g1.JOINT_NAMES]


def joint_ranges() -> tuple[np.ndarray, np.ndarray]:
    low, high = np.array([_numbers(joint, "range") for _, joint in _links()]).T
    return low, high


class Feet(NamedTuple):
    """Left and right, along the world's axes, and measured from the pelvis."""

    ankles: np.ndarray  # (2, 3)
    turns: np.ndarray  # (2, 3, 3)
    pressed: np.ndarray
    """(2, 3, 1): each sole's centre of pressure, in its foot's own frame."""
    loads: np.ndarray
    """(2,): the upward force on each, as a share of the robot's weight."""


class Legs:
    def __init__(self) -> None:
        turns, offsets, axes = [], [], []
        for body, joint in _links()[: 2 * _LINKS]:
            axis, fixed = _numbers(joint, "axis"), matrix_of(_numbers(body, "quat", "1 0 0 0"))
            along = np.outer(axis, axis)
            # A link's rotation is these three, times 1, its joint's cosine and its sine.
            turns.append(fixed @ [along, np.eye(3) - along, np.cross(np.eye(3), axis)])
            offsets.append(_numbers(body, "pos"))
            axes.append(axis)
        self._turns = np.reshape(turns, (2, _LINKS, 3, 3, 3)).transpose(2, 1, 0, 3, 4)
        self._offsets, self._axes = (
            np.reshape(vectors, (2, _LINKS, 3, 1)).swapaxes(0, 1) for vectors in (offsets, axes)
        )
        soles = _links()[_LINKS - 1][0].findall("geom[@class='sole']")
        corners = np.array([_numbers(sole, "pos")[:2] for sole in soles])
        self._sole = corners.min(axis=0), corners.max(axis=0)
        self._weight = 9.81 * sum(_numbers(part, "mass")[0] for part in _model().iter("inertial"))

    def feet(self, joint_pos: np.ndarray, torque: np.ndarray, pelvis: np.ndarray) -> Feet:
        """`pelvis` is its rotation matrix."""
        angles = joint_pos[: 2 * _LINKS].reshape(2, _LINKS).T[..., None, None]
        fixed, cosine, sine = self._turns
        frames = np.empty((_LINKS + 1, 2, 3, 3))
        frames[0] = pelvis
        for link, turn in enumerate(fixed + cosine * np.cos(angles) + sine * np.sin(angles)):
            np.matmul(frames[link], turn, out=frames[link + 1])
        origins = (frames[:-1] @ self._offsets).cumsum(axis=0)[..., 0]
        axes, ankles = (frames[1:] @ self._axes)[..., 0], origins[-1]

        # The floor's wrench on a foot is the one that the leg's torques balance.
        arms = ankles - origins
        levers = axes[..., _NEXT] * arms[..., _LAST] - axes[..., _LAST] * arms[..., _NEXT]
        jacobian = np.concatenate([levers, axes], -1).transpose(1, 2, 0)
        normal = jacobian @ jacobian.swapaxes(1, 2) + _SHORTEST_LEVER**2 * np.eye(_LINKS)
        wrench = np.linalg.solve(normal, -jacobian @ torque[: 2 * _LINKS].reshape(2, _LINKS, 1))
        force, moment = (wrench.reshape(2, 2, 3) @ frames[-1]).swapaxes(0, 1)
        leaning = moment[:, 1::-1] * (-1, 1) - g1.ANKLE_HEIGHT * force[:, :2]
        pressed = np.full((2, 3, 1), -g1.ANKLE_HEIGHT)
        pressed[:, :2, 0] = (leaning / np.maximum(force[:, 2:], _LEAST_FORCE)).clip(*self._sole)
        return Feet(ankles, frames[-1], pressed, wrench[:, 2, 0] / self._weight)
