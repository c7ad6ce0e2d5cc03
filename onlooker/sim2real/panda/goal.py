"""What the policy's process tells the supervisor at each step. It is also its heartbeat."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import check_version
from onlooker.core.parsing import MALFORMED
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.kinematics import Pose

FORMAT_VERSION = 1
FINISHED = "The policy has finished."


@dataclass(frozen=True)
class Goal:
    time: float
    observed: float | None = None
    """The stamp of the newest camera image."""
    attempt: float | None = None
    """When the supervisor was armed for the attempt that this belongs to."""
    pose: Pose | None = None
    """None leaves the last goal and the gripper as they are."""
    grasp: bool = False
    stop: str = ""
    """Why the arm must stop."""
    blind: str = ""
    """Why the newest image is of no use."""

    def fault(self) -> str | None:
        if self.pose and not np.isfinite(np.concatenate(self.pose)).all():
            return "The policy's goal is not finite."
        if self.pose and abs(np.linalg.norm(self.pose.quat_wxyz) - 1) > 0.01:
            return "The policy's goal has no unit quaternion."
        return self.stop or None

    def encode(self) -> str:
        pose = self.pose and {name: part.tolist() for name, part in self.pose._asdict().items()}
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self), "pose": pose})


def decode_goal(text: str) -> Goal:
    try:
        content = json.loads(text)
        check_version(Path(topics.GOAL), content["format_version"], FORMAT_VERSION)
        observed, attempt = (
            None if content[key] is None else float(content[key]) for key in ("observed", "attempt")
        )
        if (pose := content["pose"]) is not None:
            position, quat = (np.array(pose[name], float) for name in Pose._fields)
            pose = Pose(position.reshape(3), quat.reshape(4))
        grasp, stop, blind = bool(content["grasp"]), str(content["stop"]), str(content["blind"])
        return Goal(float(content["time"]), observed, attempt, pose, grasp, stop, blind)
    except MALFORMED as error:
        raise OnlookerError(
            f"A message on {topics.GOAL} cannot be read ({error!r}). Let only the policy node "
            "publish there."
        ) from error
