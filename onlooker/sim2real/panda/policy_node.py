"""Runs a taught policy or `mug`, and hands its goals to the supervisor."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from std_msgs.msg import Empty, String

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.goal import FINISHED, Goal
from onlooker.sim2real.panda.kinematics import hand_pose
from onlooker.sim2real.panda.pilots import open_pilot
from onlooker.sim2real.panda.policy_file import checked_rig
from onlooker.sim2real.panda.sensors import newest_fingers, newest_joints
from onlooker.sim2real.ros.node import LATCHED, Node, run
from onlooker.sim2real.ros.topics import STATUS
from onlooker.sim2real.seeing.wire import FORGET_TOPIC

_FAREWELL_SECONDS = 0.5


@dataclass(frozen=True)
class Settings:
    policy: Path
    rig: Path | None = None


class PolicyNode(Node):
    def __init__(self) -> None:
        super().__init__("policy")
        settings = self.settings(Settings)
        rig = checked_rig(settings.policy, settings.rig)
        self._pilot = open_pilot(settings.policy, rig)
        self._joints, self._fingers = newest_joints(self), newest_fingers(self)
        self._observed: float | None = None
        self._attempt: float | None = None
        self._began = self._stopped_at = 0.0
        self._stop = ""
        self._goals = self.create_publisher(String, topics.GOAL, 10)
        self._forget = self.create_publisher(Empty, FORGET_TOPIC, 10)
        self.create_subscription(String, self._pilot.topic, self._on_observation, 1)
        self.create_subscription(String, STATUS, self._on_status, LATCHED)
        self.every(1 / rig.arm.rate_hz, self._send_goal)

    def on_stop(self, reason: str) -> None:
        self._give_up(f"The policy's process is ending: {reason}")

    def is_safe(self) -> bool:
        return self._attempt is None or self.now() - self._stopped_at > _FAREWELL_SECONDS

    def _on_status(self, message: String) -> None:
        status = json.loads(message.data)
        self._attempt = status["time"] if status["state"] == "armed" else None
        if self._attempt is not None:
            self._pilot.start()
            self._forget.publish(Empty())
            self._began, self._stop = self.now(), ""

    def _on_observation(self, message: String) -> None:
        try:
            self._observed = self._pilot.observe(message.data)
        except OnlookerError as error:
            self._give_up(str(error))

    def _give_up(self, reason: str) -> None:
        self._stop, self._stopped_at = reason, self.now()
        self._send_goal()

    def _send_goal(self) -> None:
        goal = Goal(self.now(), self._observed, self._attempt)
        # An image from before the attempt may show a scene that has since been rearranged.
        if self._attempt is not None and (self._observed or 0) > self._began and not self._stop:
            try:
                goal = self._decide(goal)
            except OnlookerError as error:
                self._stop = str(error)
        self._goals.publish(String(data=replace(goal, stop=self._stop).encode()))

    def _decide(self, goal: Goal) -> Goal:
        joints, fingers = self._joints(), self._fingers()
        if not (joints and fingers):
            return goal
        for topic, reading in ((topics.JOINT_STATES, joints), (topics.FINGER_STATES, fingers)):
            if fault := reading.fault(topic):
                raise OnlookerError(fault)
        decision = self._pilot.act(hand_pose(joints.positions), float(fingers.positions.sum()))
        if decision.forget:
            self._forget.publish(Empty())
        if decision.finished:
            self._stop = FINISHED
        return replace(goal, pose=decision.pose, grasp=decision.grasp, blind=decision.blind)


def main() -> None:
    run(PolicyNode)


if __name__ == "__main__":
    main()
