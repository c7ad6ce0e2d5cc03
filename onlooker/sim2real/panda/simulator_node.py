"""The simulated Panda as a node: its drivers, its camera, the clock and an operator."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig, mug_rig
from onlooker.core.rig_file import read_rig
from onlooker.envs.mugs.loader import load_mug
from onlooker.envs.tasks import MUG, OWN
from onlooker.policies.evaluation import task_for
from onlooker.runtime.policy import Policy
from onlooker.sim2real.panda.policy_file import checked_rig
from onlooker.sim2real.panda.simulated import SimulatedPanda
from onlooker.sim2real.panda.simulated_drivers import (
    SimulatedArm,
    SimulatedCamera,
    SimulatedGripper,
)
from onlooker.sim2real.panda.simulated_operator import SimulatedOperator
from onlooker.sim2real.ros.node import ClockNode, run


@dataclass(frozen=True)
class Settings:
    task: str
    policy: Path | None = None
    """Only its rig is read, and its scene if it carries one."""
    rig: Path | None = None
    true_rig: Path | None = None
    """Where this robot differs from the rig that the other nodes believe in."""
    mugs: tuple[Path, ...] = ()
    seed: int = 0
    episodes: int = 0
    operator: bool = True
    """Without one, the scene stays as it is and you arm the supervisor yourself."""
    state_rate_hz: float = 50.0
    camera_rate_hz: float = 10.0
    camera_delay: float = 0.04

    def __post_init__(self) -> None:
        for name in ("state_rate_hz", "camera_rate_hz"):
            if not (getattr(self, name) > 0 and (100 / getattr(self, name)).is_integer()):
                raise OnlookerError(
                    f"The parameter {name} gives no whole number of 10 ms physics steps. Choose "
                    "10, 20, 25, 50 or 100."
                )
        if not 0 <= self.camera_delay <= 1:
            raise OnlookerError("The parameter camera_delay is in seconds. Give 0 to 1.")


class SimulatorNode(ClockNode):
    def __init__(self) -> None:
        super().__init__("robot")
        self._settings = settings = self.settings(Settings)
        mugs = [load_mug(path) for path in settings.mugs]
        own = settings.policy if settings.task == OWN else None
        task = task_for(Policy(own)) if own else settings.task
        self.robot = robot = SimulatedPanda(task, _rig(settings), settings.seed, mugs)
        self.arm, self.gripper = SimulatedArm(self, robot), SimulatedGripper(self, robot)
        self.camera = SimulatedCamera(self, robot, settings.camera_delay)
        self._trials = self._operate(SimulatedOperator(self, robot)) if settings.operator else None
        self._next_image = 0.0

    def simulate(self) -> None:
        self.publish_sensors()
        self.tick(self.robot.time)
        if self._trials:
            next(self._trials, None)
        self.robot.advance(1 / self._settings.state_rate_hz)

    def publish_sensors(self) -> None:
        self.arm.states.publish(self.arm.state())
        self.arm.publish_mode()
        self.gripper.publish()
        # Each image arrives just as the policy takes a step, as a faster camera's newest would.
        period = 1 / self._settings.camera_rate_hz
        arrives = self.robot.time + self._settings.camera_delay + 1e-9
        if arrives >= self._next_image:
            self._next_image = (arrives // period + 1) * period
            self.camera.expose()
        self.camera.deliver()

    def _operate(self, operator: SimulatedOperator) -> Iterator[None]:
        for done in count(1):
            yield from operator.trial()
            if done == self._settings.episodes:
                break
            self.robot.reset()
        self.finish()


def _rig(settings: Settings) -> Rig:
    rig = mug_rig() if settings.task == MUG else Rig()
    if settings.policy:
        rig = checked_rig(settings.policy)
    for path in filter(None, (settings.rig, settings.true_rig)):
        rig = read_rig(path, rig)
    if rig.wrist_camera:
        raise OnlookerError(
            "The rig has a wrist_camera, and the simulated Panda has only a fixed one. Rehearse "
            "with a rig file that lacks that section."
        )
    return rig


def main() -> None:
    run(SimulatorNode)


if __name__ == "__main__":
    main()
