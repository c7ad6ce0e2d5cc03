"""Simulated time that waits for the nodes, so that a slow computer changes no result.

At each tick the leader gives every follower a turn, one after the other. A follower does nothing
between its turns. One that has died or been paused is left out, and time goes on without it.
"""

import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from onlooker.sim2real.ros.messages import json_message, to_stamp
from onlooker.sim2real.ros.topics import CLOCK

WAKE_SECONDS = 0.05
PATIENCE_SECONDS = 120.0
_TURNS, _ANSWERS = "/onlooker/lockstep/turn/", "/onlooker/lockstep/answer"


def _is_running(pid: int | None) -> bool:
    """DDS takes many seconds to notice a death, and the nodes share this computer."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return False
    return state not in "ZT"


class _Channel:
    """A node of its own, so that waiting on it runs none of its owner's callbacks."""

    def __init__(self, owner: str, topic: str) -> None:
        self.node = rclpy.create_node(
            f"_{owner}_lockstep",
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._inbox: list[String] = []
        self.node.create_subscription(String, topic, self._inbox.append, 100)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def receive(self) -> Any:
        self._executor.spin_once(timeout_sec=WAKE_SECONDS)
        return json.loads(self._inbox.pop().data) if self._inbox else None


class Follower:
    """`period` is the least simulated time between its turns."""

    def __init__(self, name: str, period: float) -> None:
        self._channel = _Channel(name, _TURNS + name)
        self._answers = self._channel.node.create_publisher(String, _ANSWERS, 10)
        self._identity = {"name": name, "pid": os.getpid(), "period": period}
        self._leader_pid: int | None = None

    def is_led(self) -> bool:
        """Whether time has begun, and can go on."""
        return _is_running(self._leader_pid)

    def wait_for_turn(self, act: Callable[[float], None]) -> None:
        turn = self._channel.receive()
        if turn is None:
            return
        try:
            if turn["time"] is not None:
                self._leader_pid = turn["pid"]
                act(turn["time"])
        finally:
            self._answers.publish(json_message({**self._identity, "turn": turn["turn"]}))


@dataclass
class _Seat:
    name: str
    turns: Any
    pid: int | None = None
    due: float = 0.0
    hung: bool = False

    def is_running(self) -> bool:
        return not self.hung and _is_running(self.pid)


class Leader:
    def __init__(self, name: str, followers: Sequence[str], real_time: bool = False) -> None:
        self._channel = _Channel(name, _ANSWERS)
        self._clock = self._channel.node.create_publisher(Clock, CLOCK, 10)
        self._seats: list[_Seat] = []
        self._turn = 0
        self._real_time = real_time
        self._last_tick = (0.0, time.monotonic())
        for follower in followers:
            self.add(follower)

    def add(self, name: str) -> None:
        """A new follower goes last. One that was started again keeps its place."""
        for seat in self._seats:
            if seat.name == name:
                seat.pid, seat.hung = None, False
                return
        turns = self._channel.node.create_publisher(String, _TURNS + name, 10)
        self._seats.append(_Seat(name, turns))

    def gather(self) -> bool:
        """Call once for the followers that have not yet answered. True when all have."""
        missing = [seat for seat in self._seats if seat.pid is None]
        for seat in missing:
            seat.turns.publish(json_message({"turn": 0, "time": None}))
        while missing and (answer := self._channel.receive()):
            for seat in missing:
                if seat.name == answer["name"] and answer["turn"] == 0:
                    seat.pid = answer["pid"]
        return not missing

    def give_turns(self, seconds: float) -> None:
        if self._real_time:
            simulated, real = self._last_tick
            time.sleep(max(0.0, seconds - simulated - (time.monotonic() - real)))
            self._last_tick = (seconds, time.monotonic())
        self._clock.publish(Clock(clock=to_stamp(seconds)))
        for seat in self._seats:
            if seconds >= seat.due - 1e-9 and seat.is_running():
                self._give_turn(seat, seconds)

    def _give_turn(self, seat: _Seat, seconds: float) -> None:
        self._turn += 1
        seat.turns.publish(json_message({"turn": self._turn, "time": seconds, "pid": os.getpid()}))
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            answer = self._channel.receive()
            if answer and answer["turn"] == self._turn:
                seat.due = seconds + answer["period"]
                return
            if not seat.is_running():
                return
        seat.hung = True
        self._channel.node.get_logger().error(f"{seat.name} has hung. Time goes on without it.")
