"""Runs an exported G1 tracker on a motion."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.motion import Motion
from onlooker.core.parsing import MALFORMED
from onlooker.core.rig import G1Motors
from onlooker.runtime.blending import between_stands, heading_of, starting_at
from onlooker.runtime.policy import damaged_metadata, open_policy

OBSERVES = "g1_motion"
MOTION_INPUTS = ("root_pos", "root_quat_wxyz", "joint_pos", "key_pos")
SENSOR_INPUTS = {
    "joint_pos": len(g1.JOINT_NAMES),
    "joint_vel": len(g1.JOINT_NAMES),
    "imu_quat_wxyz": 4,
    "gyro": 3,
    "odometry_pos": 3,
    "odometry_vel": 3,
}
INPUT_NAMES = (*(f"motion_{n}" for n in MOTION_INPUTS), *SENSOR_INPUTS, "has_odometry", "state_in")
OUTPUT_NAMES = ("joint_targets", "state_out")


class Tracker:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._session, metadata = open_policy(self.path, OBSERVES)
        self.metadata: dict[str, Any] = metadata
        try:
            self.rate_hz: float = metadata["rate_hz"]
            self.joint_names: list[str] = metadata["joints"]
            self.motors = G1Motors(**metadata.get("motors", {}))
            """The robot that it was trained for."""
            self.offsets = np.array(metadata["window"], int)
            self.smoothing = [float(weight) for weight in metadata.get("smoothing", [1])]
            self.initial_state = np.array(metadata["state"]["reset"], np.float32)
        except MALFORMED as error:
            raise damaged_metadata(path, error) from error

    def start(
        self,
        motion: Motion,
        imu_quat_wxyz: ArrayLike | None = None,
        odometry_pos: ArrayLike | None = None,
        joint_names: Sequence[str] | None = None,
    ) -> Playback:
        """Begin with a standing robot. Given its orientation, the motion is moved to where it is.

        `joint_names` is the order in which the caller gives and takes joints.
        """
        if motion.fps != self.rate_hz:
            raise OnlookerError(
                f"The motion has {motion.fps:g} frames a second, and {self.path} takes "
                f"{self.rate_hz:g}. Convert it with `onlooker retarget`."
            )
        names = list(self.joint_names if joint_names is None else joint_names)
        if differing := sorted(set(names) ^ set(self.joint_names)):
            raise OnlookerError(f"The joints differ from a G1's in {', '.join(differing)}.")
        whole, own = between_stands(motion)
        if imu_quat_wxyz is not None:
            heading = float(heading_of(_reading("imu_quat_wxyz", imu_quat_wxyz)))
            place = _reading("odometry_pos", (0, 0, 0) if odometry_pos is None else odometry_pos)
            whole = starting_at(whole, place, heading)
        return Playback(self, whole, own, [names.index(name) for name in self.joint_names])

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """`OUTPUT_NAMES` from `INPUT_NAMES`, unchecked."""
        return list(self._session.run(OUTPUT_NAMES, dict(zip(INPUT_NAMES, inputs, strict=True))))


def _reading(name: str, given: ArrayLike | None, batch: tuple[int, ...] = ()) -> np.ndarray:
    values, width = np.asarray(given, np.float32), SENSOR_INPUTS[name]
    if values.shape != (*batch, width) or not np.isfinite(values).all():
        raise OnlookerError(f"{name} must be {width} finite numbers for each robot.")
    return values


def smoothed_frames(
    motion: Motion, frames: np.ndarray, weights: Sequence[float]
) -> list[np.ndarray]:
    """`MOTION_INPUTS`, each frame a weighted mean of those around it. The last frame holds."""
    last = len(motion) - 1
    around = (frames.clip(max=last) + np.arange(len(weights))[:, None] - len(weights) // 2).clip(
        0, last
    )
    root, quats, *rest = (getattr(motion, name)[around] for name in MOTION_INPUTS)
    quats = quats * np.sign((quats * quats[len(weights) // 2]).sum(-1, keepdims=True))
    means = [np.tensordot(weights, part, 1).astype(np.float32) for part in (root, quats, *rest)]
    means[1] /= np.linalg.norm(means[1], axis=-1, keepdims=True)
    return means


class Playback:
    """Call `act` at `rate_hz`, for one robot or a batch. After the motion it goes on standing."""

    def __init__(
        self, tracker: Tracker, motion: Motion, own_frames: slice, order: list[int]
    ) -> None:
        self._tracker, self._state = tracker, tracker.initial_state[None]
        self._order, self._callers_order = np.array(order), np.argsort(order)
        self._window: tuple[Motion, int, list[np.ndarray]] | None = None
        self.motion, self.own_frames = motion, own_frames
        """With its lead-in and lead-out, and where the given motion lies in that."""
        self.frame = 0

    @property
    def finished(self) -> bool:
        return self.frame == len(self.motion) - 1

    def look_ahead(self) -> list[np.ndarray]:
        """What the next `act` shows of the motion. Asking early makes that answer sooner."""
        motion, frame, tracker = self.motion, self.frame, self._tracker
        if not self._window or self._window[0] is not motion or self._window[1] != frame:
            parts = smoothed_frames(motion, frame + tracker.offsets, tracker.smoothing)
            self._window = motion, frame, [part[None] for part in parts]
        return self._window[2]

    def act(
        self,
        joint_pos: ArrayLike,
        joint_vel: ArrayLike,
        imu_quat_wxyz: ArrayLike,
        gyro: ArrayLike,
        odometry_pos: ArrayLike | None = None,
        odometry_vel: ArrayLike | None = None,
    ) -> np.ndarray:
        """Joint targets, for the stiffness and damping in the tracker's metadata."""
        batch = np.shape(joint_pos)[:-1]
        has_odometry = odometry_pos is not None and odometry_vel is not None
        odometry = (odometry_pos, odometry_vel) if has_odometry else np.zeros((2, *batch, 3))
        given = (joint_pos, joint_vel, imu_quat_wxyz, gyro, *odometry)
        sensors = [
            _reading(name, each, batch) for name, each in zip(SENSOR_INPUTS, given, strict=True)
        ]
        sensors[:2] = (values[..., self._order] for values in sensors[:2])
        sensors = [values.reshape(-1, values.shape[-1]) for values in sensors]

        shared = [*self.look_ahead(), np.array([[has_odometry]], np.float32), self._state]
        robots = len(sensors[0])
        *window, flag, state = (v.repeat(robots, 0) if len(v) < robots else v for v in shared)
        targets, self._state = self._tracker.run([*window, *sensors, flag, state])
        self.frame += not self.finished
        return np.asarray(targets[:, self._callers_order].reshape(*batch, -1))
