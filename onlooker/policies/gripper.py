"""A policy's continuous gripper output as the two commands that the real hand takes."""

from torch import Tensor

from onlooker.core.rig import Rig

# The gripper switches on a strong command only, so that exploration does not keep reopening it.
_THRESHOLD = 0.8


def command_steps(rig: Rig) -> int:
    return round(rig.gripper.command_seconds * rig.arm.rate_hz)


def latch(output: Tensor, grasping: Tensor, wait: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    """Whether to grasp now, and the steps until the gripper takes another command."""
    was = grasping > 0.5
    switches = ((output > _THRESHOLD * (1 - 2 * grasping)) != was) & (wait < 0.5)
    return was ^ switches, (wait + switches * steps - 1).clamp(min=0)
