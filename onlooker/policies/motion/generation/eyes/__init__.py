"""From one picture and its camera's pose to the things in view."""

from onlooker.policies.motion.generation.eyes.features import GIST
from onlooker.policies.motion.generation.eyes.readings import Sighting
from onlooker.policies.motion.generation.eyes.seeing import Eyes
from onlooker.policies.motion.generation.eyes.training import train_eyes

__all__ = ["GIST", "Eyes", "Sighting", "train_eyes"]
