"""What a person does beside the real arm: arm it, judge the attempt, and set up the next."""

import json
from collections.abc import Generator, Iterator

from std_msgs.msg import String
from std_srvs.srv import Trigger

from onlooker.envs.tasks import MUG
from onlooker.sim2real.panda.goal import FINISHED
from onlooker.sim2real.panda.simulated import SimulatedPanda
from onlooker.sim2real.ros import topics
from onlooker.sim2real.ros.messages import json_message
from onlooker.sim2real.ros.node import LATCHED, Node

_SETTLE_SECONDS, _ARMING_SECONDS = 0.2, 5.0


class SimulatedOperator:
    def __init__(self, node: Node, robot: SimulatedPanda) -> None:
        self._node, self._robot = node, robot
        self._status = {"state": "", "reason": ""}
        self._arm = node.create_client(Trigger, topics.ARM)
        self._disarm = node.create_client(Trigger, topics.DISARM)
        self._trials = node.create_publisher(String, topics.TRIAL, 10)
        node.create_subscription(
            String, topics.STATUS, lambda m: self._status.update(json.loads(m.data)), LATCHED
        )

    def trial(self) -> Iterator[None]:
        """One episode. It yields whenever time must pass."""
        robot, success = self._robot, False
        reason = yield from self._arm_it()
        began = robot.time
        if not reason:
            robot.start_clock()
            success, reason = yield from self._judge()
        seconds = round(robot.time - began, 2)
        content = {"success": success, "by": "simulator", "seconds": seconds, "reason": reason}
        self._trials.publish(json_message(content))
        outcome = "Success" if success else "Failure"
        self._node.get_logger().info(f"{outcome} after {seconds} s: {reason}")
        if self._status["state"] == "armed":
            self._disarm.call_async(Trigger.Request())
        yield
        while self._status["state"] in ("armed", "braking"):
            yield

    def _arm_it(self) -> Generator[None, None, str]:
        """Returns why it could not, or nothing."""
        began, refusal = self._robot.time, "The supervisor does not answer."
        while self._robot.time - began < _ARMING_SECONDS:
            call = self._arm.call_async(Trigger.Request()) if self._robot.time > began else None
            until = self._robot.time + _SETTLE_SECONDS
            while self._robot.time < until:
                yield
                if self._status["state"] == "armed":
                    return ""
            if call and call.done():
                refusal = call.result().message
        return refusal

    def _judge(self) -> Generator[None, None, tuple[bool, str]]:
        """As `eval` does: a mug once it has been held, and a taught task when the policy ends."""
        robot, status, mug = self._robot, self._status, self._robot.task == MUG
        while status["state"] == "armed" or (mug and status["reason"] == FINISHED):
            if mug and robot.success():
                return True, "The mug is held."
            if robot.out_of_time():
                return robot.success(), "Time ran out."
            yield
        return status["reason"] == FINISHED and robot.success(), status["reason"]
