"""The simulated G1 as a node: the real one's topics, the clock and an operator."""

import json
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np
from nav_msgs.msg import Odometry
from std_msgs.msg import String
from unitree_api.msg import Request, Response
from unitree_hg.msg import LowCmd, LowState

from onlooker.core.rig_file import read_rig
from onlooker.envs.humanoid import NOISE
from onlooker.policies.motion.files.saving import save_motion
from onlooker.policies.motion.tracking.evaluation import unseen_motions
from onlooker.policies.seeds import evaluation_seed
from onlooker.sim2real.g1 import topics
from onlooker.sim2real.g1.sim.body import Body
from onlooker.sim2real.g1.sim.firmware import Firmware
from onlooker.sim2real.g1.sim.operator import Operator, Verdict
from onlooker.sim2real.g1.wire import Button
from onlooker.sim2real.ros.messages import header, json_message, to_pose
from onlooker.sim2real.ros.node import LATCHED, ClockNode, run
from onlooker.sim2real.ros.topics import STATUS, TRIAL


@dataclass(frozen=True)
class Settings:
    """`launch/g1_track.yaml` explains those that a launch does not set."""

    out: Path
    rig: Path | None = None
    true_rig: Path | None = None
    motions: tuple[Path, ...] = ()
    """Played in turn. Without any, those that `eval` plays are written under `out`."""
    seed: int = 0
    episodes: int = 0
    operator: bool = True
    vary: bool = True
    state_rate_hz: Literal[50, 100, 200, 500] = 50
    odometry_topic: str = ""


class SimulatorNode(ClockNode):
    def __init__(self, kind: type[Settings] = Settings, body: type[Body] = Body) -> None:
        super().__init__("robot")
        self._settings = settings = self.settings(kind)
        rig, seed = settings.true_rig or settings.rig, evaluation_seed(settings.seed)
        self.body = body(
            read_rig(rig).g1 if rig else None, seed, settings.vary, settings.state_rate_hz
        )
        self._firmware, self._rng = Firmware(self.body), np.random.default_rng([seed, 1])
        self._states = self.create_publisher(LowState, topics.STATE, 10)
        self._answers = self.create_publisher(Response, topics.SWITCHER_RESPONSE, 10)
        self.create_subscription(LowCmd, topics.COMMAND, self._on_command, 10, raw=True)
        self.create_subscription(Request, topics.SWITCHER_REQUEST, self._on_request, 10)
        if settings.odometry_topic:
            self._odometry = self.create_publisher(Odometry, settings.odometry_topic, 10)

        motions = self.create_publisher(String, topics.MOTION, 10)
        self._trials = self.create_publisher(String, TRIAL, 10)
        self._operator = Operator(self.body, lambda file: motions.publish(String(data=file)))
        self.create_subscription(String, STATUS, self._on_status, LATCHED)
        self._script = self._operate() if settings.operator else self._operator.attend()

    def simulate(self) -> None:
        body = self.body
        self._states.publish(body.sense(next(self._script, Button.NONE)).encode())
        if self._settings.odometry_topic:
            seen, qpos = Odometry(header=header(body.time, "world")), body.data.qpos
            seen.pose.pose = to_pose(self._rng.normal(qpos[:3], NOISE["position"]), qpos[3:7])
            self._odometry.publish(seen)
        self.tick(body.time)
        body.advance(1 / self._settings.state_rate_hz)

    def _episode(self, number: int, heading: float) -> Generator[Button, None, Verdict]:
        return self._operator.episode(self._files[number % len(self._files)], heading)

    @cached_property
    def _files(self) -> list[Path]:
        settings, files = self._settings, list(self._settings.motions)
        if not files:
            folder = settings.out.resolve() / "motions"
            folder.mkdir(parents=True, exist_ok=True)
            for motion in unseen_motions(settings.seed)[: settings.episodes or None]:
                files.append(folder / f"{motion.name}.npz")
                save_motion(files[-1], motion)
        return files

    def _operate(self) -> Iterator[Button]:
        for number in count(1):
            verdict = yield from self._episode(number - 1, self._rng.uniform(-np.pi, np.pi))
            self._trials.publish(json_message(verdict | {"time": self.body.time}))
            self.get_logger().info(f"Trial {number}, {verdict['motion']}: {verdict['reason']}")
            if number == self._settings.episodes:
                break
        yield from self._operator.wait(0.1)
        self.finish()

    def _on_command(self, message: bytes) -> None:
        try:
            self._firmware.obey(message)
        except ValueError as error:
            self.get_logger().error(f"A command is ignored: {error}.")

    def _on_request(self, request: Request) -> None:
        response = Response()
        response.header.identity = identity = request.header.identity
        response.header.status.code, response.data = self._firmware.answer(identity.api_id)
        self._answers.publish(response)

    def _on_status(self, message: String) -> None:
        self._operator.status = json.loads(message.data)


def main() -> None:
    run(SimulatorNode)


if __name__ == "__main__":
    main()
