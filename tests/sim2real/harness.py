"""What the `ros` fixture gives a test: nodes as processes, and a node of its own among them."""

import os
import subprocess
import sys
import time
from pathlib import Path

import rclpy
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from onlooker.sim2real.launching.description import Process
from onlooker.sim2real.launching.environment import node_command
from onlooker.sim2real.ros.node import ClockNode, Node

PATIENCE_SECONDS = 240


class Harness:
    """Its node runs free, until `follow` gives it turns or `lead` gives it the clock."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = {}
        self._node = None
        self._tick_seconds = None
        os.environ["ROS_LOG_DIR"] = str(folder / "ros-logs")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name, process in self.processes.items():
            process.kill()
            process.wait()
            print(f"--- {name} ---\n{self.log(name)}")
        if self._node:
            rclpy.shutdown()

    @property
    def node(self):
        return self._node or self._make(Node)

    def follow(self):
        """Take turns as `probe`, which must be in the simulated robot's `waits_for`."""
        self._make(Node, "--ros-args", "-p", "lockstep:=true")

    def lead(self, followers, tick_seconds):
        """Own the clock, in place of a simulated robot. Each step is then one tick."""
        self._make(ClockNode)
        self._tick_seconds = tick_seconds
        for name in followers:
            self.node.leader.add(name)
        self.until(self.node.leader.gather, step=lambda: None)

    def _make(self, kind, *arguments):
        assert self._node is None, "call follow or lead before anything that uses the node"
        rclpy.init(args=["probe", *arguments], signal_handler_options=SignalHandlerOptions.NO)
        self._node = kind("probe")
        return self._node

    def start(self, name, module, **parameters):
        return self.start_process(Process(name, module, parameters=parameters))

    def start_process(self, process):
        with (self.folder / f"{process.name}.log").open("a") as log:
            command = node_command(Path(sys.executable), process)
            started = subprocess.Popen(command, stdout=log, stderr=log)
        self.processes[process.name] = started
        return started

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def listen(self, kind, topic, qos=1000):
        """A list that fills with the topic's messages."""
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def publisher(self, kind, topic, qos=10):
        return self.node.create_publisher(kind, topic, qos)

    def call(self, service, request=None, kind=Trigger):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        answer = client.call_async(request or kind.Request())
        self.until(answer.done)
        self.node.destroy_client(client)
        return answer.result()

    def step(self):
        if self._tick_seconds:
            self.node.tick(round(self.node.now() + self._tick_seconds, 9))
        else:
            self.node.step()

    def until(self, condition, step=None):
        """Step until `condition()` is true, and return it. A node that has failed ends the wait."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            assert time.monotonic() < deadline, "it did not happen"
            if failed := [name for name, each in self.processes.items() if (each.poll() or 0) > 0]:
                result = condition()
                assert result, f"{failed} failed"
                break
            (step or self.step)()
        return result

    def run_for(self, seconds):
        end = self.node.now() + seconds - 1e-9
        self.until(lambda: self.node.now() >= end)
