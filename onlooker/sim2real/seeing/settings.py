"""The parameters that both perception nodes have."""

from dataclasses import dataclass
from pathlib import Path

from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.perception.mug.depth import Unit
from onlooker.sim2real.panda.policy_file import checked_rig
from onlooker.sim2real.panda.topics import ALIGNED_DEPTH


@dataclass(frozen=True)
class DepthSettings:
    policy: Path | None = None
    rig: Path | None = None
    depth_topic: str = f"{ALIGNED_DEPTH}/image_raw"
    info_topic: str = f"{ALIGNED_DEPTH}/camera_info"
    depth_unit: Unit | None = None
    """Without one, integers are millimetres and floats are metres."""
    reliable: bool = True

    def rig_or(self, default: Rig) -> Rig:
        """The policy's rig or else `default`, with whatever the rig file sets."""
        if self.policy:
            return checked_rig(self.policy, self.rig)
        return read_rig(self.rig, default) if self.rig else default
