"""The motion that the tracker follows now: a pose, a clip, or a way out of that clip."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import numpy as np

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.motion import Motion, joint_speeds
from onlooker.core.rotations import wrapped
from onlooker.runtime.blending import between_stands, ends_seated, heading_of, starting_at
from onlooker.runtime.motion_file import read_motion
from onlooker.runtime.tracker import MOTION_INPUTS, Tracker
from onlooker.sim2real.g1.legs import joint_ranges

_LAST_STRIDES = 2 * g1.RATE_HZ
_LEVEL, _AIRBORNE, _ALL_BUT_SEATED = 0.001, 0.02, 0.03  # Metres.
_PAST_RANGE, _FASTEST_ROOT = 0.05, 8.0


@dataclass(frozen=True)
class Clip:
    file: str
    motion: Motion
    """With its lead-in from standing, and its lead-out."""
    number: int = field(default_factory=count().__next__)
    """Tells two readings of one file apart."""


def open_clip(file: str, tracker: Tracker) -> Clip:
    motion, (low, high) = read_motion(Path(file)), joint_ranges()
    mend = "Mend it with `onlooker retarget`."
    speeds = joint_speeds(motion)
    for fault, excess in (
        (
            "past the range",
            np.maximum(low - motion.joint_pos, motion.joint_pos - high) - _PAST_RANGE,
        ),
        ("faster than the motor", speeds - g1.MAX_SPEED),
    ):
        if excess.max() > 0:
            joint = g1.JOINT_NAMES[excess.max(axis=0).argmax()]
            raise OnlookerError(f"{file} goes {fault} of {joint}. {mend}")
    leaps = np.linalg.norm(np.diff(motion.root_pos, axis=0), axis=1) * motion.fps > _FASTEST_ROOT
    if leaps.any():
        raise OnlookerError(f"The pelvis leaps after frame {leaps.argmax()} of {file}. {mend}")
    try:
        return Clip(file, tracker.start(motion).motion)
    except OnlookerError as error:
        raise OnlookerError(f"{file}: {error}") from error


class Course:
    """Each change of course begins at the place and heading that it is given."""

    def __init__(self, tracker: Tracker) -> None:
        self._standing = _standing()
        self.playback = tracker.start(self._standing, joint_names=g1.JOINT_NAMES)
        self.clip: Clip | None = None
        self.cut: int | None = None
        """The clip's frame at which braking began."""
        self.ends_seated = False
        self._first = 0

    @property
    def seated(self) -> bool:
        """It keeps its clip, from which a supervisor can take the pose."""
        return self.ends_seated and self.playback.frame >= len(self.playback.motion) - 2

    @property
    def frame(self) -> int:
        """Counted from the start of the clip."""
        return self._first + self.playback.frame

    @property
    def pose(self) -> tuple[np.ndarray, np.ndarray]:
        motion, frame = self.playback.motion, self.playback.frame
        return motion.root_pos[frame], motion.root_quat_wxyz[frame]

    def stand(self, position: np.ndarray, heading: float) -> None:
        self.clip, self.cut, self.ends_seated = None, None, False
        self._follow(self._standing, 0, position, heading)

    def play(self, clip: Clip, position: np.ndarray, heading: float) -> None:
        self.clip, self.cut, self.ends_seated = clip, None, ends_seated(clip.motion)
        self._follow(clip.motion, 0, position, heading)

    def brake(self, clip: Clip, cut: int, frame: int, position: np.ndarray, heading: float) -> None:
        """A robot in mid-stride cannot simply stand. Its strides fade as at the end of a clip."""
        self.clip, self.cut = clip, cut
        so_far = _part(clip.motion, slice(max(cut - _LAST_STRIDES, 0), max(cut, 1) + 1))
        height, seat = so_far.root_pos[-1, 2], clip.motion.root_pos[-1, 2]
        sinks = ends_seated(clip.motion) and height < seat + _ALL_BUT_SEATED
        self.ends_seated = bool(sinks or ends_seated(so_far))
        if self.ends_seated:  # It has not learnt to get up.
            self._follow(_held(so_far), frame, position, heading)
            return
        faded, own = between_stands(so_far)
        now = min(own.stop - 1 + frame - cut, len(faded) - 1)
        self._follow(_planted(_part(faded, slice(now, None))), frame, position, heading)

    def settle(self, position: np.ndarray, heading: float, share: float) -> None:
        """Move the resting pose towards the robot, so that a drifting sensor never twists it."""
        place, quat = self.pose
        facing = float(heading_of(quat))
        turn = wrapped(heading - facing)
        nearer = place + share * (position - place), facing + share * turn
        if self.clip and self.seated:
            frame = min(self.frame, len(self.clip.motion) - 1)
            self._follow(_held(self.playback.motion), frame, *nearer)
        else:
            self.stand(*nearer)

    def _follow(self, motion: Motion, first: int, position: np.ndarray, heading: float) -> None:
        # The playback stays, and with it the tracker's memory of its last action.
        self.playback.motion = starting_at(motion, position, heading)
        self.playback.frame, self._first = 0, first


def _part(motion: Motion, frames: slice | list[int]) -> Motion:
    return replace(motion, **{name: getattr(motion, name)[frames] for name in MOTION_INPUTS})


def _held(motion: Motion) -> Motion:
    return _part(motion, [-1, -1])


def _planted(motion: Motion) -> Motion:
    """Moved so that the foot which carries the robot does not slide.

    Else a robot that is stopped on one leg would end with its pelvis over that foot.
    """
    feet = motion.key_pos[:, 3:]
    heights = feet[1:, :, 2]
    lowest = heights.min(axis=1, keepdims=True)
    shares = np.exp((lowest - heights) / _LEVEL)
    shares *= (lowest < g1.ANKLE_HEIGHT + _AIRBORNE) / shares.sum(axis=1, keepdims=True)
    slips = (shares[..., None] * np.diff(feet, axis=0)).sum(axis=1) * (1, 1, 0)
    slid = np.r_[np.zeros((1, 3)), slips.cumsum(axis=0)]
    return replace(motion, root_pos=motion.root_pos - slid, key_pos=motion.key_pos - slid[:, None])


def _standing() -> Motion:
    """The pose in which every lead-out ends."""
    pose = ((0, 0, g1.STANDING_HEIGHT), (1, 0, 0, 0), g1.STANDING_JOINTS, np.zeros((5, 3)))
    root, quat_wxyz, joints, keys = (np.array([part, part], float) for part in pose)
    still = Motion(g1.RATE_HZ, root, quat_wxyz, joints, keys)
    return _part(between_stands(still)[0], slice(-2, None))
