"""The G1's policy node, its supervisor and the simulated robot in one process, with no ROS."""

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.core.rig import G1Motors
from onlooker.policies.library import find_policy
from onlooker.sim2real.g1.console import Console
from onlooker.sim2real.g1.heartbeat import Heartbeat
from onlooker.sim2real.g1.pilot import Pilot
from onlooker.sim2real.g1.settings import Settings
from onlooker.sim2real.g1.sim.body import Body
from onlooker.sim2real.g1.sim.firmware import Firmware
from onlooker.sim2real.g1.sim.operator import Operator
from onlooker.sim2real.g1.supervisor import Supervisor
from onlooker.sim2real.g1.variants import open_tracker
from onlooker.sim2real.g1.wire import Button, Command, State


class Rehearsal:
    """They are joined by their messages' bytes, and take turns as in `deploy --sim`."""

    def __init__(
        self,
        seed: int = 0,
        motors: G1Motors | None = None,
        vary: bool = True,
        rate_hz: int = 50,
        body: type[Body] = Body,
        **parameters: Any,
    ) -> None:
        self.body, self.period = body(motors, seed, vary, rate_hz), 1 / rate_hz
        settings = Settings(**{"policy": find_policy("track"), "workspace_radius": 30} | parameters)
        self.pilot = Pilot(open_tracker(settings.policy), settings, self._hear)
        self.supervisor = Supervisor(self.pilot.controller.tracker, settings, self._hear)
        self.firmware, self.operator = Firmware(self.body), Operator(self.body, self.send)
        self.alive: set[Console] = {self.pilot, self.supervisor}
        self.statuses: list[dict[str, Any]] = []
        self.states: list[tuple[float, State]] = []
        self.commands: list[tuple[float, Command]] = []
        self.garble: Callable[[State], State | None] = lambda state: state
        self.capture: Callable[[np.ndarray], np.ndarray | None] = lambda qpos: qpos
        """What motion capture reports, if the parameters ask for it."""
        self.each_tick: Callable[[], object] = lambda: None
        self.pilot.announce()

    @property
    def status(self) -> tuple[str, str]:
        return self.statuses[-1]["state"], self.statuses[-1]["reason"]

    @property
    def upright(self) -> bool:
        qpos = self.body.data.qpos
        return bool(self.body.hoist is None and qpos[2] > 0.7 and np.linalg.norm(qpos[4:6]) < 0.1)

    def fork(self) -> "Rehearsal":
        """A copy that goes on from here by itself."""
        pilot, supervisor = self.pilot, self.supervisor
        shared = [pilot.controller.tracker, pilot._reader, supervisor._reader]
        shared += [*supervisor._clips.values(), *(each for _, each in self.states + self.commands)]
        return deepcopy(self, {id(each): each for each in shared})

    def run(self, script: Iterator[Button]) -> Any:
        """Returns what the script does."""
        while True:
            try:
                self.tick(next(script))
            except StopIteration as end:
                return end.value

    def wait(self, seconds: float) -> None:
        self.run(self.operator.wait(seconds))

    def stand_up(self, heading: float = 0.0) -> "Rehearsal":
        self.run(self.operator.stand_up(heading))
        return self

    def send(self, file: Path | str) -> None:
        self.pilot.send_motion(str(file))
        wait(self.pilot._reading)

    def play(self, file: Path, seconds: float) -> None:
        self.send(file)
        self.tick()
        done, answer = self.pilot.request("play", "a script")
        assert done, answer
        self.wait(seconds)

    def tick(self, buttons: Button = Button.NONE) -> None:
        now, pilot, supervisor = self.body.time, self.pilot, self.supervisor
        self.each_tick()
        if state := self.garble(self.body.sense(buttons)):
            self.states.append((now, state := State.decode(state.encode())))
        if pilot in self.alive:
            if (
                pilot.controller.odometry
                and (seen := self.capture(self.body.data.qpos[:7])) is not None
            ):
                pilot.hear_odometry((seen[:3], seen[3:]), now, now)
            self._turn(pilot, state, now)
            if (request := pilot.tend(now)) and pilot.release:
                pilot.release.hear(*request, *self.firmware.answer(request[1]))
            if pilot.is_heartbeat_due(now):
                supervisor.hear(Heartbeat.decode(pilot.heartbeat(now).encode()), now)
                wait(supervisor._clips.values())
        if supervisor in self.alive:
            self._turn(supervisor, state, now)
            pilot.hear_supervisor(supervisor.stance, now)
        self.alive -= {each for each in self.alive if each.ending and each.safe}
        self.body.advance(self.period)

    def _turn(self, duty: Console, state: State | None, now: float) -> None:
        if state:
            duty.sense(state, now)
        duty.act(now, self._show if duty.settings.dry_run else self._deliver)

    def _show(self, command: Command, now: float) -> None:
        self.commands.append((now, command))

    def _deliver(self, command: Command, now: float) -> None:
        self._show(self.firmware.obey(command.encode()), now)

    def _hear(self, status: dict[str, Any]) -> None:
        self.statuses.append(status)
        self.operator.status = status
