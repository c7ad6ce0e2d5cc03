"""Whether a policy is one for the Panda, and the rig that it is to run on."""

from pathlib import Path

from onlooker.core import panda
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig, rig_from_dict
from onlooker.runtime.policy import damaged_metadata, open_policy


def checked_rig(policy: Path, rig_file: Path | None = None) -> Rig:
    """The policy's own rig, with whatever `rig_file` sets."""
    metadata = open_policy(policy)[1]
    if (robot := metadata.get("robot")) != "panda":
        raise OnlookerError(
            f"{policy} is a policy for the robot {robot}, not for the panda. Give one of the "
            "Panda's, such as drawer or mug."
        )
    try:
        joints, trained = set(metadata["joints"]), rig_from_dict(metadata["rig"])
    except (AttributeError, KeyError, TypeError) as error:
        raise damaged_metadata(policy, error) from error
    if differing := sorted(map(str, joints ^ set(panda.JOINT_NAMES))):
        raise OnlookerError(
            f"{policy} and the Panda differ in the joints {', '.join(differing)}. Give a policy "
            "that was trained for this arm."
        )
    rig = read_rig(rig_file, trained) if rig_file else trained
    if rig.arm.rate_hz != trained.arm.rate_hz:
        raise OnlookerError(
            f"{policy} runs at {trained.arm.rate_hz:g} Hz, and {rig_file} sets arm.rate_hz to "
            f"{rig.arm.rate_hz:g}. Remove that line, or train for this rig."
        )
    return rig
