"""How long the G1's policy node takes from a state to its command, in real time and on one core.

python -m benchmarks.g1_latency [--seconds S] [--seed N]

The time runs from just before this process publishes a state to DDS's stamp on the command, so it
includes the way to the node. The supervisor and the simulated robot share the node's core.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tyro

from onlooker.policies.library import find_policy
from onlooker.sim2real.g1 import topics
from onlooker.sim2real.g1.limits import PERIOD
from onlooker.sim2real.g1.modes import PASSIVE, TRACK
from onlooker.sim2real.g1.wire import Button
from onlooker.sim2real.launching import environment
from onlooker.sim2real.launching.description import Process
from onlooker.sim2real.ros.topics import STATUS

_INSIDE = "ONLOOKER_BENCHMARK_IS_ISOLATED"
# A busy computer must show as late commands, and not end the run.
_PATIENT = {"state_timeout": 1.0, "heartbeat_timeout": 1.0, "workspace_radius": 100.0}


def _waiting(subscription: Any, raw: bool) -> Iterator[tuple[Any, dict[str, int]]]:
    while taken := subscription.handle.take_message(subscription.msg_type, raw):
        yield taken


def _measure(seconds: float, seed: int, folder: Path) -> list[float]:
    import rclpy
    from std_msgs.msg import String
    from unitree_hg.msg import LowCmd, LowState

    from onlooker.policies.motion.files.saving import save_motion
    from onlooker.policies.motion.synthesis.library import synthesise
    from onlooker.sim2real.g1.sim.body import Body
    from onlooker.sim2real.g1.sim.firmware import Firmware
    from onlooker.sim2real.g1.sim.operator import Operator
    from onlooker.sim2real.ros.node import LATCHED

    save_motion(walk := folder / "walk.npz", synthesise(1, seed)[0])
    rclpy.init()
    node = rclpy.create_node("robot")
    states = node.create_publisher(LowState, topics.STATE, 10)
    motions = node.create_publisher(String, topics.MOTION, 10)
    commands = node.create_subscription(LowCmd, topics.COMMAND, print, 10)
    statuses = node.create_subscription(String, STATUS, print, LATCHED)
    body = Body(seed=seed)
    firmware, operator = Firmware(body), Operator(body, lambda f: motions.publish(String(data=f)))
    firmware.mode = ""

    def script() -> Iterator[Button]:
        while True:
            yield from operator.episode(walk, 0.0)

    while states.get_subscription_count() < 2:
        time.sleep(0.1)
    latencies: list[float] = []
    for buttons in script():
        assert operator.status["state"] == PASSIVE or not operator.status["barred"], operator.status
        message = body.sense(buttons).encode()
        time.sleep(PERIOD / 2)
        sent = time.time_ns()
        states.publish(message)
        time.sleep(PERIOD / 2)
        answers, tracking = list(_waiting(commands, True)), operator.status["state"] == TRACK
        # A late command is waited for, so that it is counted, and against its own state.
        while tracking and not answers and time.time_ns() < sent + 1e9:
            time.sleep(PERIOD / 4)
            answers = list(_waiting(commands, True))
        if tracking:
            stamp = answers[0][1]["source_timestamp"] if answers else time.time_ns()
            latencies.append((stamp - sent) / 1e6)
        for command, _ in answers:
            firmware.obey(command)
        for status, _ in _waiting(statuses, False):
            operator.status = json.loads(status.data)
        body.advance(PERIOD)
        if len(latencies) * PERIOD >= seconds:
            break
    return latencies


def main(seconds: float = 20, seed: int = 0) -> None:
    """`seconds` of walking are timed."""
    if _INSIDE not in os.environ:
        python = str(environment.ros_python())
        command = [*environment.isolation(), python, "-m", __spec__.name, *sys.argv[1:]]
        sys.exit(subprocess.call(command, env=os.environ | {_INSIDE: "1", "OMP_NUM_THREADS": "1"}))
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    parameters = {"policy": find_policy("track"), "release": False} | _PATIENT
    with ExitStack() as stack:
        for name in ("policy", "supervisor"):
            node = Process(name, f"onlooker.sim2real.g1.{name}_node", parameters=parameters)
            command = environment.node_command(Path(sys.executable), node)
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        latencies = _measure(seconds, seed, Path(stack.enter_context(TemporaryDirectory())))
    median, rare, worst = np.percentile(latencies, [50, 99, 100])
    print(
        f"{len(latencies)} commands: median {median:.2f} ms, 99th percentile {rare:.2f} ms, "
        f"worst {worst:.2f} ms"
    )


if __name__ == "__main__":
    tyro.cli(main)
