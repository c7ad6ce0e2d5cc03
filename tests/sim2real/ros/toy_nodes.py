"""Small nodes for the tests of lockstep, stopping and launching."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Float64, String
from std_srvs.srv import Trigger

from onlooker.sim2real.ros.messages import header, seconds_of, to_image
from onlooker.sim2real.ros.node import ClockNode, Node, run


@dataclass(frozen=True)
class Settings:
    ticks: int = 0
    journal: Path | None = None
    braking_seconds: float = 0.0


class Journalled:
    def note(self, event):
        if self.chosen.journal:
            with self.chosen.journal.open("a") as journal:
                journal.write(f"{self.get_name()} {event}\n")


class Camera(Journalled, ClockNode):
    """Sends large images, and insists that each is answered within its tick."""

    def __init__(self):
        super().__init__("camera")
        self.chosen = self.settings(Settings)
        self.images = self.create_publisher(Image, "image", 10)
        self.create_subscription(
            Float64, "relayed", lambda heard: self.heard.append(heard.data), 10
        )
        self.heard, self.ticks = [], 0
        self.note(f"started {os.getpid()}")

    def simulate(self):
        self.ticks += 1
        seconds = self.ticks / 8
        self.images.publish(to_image(np.zeros((480, 640, 3), np.uint8), header(seconds)))
        self.tick(seconds)
        if self.ticks == 1:
            self.note("ticked")
        if self.ticks == self.chosen.ticks:
            assert self.heard == [tick / 8 for tick in range(1, self.ticks + 1)], self.heard
            self.finish()

    def close(self):
        self.note("closed")


class Relay(Journalled, Node):
    """Passes on the time of what it hears, and takes a while to become safe."""

    def __init__(self):
        super().__init__("relay")
        self.chosen = self.settings(Settings)
        relayed = self.create_publisher(Float64, "relayed", 10)
        self.braking = self.create_publisher(String, "braking", 100)
        self.create_subscription(Float64, "seen", relayed.publish, 10)
        self.create_subscription(
            Image,
            "image",
            lambda image: relayed.publish(Float64(data=seconds_of(image.header.stamp))),
            10,
        )
        self.create_service(Trigger, "~/crash", lambda *_: 1 / 0)
        self.stopped = None
        self.every(0.1, lambda: self.stopped and self.braking.publish(String(data=self.stopped[0])))
        self.note(f"started {os.getpid()}")

    def on_stop(self, reason):
        self.stopped = (reason, self.now())
        self.note("stopping")

    def is_safe(self):
        return self.now() - self.stopped[1] >= self.chosen.braking_seconds - 1e-9

    def close(self):
        self.note("closed")


if __name__ == "__main__":
    run(Camera if "__node:=camera" in sys.argv else Relay)
