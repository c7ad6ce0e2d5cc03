"""The twin of whichever robot a bag was recorded on."""

from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.sim2real.g1.topics import COMMAND
from onlooker.sim2real.panda.topics import TARGET
from onlooker.sim2real.recording.bag import open_bag
from onlooker.sim2real.replay.g1 import G1Twin
from onlooker.sim2real.replay.panda import PandaTwin
from onlooker.sim2real.replay.twin import Twin


def open_twin(path: Path, rig: Rig) -> Twin:
    with open_bag(path) as bag:
        spoken = {connection.topic for connection in bag.connections if connection.msgcount}
        try:
            if COMMAND in spoken:
                return G1Twin(bag, rig)
            if TARGET in spoken:
                return PandaTwin(bag, rig)
            raise OnlookerError(
                f"it has no message on {TARGET} or {COMMAND}. Give the bag of a deployment "
                "in which the robot was armed, and that was no dry run."
            )
        except OnlookerError as error:
            raise OnlookerError(f"{path} cannot be replayed: {error}") from None
