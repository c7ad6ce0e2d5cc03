"""The G1's forward kinematics and self-collision distances, for all frames at once."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.envs.robots.g1 import g1_model
from onlooker.policies.motion.retargeting.signals import dot


@dataclass(frozen=True, eq=False)
class Capsule:
    link: int
    ends: np.ndarray  # (2, 3)
    radius: float


@dataclass(frozen=True, eq=False)
class Tree:
    """Link 0 is the pelvis, and joint j turns link j + 1."""

    names: tuple[str, ...]
    parents: np.ndarray
    offsets: np.ndarray
    turn_terms: np.ndarray
    """(29, 3, 9): a link's rotation in its parent is (1, sin, cos) of its angle times these."""
    axes: np.ndarray  # (29, 3)
    limits: np.ndarray  # (2, 29)
    moves: np.ndarray
    """(30, 29): whether a link is moved by a joint."""
    masses: np.ndarray
    mass_centres: np.ndarray
    pairs: tuple[tuple[Capsule, Capsule], ...]
    """The shapes that must not touch."""


@cache
def g1_tree() -> Tree:
    model = g1_model()
    parents, axes = model.body_parentid[1:] - 1, model.jnt_axis[1:]
    rest = Rotation.from_quat(model.body_quat[2:], scalar_first=True).as_matrix()
    along, around = axes[:, :, None] * axes[:, None], np.cross(np.eye(3), axes[:, None])
    terms = rest[:, None] @ np.stack([along, around, np.eye(3) - along], axis=1)
    moves = np.eye(len(parents), len(axes), k=-1, dtype=bool)
    for link in range(1, len(parents)):
        moves[link] |= moves[parents[link]]

    def capsule(geom: int) -> Capsule:
        radius, half = model.geom_size[geom, :2]
        reach = Rotation.from_quat(model.geom_quat[geom], scalar_first=True).apply([0, 0, half])
        ends = model.geom_pos[geom] + np.array([-reach, reach])
        return Capsule(model.geom_bodyid[geom] - 1, ends, radius)

    pairs = zip(model.pair_geom1, model.pair_geom2, strict=True)
    return Tree(
        names=tuple(model.body(body).name for body in range(1, model.nbody)),
        parents=parents,
        offsets=model.body_pos[1:],
        turn_terms=terms.reshape(-1, 3, 9),
        axes=axes,
        limits=model.jnt_range[1:].T,
        moves=moves,
        masses=model.body_mass[1:],
        mass_centres=model.body_ipos[1:],
        pairs=tuple((capsule(first), capsule(second)) for first, second in pairs),
    )


def link(name: str) -> int:
    return g1_tree().names.index(name)


@dataclass(frozen=True, eq=False)
class Links:
    """Every link's pose in the world."""

    positions: np.ndarray  # (30, T, 3)
    rotations: np.ndarray  # (30, T, 3, 3)

    def direction(self, link: int, local: np.ndarray) -> np.ndarray:
        return (self.rotations[link].reshape(-1, 3) @ local).reshape(-1, 3)

    def point(self, link: int, local: np.ndarray) -> np.ndarray:
        return self.positions[link] + self.direction(link, local)

    def key_parts(self) -> np.ndarray:
        """(T, 5, 3), as `Motion.key_pos`."""
        return np.stack([self.positions[link(name)] for name in g1.KEY_BODIES], axis=1)

    def mass_centre(self) -> np.ndarray:
        tree = g1_tree()
        centres = [self.point(*entry) for entry in enumerate(tree.mass_centres)]
        return np.average(centres, axis=0, weights=tree.masses)

    def nearest_points(self, first: Capsule, second: Capsule) -> tuple[np.ndarray, np.ndarray]:
        """On the two capsules' axes."""
        a, b = (self.point(shape.link, shape.ends[0]) for shape in (first, second))
        u, v = (self.direction(s.link, s.ends[1] - s.ends[0]) for s in (first, second))
        return nearest_on_segments(a, u, b, v)


def nearest_on_segments(
    a: np.ndarray, u: np.ndarray, b: np.ndarray, v: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The closest points of the segments from a to a + u and from b to b + v."""
    uu, uv, vv, ua, va = dot(u, u), dot(u, v), dot(v, v), dot(u, a - b), dot(v, a - b)
    s = np.clip((uv * va - vv * ua) / (uu * vv - uv**2 + 1e-12), 0, 1)
    t = np.clip((uv * s + va) / vv, 0, 1)
    s = np.clip((uv * t - ua) / uu, 0, 1)
    return a + s[:, None] * u, b + t[:, None] * v


def forward(root_pos: np.ndarray, root_rotation: np.ndarray, joint_pos: np.ndarray) -> Links:
    """From (T, 3) positions, (T, 3, 3) rotations and (T, 29) angles."""
    shape = (len(g1_tree().names), len(root_pos), 3)
    links = Links(np.empty(shape), np.empty((*shape, 3)))
    links.positions[0], links.rotations[0] = root_pos, root_rotation
    turn_joints(links, joint_pos, np.arange(joint_pos.shape[1]))
    return links


def turn_joints(links: Links, joint_pos: np.ndarray, joints: np.ndarray) -> None:
    """Bring up to date the links that `joints`, in rising order, turn directly."""
    tree = g1_tree()
    angles = joint_pos.T[joints]
    factors = np.stack([np.ones_like(angles), np.sin(angles), np.cos(angles)], axis=-1)
    turns = (factors @ tree.turn_terms[joints]).reshape(len(joints), -1, 3, 3)
    for child, turn in zip(joints + 1, turns, strict=True):
        parent = tree.parents[child]
        links.positions[child] = links.point(parent, tree.offsets[child])
        np.matmul(links.rotations[parent], turn, out=links.rotations[child])
