"""The G1's gains and latency, from a rig file."""

from pathlib import Path

from onlooker.core.rig import G1Motors, Rig
from onlooker.core.rig_file import read_rig
from onlooker.envs.humanoid import varied_around


def chosen_motors(rig: Path | None, default: G1Motors) -> G1Motors:
    """Refuses what cannot be simulated, before any work is begun."""
    motors = read_rig(rig, Rig(g1=default)).g1 if rig else default
    varied_around(motors)
    return motors
