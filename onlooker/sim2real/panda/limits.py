"""What the supervisor allows, beyond the rig's workspace, speeds and lead."""

from dataclasses import dataclass, fields

from onlooker.core import panda
from onlooker.core.errors import OnlookerError

_HIGHEST = {
    "command_rate_hz": 1000.0,
    "linear_acceleration": panda.MAX_LINEAR_ACCELERATION,
    "linear_jerk": panda.MAX_LINEAR_JERK,
    "angular_acceleration": panda.MAX_ANGULAR_ACCELERATION,
    "angular_jerk": panda.MAX_ANGULAR_JERK,
    "joint_speed_share": 1.0,
    "joint_margin": 0.5,
}
_LONGEST_WAIT, _SLOWEST_RATE_HZ = 10.0, 20.0


@dataclass(frozen=True)
class Limits:
    command_rate_hz: float = 50.0
    linear_acceleration: float = 12.0
    linear_jerk: float = 1200.0
    angular_acceleration: float = 24.0
    angular_jerk: float = 2400.0
    joint_speed_share: float = 0.7
    """Of each joint's top speed."""
    joint_margin: float = 0.05
    """How far from the end of its range a target may take a joint."""
    joints_timeout: float = 0.1
    driver_timeout: float = 0.5
    """For the slower states: the gripper's, and the arm's mode."""
    camera_timeout: float = 0.5
    blind_timeout: float = 2.0
    """For images that show nothing that the policy needs."""
    policy_timeout: float = 0.3
    gripper_timeout: float = 4.0
    blocked_timeout: float = 3.0

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(Limits)):
            value, highest = getattr(self, name), _HIGHEST.get(name, _LONGEST_WAIT)
            if not 0 < value <= highest:
                raise OnlookerError(
                    f"The parameter {name} is {value:g}. Give more than 0 and at most "
                    f"{highest:g}, in metres, radians and seconds."
                )
        if self.command_rate_hz < _SLOWEST_RATE_HZ:
            raise OnlookerError(
                f"The parameter command_rate_hz is {self.command_rate_hz:g}, and braking waits for "
                f"the next command. Give {_SLOWEST_RATE_HZ:g} or more."
            )
