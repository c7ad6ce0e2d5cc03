"""Inverse kinematics of a whole clip at once.

Gauss-Newton on point goals, collisions and smoothness. Smoothness ties each frame only to
its neighbours, so a step is one banded linear system.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import solveh_banded
from scipy.spatial.transform import Rotation
from scipy.special import expit

from onlooker.policies.motion.retargeting.kinematics import Links, forward, g1_tree, turn_joints
from onlooker.policies.motion.retargeting.signals import bending_bands, dot

_MAX_STEP = 0.5
_CONVERGED = 2e-3
_DAMPING = 1e-4
# For the root's position and its turn.
_ROOT_REST_WEIGHT, _ROOT_SMOOTHNESS = np.repeat([0, 0.6], 3), np.repeat([10.0, 2.0], 3)
_COLLISION_WEIGHT, _FLOOR_WEIGHT = 6.0, 10.0
# Contact sets in over this distance: a sudden one would make the steps hop in and out of it.
_SOFTNESS_M = 0.004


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
    lowest: np.ndarray | None = None
    """(T,): a height that the point must not go under, however small its weight."""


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
    root: bool = False
    """Whether the root may move, and turn a little."""


def solve(start: Poses, goals: Sequence[Goal], freedom: Freedom, iterations: int) -> Poses:
    """Move from `start` towards the goals, within limits."""
    # The unknowns: the joints and then, if it is free, the root's position and its turn from start.
    count = len(freedom.joints)
    size = count + 6 * freedom.root
    values = np.hstack(
        [start.joint_pos[:, freedom.joints], start.root_pos, np.zeros_like(start.root_pos)]
    )[:, :size]
    lower, upper = np.hstack([freedom.limits, [[-np.inf] * 6, [np.inf] * 6]])[:, :size]
    rest = np.append(freedom.rest, np.zeros(6))[:size]
    rest_weight = np.append(freedom.rest_weight, _ROOT_REST_WEIGHT)[:size] ** 2
    stiffness = np.append(np.full(count, freedom.smoothness), _ROOT_SMOOTHNESS)[:size] ** 2

    values = values.clip(lower, upper)
    links = start.links()
    moved = np.flatnonzero(g1_tree().moves[1:, freedom.joints].any(1) | freedom.root)
    for _ in range(iterations):
        poses = _posed(start, freedom, values)
        links.positions[0], links.rotations[0] = poses.root_pos, poses.root_rotation
        turn_joints(links, poses.joint_pos, moved)
        hessian, gradient = _normal_equations(links, goals, freedom)
        gradient += rest_weight * (values - rest) + stiffness * _bending(values)
        # A value that is pressed against its limit takes no part in the step.
        pinned = ((values <= lower) & (gradient > 0)) | ((values >= upper) & (gradient < 0))
        step = _step(hessian, rest_weight + _DAMPING + 1e6 * pinned, stiffness, gradient)
        # One that the step would carry past its limit stops there, and the others make up for it.
        allowed = (values + step).clip(lower, upper) - values
        if (blocked := np.abs(allowed - step) > 1e-3).any():
            diagonal = rest_weight + _DAMPING + 1e6 * (pinned | blocked)
            step = _step(hessian, diagonal, stiffness, gradient - 1e6 * blocked * allowed)
        step /= np.maximum(np.abs(step).max(1, keepdims=True) / _MAX_STEP, 1)
        values = (values + step).clip(lower, upper)
        # Rounding must not leave a value a hair inside its limit, where it would seem free.
        values = np.where(
            values < lower + 1e-4, lower, np.where(values > upper - 1e-4, upper, values)
        )
        if np.abs(step).max() < _CONVERGED:
            break
    return _posed(start, freedom, values)


def _posed(start: Poses, freedom: Freedom, values: np.ndarray) -> Poses:
    joint_pos = start.joint_pos.copy()
    joint_pos[:, freedom.joints] = values[:, : len(freedom.joints)]
    if not freedom.root:
        return replace(start, joint_pos=joint_pos)
    turn = Rotation.from_rotvec(values[:, -3:]).as_matrix()
    return Poses(values[:, -6:-3], turn @ start.root_rotation, joint_pos)


def _normal_equations(
    links: Links, goals: Sequence[Goal], freedom: Freedom
) -> tuple[np.ndarray, np.ndarray]:
    tree, joints = g1_tree(), freedom.joints
    frames, count = links.positions.shape[1], len(joints)
    size = count + 6 * freedom.root
    # Time is the last axis here, so that numpy's inner loops are long.
    axes = np.array([links.direction(joint + 1, tree.axes[joint]).T for joint in joints])
    pivots = links.positions[joints + 1].transpose(0, 2, 1)
    jacobian = np.zeros((len(goals), size, 3, frames))
    errors = np.empty((len(goals), 3, frames))
    for row, goal in enumerate(goals):
        point = links.point(goal.link, goal.point)
        weight = np.broadcast_to(goal.weight, point.shape).T
        error = (point - goal.path).T
        if goal.lowest is not None:
            weight, error = _held_up(weight, error, goal.lowest - point[:, 2])
        acting = np.flatnonzero(tree.moves[goal.link, joints])
        jacobian[row, acting] = _cross(axes[acting], point.T - pivots[acting]) * weight
        if freedom.root:
            world = np.eye(3)[..., None]
            jacobian[row, -6:-3] = world * weight
            jacobian[row, -3:] = _cross(world, (point - links.positions[0]).T[None]) * weight
        errors[row] = error * weight
    columns = np.ascontiguousarray(jacobian.transpose(3, 1, 0, 2)).reshape(frames, size, -1)
    hessian = columns @ np.ascontiguousarray(columns.transpose(0, 2, 1))
    gradient = np.einsum("gjit,git->tj", jacobian, errors)
    for near, sides, point, normal, depth in _collisions(links, freedom):
        velocities = _cross(axes[..., near], point.T - pivots[..., near])
        slope = _COLLISION_WEIGHT * sides * np.einsum("jit,ti->tj", velocities, normal)
        force, firmness = _contact(depth)
        hessian[near, :count, :count] += firmness[:, None, None] * slope[..., None] * slope[:, None]
        gradient[near, :count] -= _COLLISION_WEIGHT * force[:, None] * slope
    return hessian, gradient


def _contact(depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A softened max(depth, 0), and its slope."""
    return _SOFTNESS_M * np.logaddexp(0, depth / _SOFTNESS_M), expit(depth / _SOFTNESS_M)


def _held_up(
    weight: np.ndarray, error: np.ndarray, depth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fold a floor's push into a goal's vertical weight and error."""
    force, firmness = _contact(depth)
    vertical = weight[2] ** 2 + _FLOOR_WEIGHT**2 * firmness
    gradient = weight[2] ** 2 * error[2] - _FLOOR_WEIGHT**2 * force
    return np.vstack([weight[:2], np.sqrt(vertical)]), np.vstack([error[:2], gradient / vertical])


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
        near = np.flatnonzero(depth > -10 * _SOFTNESS_M)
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
    bands[..., ::size] += stiffness[:, None] * bending_bands(frames).T[:, None]
    matrix = bands.reshape(frames * size, -1).T
    step = solveh_banded(matrix, -gradient.ravel(), overwrite_ab=True, lower=True)
    return step.reshape(frames, size)
