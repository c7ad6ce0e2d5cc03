"""Many motions from few, so that the tracker learns to follow and not to remember."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.policies.motion.poses import joint_limits, posed
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.policies.motion.variants import at_frames, mirrored
from onlooker.runtime.blending import between_stands

_SYNTHESISED = 150
_VARIATIONS_EACH, _ENOUGH_EACH, _MOST_VARIATIONS = 16, 4, 1000
_LEGS, _WAIST, _ARMS = slice(12), slice(12, 15), slice(15, None)
_SHORTEST_SECONDS, _LONGEST_SECONDS = 1.5, 6.0


def lessons_from(given: Sequence[Motion], seed: int) -> tuple[list[Motion], list[float]]:
    """The given motions, synthesised ones and variations of both, each with its share."""
    rng, made = np.random.default_rng(seed), synthesise(_SYNTHESISED, seed)
    # A long motion holds more to vary than a short one, but not in proportion.
    sources, everything = given or made, [*given, *made]
    odds = np.array([len(motion) ** 0.3 for motion in sources])
    count = min(_VARIATIONS_EACH * len(given) or len(made), _MOST_VARIATIONS)
    variations = [
        varied(sources[index], everything[rng.integers(len(everything))], rng)
        for index in rng.choice(len(sources), count, p=odds / odds.sum())
    ]
    # A large set is varied enough by itself, and its variations cover only a part of it.
    of_variations = 0.65 * min(_MOST_VARIATIONS / (_ENOUGH_EACH * len(given)), 1) if given else 0.1
    groups = [
        (0.8 - of_variations, [between_stands(motion)[0] for motion in given]),
        (of_variations, [between_stands(motion)[0] for motion in variations]),
        (0.2, made),
    ]
    lessons = [(motion, share / len(group)) for share, group in groups for motion in group]
    return [motion for motion, _ in lessons], [share for _, share in lessons]


def varied(motion: Motion, other: Motion, rng: Generator) -> Motion:
    """A part of the motion, changed in pace, size and course, perhaps with the other's arms."""
    first, last = _part(motion, rng)
    frames = np.arange(first, last + 1e-6, rng.uniform(0.8, 1.15)).clip(max=last)
    if len(frames) < 3:
        return motion
    # Physics allows a motion backwards too, but nobody runs that way.
    backwards = rng.random() < 0.25 and _speeds(motion)[first : last + 1].max() < 1.6
    motion = at_frames(motion, frames[::-1] if backwards else frames)
    motion = mirrored(motion) if rng.random() < 0.5 else motion

    size, joints = rng.uniform(0.85, 1.1), motion.joint_pos.copy()
    joints[:, _LEGS] += (size - 1) * (joints - g1.STANDING_JOINTS)[:, _LEGS]
    joints[:, _WAIST] += rng.normal(0, 0.06, 3)
    if rng.random() < 0.3:
        frame = (rng.integers(len(other)) + np.arange(len(motion))) % (2 * len(other))
        joints[:, _ARMS] = np.r_[other.joint_pos, other.joint_pos[::-1]][frame, _ARMS]
    joints[:, _ARMS] += rng.normal(0, 0.1, 14)
    return _steered(_with_joints(motion, joints.clip(*joint_limits())), size, rng)


def _part(motion: Motion, rng: Generator) -> tuple[int, int]:
    """It begins and ends on both feet or in stride, where a lead-in from standing makes sense."""
    usable = (motion.key_pos[:, 3:, 2].max(axis=1) < g1.ANKLE_HEIGHT + 0.1) | (
        _speeds(motion) > 0.8
    )
    usable[[0, -1]] = True
    ends = np.flatnonzero(usable)
    wanted = rng.uniform(_SHORTEST_SECONDS, _LONGEST_SECONDS) * motion.fps
    length = min(wanted, rng.uniform(0.75, 1) * len(motion))
    start = rng.uniform(0, len(motion) - 1 - min(length, len(motion) - 1))
    return int(ends[ends <= start][-1]), int(ends[ends >= min(start + length, ends[-1])][0])


def _speeds(motion: Motion) -> np.ndarray:
    steps = np.diff(motion.root_pos[:, :2], axis=0, prepend=motion.root_pos[:1, :2])
    return np.asarray(np.linalg.norm(gaussian_filter1d(steps, 3, axis=0), axis=1) * motion.fps)


def _with_joints(motion: Motion, joints: np.ndarray) -> Motion:
    """The feet stay as far from the floor as they were, and key parts as far from their targets."""
    old, new = (
        posed(motion.root_pos, motion.root_quat_wxyz, angles)
        for angles in (motion.joint_pos, joints)
    )
    lift = np.outer(gaussian_filter1d(old.lowest - new.lowest, 2), (0, 0, 1))
    keys = motion.key_pos + new.key_pos - old.key_pos + lift[:, None]
    return replace(motion, root_pos=motion.root_pos + lift, joint_pos=joints, key_pos=keys)


def _steered(motion: Motion, stride: float, rng: Generator) -> Motion:
    """The path is stretched with the stride, and bent and slanted a little while it is walked."""
    moving = _speeds(motion).clip(max=1)
    heading = np.cumsum(moving) * rng.normal(0, 0.2) / motion.fps
    turns, course = (
        Rotation.from_rotvec(np.outer(angle, (0, 0, 1)))
        for angle in (heading, heading + rng.normal(0, 0.05))
    )
    root = motion.root_pos
    steps = np.diff(root, axis=0, prepend=root[:1]) * (stride, stride, 1)
    path = root[0] + course.apply(steps).cumsum(axis=0)
    facing = turns * Rotation.from_quat(motion.root_quat_wxyz, scalar_first=True)
    keys = path[:, None] + (motion.key_pos - root[:, None]) @ turns.inv().as_matrix()
    quats = facing.as_quat(scalar_first=True)
    return replace(motion, root_pos=path, root_quat_wxyz=quats, key_pos=keys)
