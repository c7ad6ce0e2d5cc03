"""The names of the G1's scenes, which a robot's computer needs without a simulator."""

from typing import Literal

Skill = Literal["avoid", "kick", "sit", "box", "move"]

ALL_ERRANDS = "g1-errands"
ERRANDS: dict[str, tuple[Skill, ...]] = {
    "g1-avoid": ("avoid",),
    "g1-kick": ("kick",),
    "g1-sit": ("sit",),
    "g1-box": ("box",),
    ALL_ERRANDS: ("avoid", "kick", "sit", "box"),
}
