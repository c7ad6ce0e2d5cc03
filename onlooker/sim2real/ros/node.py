"""A node with one clock, real or simulated, that leaves its robot safe before its process ends."""

import array
import signal
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import rclpy
import rclpy.node
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.launching.description import FAILED, REFUSED
from onlooker.sim2real.ros.lockstep import WAKE_SECONDS, Follower, Leader
from onlooker.sim2real.ros.settings import Settings, settings_from

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# The launch kills a node 12 s after it asks it to stop.
STOP_SECONDS = 8.0
_SIGNALS = {signal.SIGINT: "Ctrl-C", signal.SIGTERM: "SIGTERM", signal.SIGHUP: "SIGHUP"}
# Of one topic in one tick, so that a flood from outside the lockstep cannot stop time.
_MOST_MESSAGES = 1000
_ROS_PARAMETERS = ("use_sim_time", "start_type_description_service")


@dataclass
class _Repeat:
    period: float
    callback: Callable[[], object]
    due: float = 0.0


class Node(rclpy.node.Node):
    """Keep time with `now` and `every`: rclpy's own clock and timers know nothing of lockstep."""

    def __init__(self, name: str) -> None:
        # Settings are read once, and each idle service slows every wait.
        super().__init__(
            name,
            start_parameter_services=False,
            parameter_overrides=[Parameter("start_type_description_service", value=False)],
            automatically_declare_parameters_from_overrides=True,
        )
        self._given = {key: each.value for key, each in self.get_parameters_by_prefix("").items()}
        self._turn_period = self._given.pop("turn_period", 0.0)
        self._follows = self._given.pop("lockstep", False)
        self._follower: Follower | None = None
        self._simulated_time = 0.0 if self._follows else None
        self._repeats: list[_Repeat] = []
        self._own_executor = SingleThreadedExecutor()
        self._own_executor.add_node(self)
        self.finished = False

    def settings(self, kind: type[Settings]) -> Settings:
        """The parameters as the dataclass `kind`."""
        given = {
            key: value.tolist() if isinstance(value, array.array) else value
            for key, value in self._given.items()
            if key not in _ROS_PARAMETERS
        }
        return settings_from(given, kind)

    def now(self) -> float:
        if self._simulated_time is None:
            return float(self.get_clock().now().nanoseconds / 1e9)
        return self._simulated_time

    def has_clock(self) -> bool:
        """False before a simulated robot has begun, and after it has gone."""
        return not self._follows or (self._follower is not None and self._follower.is_led())

    def every(self, period: float, callback: Callable[[], object]) -> None:
        """In lockstep, `callback` runs after the messages of its tick have been handled."""
        if self._simulated_time is None:
            self.create_timer(period, callback)
        else:
            self._repeats.append(_Repeat(period, callback))

    def on_stop(self, reason: str) -> None:
        """Begin the safe state. Called once, after a signal or an exception, with ROS still up."""

    def is_safe(self) -> bool:
        """After `on_stop` the node runs on until this is true, or for STOP_SECONDS."""
        return True

    def finish(self) -> None:
        """End the process, with exit code 0."""
        self.finished = True

    def close(self) -> None:
        """Called last, however the node ends."""

    def step(self) -> None:
        """Wait briefly for work, and do it."""
        if not self._follows:
            self._own_executor.spin_once(timeout_sec=WAKE_SECONDS)
            return
        # Made last, so that whoever has found it has found this node's other topics too.
        self._follower = self._follower or Follower(self.get_name(), self._turn_period)
        self._follower.wait_for_turn(self._advance_to)

    def _advance_to(self, seconds: float) -> None:
        self._simulated_time = seconds
        for _ in range(_MOST_MESSAGES):
            if not self._handle_ready():
                break
        for repeat in self._repeats:
            if seconds >= repeat.due - 1e-9:
                repeat.due = (int(seconds / repeat.period + 1e-6) + 1) * repeat.period
                repeat.callback()

    def _handle_ready(self) -> bool:
        """Like `spin_once` with no wait, but tells whether there was anything to do."""
        worked = False
        try:
            while True:
                task, _, _ = self._own_executor.wait_for_ready_callbacks(timeout_sec=0)
                task()
                if task.exception():
                    raise task.exception()
                worked = True
        except TimeoutException:
            return worked


class ClockNode(Node):
    """The owner of simulated time. A simulated robot overrides `simulate`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._simulated_time = 0.0
        self.leader = Leader(
            self.get_name(), self._given.pop("waits_for", []), self._given.pop("real_time", False)
        )

    def step(self) -> None:
        if not self.leader.gather():
            return
        self.simulate()

    def simulate(self) -> None:
        """Publish the sensors, `tick`, and advance the physics. Runs once all nodes are up."""
        raise NotImplementedError

    def tick(self, seconds: float) -> None:
        """Give each node its turn at this time, and then handle all that they sent."""
        self.leader.give_turns(seconds)
        self._advance_to(seconds)


def run(make_node: Callable[[], Node]) -> NoReturn:
    """Be a node's process. It exits with REFUSED if the node turns down its settings."""
    reasons: list[str] = []
    for number, name in _SIGNALS.items():
        signal.signal(number, lambda *_, name=name: reasons.append(name))  # type: ignore[misc]
    # rclpy's own handlers would shut ROS down before the safe state could be sent.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
    except OnlookerError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(REFUSED)
    code = 0
    try:
        try:
            while not (reasons or node.finished):
                node.step()
        except Exception as error:
            code = FAILED
            reasons.insert(0, f"{type(error).__name__}: {error}")
            if not isinstance(error, OnlookerError):
                traceback.print_exc()
            print(f"error: {error}", file=sys.stderr)
        if reasons:
            _stop(node, reasons[0])
    finally:
        node.close()
        node.destroy_node()
        rclpy.shutdown()
    sys.exit(code)


def _stop(node: Node, reason: str) -> None:
    node.get_logger().info(f"Stopping: {reason}")
    node.on_stop(reason)
    began = node.now()
    while not node.is_safe() and node.now() - began < STOP_SECONDS and node.has_clock():
        node.step()
