"""Inverse kinematics of a whole clip at once.

Gauss-Newton on point goals, self-collision and smoothness. Smoothness ties each frame only to
its neighbours, so a step is one banded linear system.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import solveh_banded

from onlooker.policies.motion.retargeting.kinematics import Links, forward, g1_tree, turn_joints
from onlooker.policies.motion.retargeting.signals import dot

_MAX_STEP = 0.5
_DAMPING = 1e-4
_COLLISION_WEIGHT = 6.0


@dataclass(frozen=True, eq=False)
class Poses:
    root_pos: np.ndarray  # (T, 3)
    root_rotation: np.ndarray  # (T, 3, 3)
    joint_pos: np.ndarray  # (T, 29)

    def links(self) -> Links:
        return forward(self.root_pos, self.root_rotation, self.joint_pos)


@dataclass(frozen=True, eq=False)
class Goal:
    """A point on a link that should follow a path. Weights multiply errors, before squaring."""

    link: int
    path: np.ndarray  # (T, 3)
    weight: np.ndarray | float = 1.0
    """Anything that broadcasts to the path."""
    point: np.ndarray = field(default_factory=lambda: np.zeros(3))


@dataclass(frozen=True, eq=False)
class Freedom:
    """What the solver may move, and how it should."""

    joints: np.ndarray
    """Indices, in rising order."""
    limits: np.ndarray  # (2, joints)
    rest: np.ndarray
    rest_weight: np.ndarray
    """Per radian from `rest`."""
    smoothness: float
    """Per radian of second difference."""
    clearance: float
    """To keep between the robot's own shapes."""
    root_smoothness: float | None = None
    """Per metre of second difference. With None the root stays where it is."""


def solve(start: Poses, goals: Sequence[Goal], freedom: Freedom, iterations: int) -> Poses:
    """Move from `start` towards the goals, within limits. The root's rotation is kept."""
    joints, count = freedom.joints, len(freedom.joints)
    slides = 0 if freedom.root_smoothness is None else 3
    lower, upper = np.hstack([freedom.limits, np.outer([-1, 1], np.full(slides, np.inf))])
    rest = np.pad(freedom.rest, (0, slides))
    rest_weight = np.pad(freedom.rest_weight, (0, slides)) ** 2
    stiffness = np.array([freedom.smoothness] * count + [freedom.root_smoothness] * slides) ** 2
    values = np.hstack([start.joint_pos[:, joints], start.root_pos[:, :slides]]).clip(lower, upper)
    poses = replace(start, joint_pos=start.joint_pos.copy())
    links = start.links()
    moved = np.flatnonzero(g1_tree().moves[1:, joints].any(1))
    for _ in range(iterations):
        poses.joint_pos[:, joints] = values[:, :count]
        if slides:
            links.positions[:] += values[:, count:] - links.positions[0]
        turn_joints(links, poses.joint_pos, moved)
        hessian, gradient = _normal_equations(links, goals, freedom, slides)
        gradient += rest_weight * (values - rest) + stiffness * _bending(values)
        # A value that is pressed against its limit takes no part in the step.
        pinned = ((values <= lower) & (gradient > 0)) | ((values >= upper) & (gradient < 0))
        step = _step(hessian, rest_weight + _DAMPING + 1e6 * pinned, stiffness, gradient)
        step /= np.maximum(np.abs(step).max(1, keepdims=True) / _MAX_STEP, 1)
        values = (values + step).clip(lower, upper)
    poses.joint_pos[:, joints] = values[:, :count]
    return replace(poses, root_pos=values[:, count:]) if slides else poses


def _normal_equations(
    links: Links, goals: Sequence[Goal], freedom: Freedom, slides: int
) -> tuple[np.ndarray, np.ndarray]:
    tree, joints = g1_tree(), freedom.joints
    frames, count = links.positions.shape[1], len(joints)
    # Time is the last axis here, so that numpy's inner loops are long.
    axes = np.array([links.direction(joint + 1, tree.axes[joint]).T for joint in joints])
    pivots = links.positions[joints + 1].transpose(0, 2, 1)
    jacobian = np.zeros((len(goals), count + slides, 3, frames))
    errors = np.empty((len(goals), 3, frames))
    for row, goal in enumerate(goals):
        point = links.point(goal.link, goal.point)
        weight = np.broadcast_to(goal.weight, point.shape).T
        acting = np.flatnonzero(tree.moves[goal.link, joints])
        jacobian[row, acting] = _cross(axes[acting], point.T - pivots[acting]) * weight
        jacobian[row, count:] = np.eye(3)[:slides, :, None] * weight
        errors[row] = (point - goal.path).T * weight
    columns = np.ascontiguousarray(jacobian.transpose(3, 1, 0, 2)).reshape(
        frames, count + slides, -1
    )
    hessian = columns @ np.ascontiguousarray(columns.transpose(0, 2, 1))
    gradient = np.einsum("gjit,git->tj", jacobian, errors)
    for near, sides, point, normal, depth in _collisions(links, freedom):
        velocities = _cross(axes[..., near], point.T - pivots[..., near])
        slope = _COLLISION_WEIGHT * sides * np.einsum("jit,ti->tj", velocities, normal)
        hessian[near, :count, :count] += slope[:, :, None] * slope[:, None]
        gradient[near, :count] -= slope * _COLLISION_WEIGHT * depth[:, None]
    return hessian, gradient


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[:, [1, 2, 0]] * b[:, [2, 0, 1]] - a[:, [2, 0, 1]] * b[:, [1, 2, 0]]


def _collisions(links: Links, freedom: Freedom) -> Iterator[tuple[np.ndarray, ...]]:
    """For each pair that comes too close: when, which joints part it, where, which way, how far."""
    tree = g1_tree()
    moves = tree.moves[:, freedom.joints].astype(float)
    for first, second in tree.pairs:
        # The later link gives way: an arm to a leg, never a leg to an arm.
        if not moves[max(first.link, second.link)].any():
            continue
        a, b = links.nearest_points(first, second)
        distance = np.sqrt(dot(a - b, a - b)) + 1e-9
        depth = first.radius + second.radius + freedom.clearance - distance
        near = np.flatnonzero(depth > 0)
        if len(near):
            normal = (a - b)[near] / distance[near, None]
            yield near, moves[first.link] - moves[second.link], a[near], normal, depth[near]


def _bending(values: np.ndarray) -> np.ndarray:
    """The gradient of half the summed squares of second differences."""
    if len(values) < 3:
        return np.zeros_like(values)
    return np.diff(np.pad(np.diff(values, 2, axis=0), ((2, 2), (0, 0))), 2, axis=0)


def _step(
    hessian: np.ndarray, diagonal: np.ndarray, stiffness: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    frames, size = gradient.shape
    bands = np.zeros((frames, size, 2 * size + 1))
    rows, columns = np.tril_indices(size)
    bands[:, columns, rows - columns] = hessian[:, rows, columns]
    bands[..., 0] += diagonal
    if frames > 2:
        for lag, stencil in enumerate(([1, 4, 1], [-2, -2, 0], [1, 0, 0])):
            bands[..., lag * size] += np.outer(np.convolve(np.ones(frames - 2), stencil), stiffness)
    matrix = bands.reshape(frames * size, -1).T
    step = solveh_banded(matrix, -gradient.ravel(), overwrite_ab=True, lower=True)
    return step.reshape(frames, size)
