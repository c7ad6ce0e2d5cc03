"""The paper's generator: a pretrained vision-language model, tuned to answer in motion tokens."""

from onlooker.policies.motion.generation.vlm.model import Vlm
from onlooker.policies.motion.generation.vlm.training import Example, train_vlm

__all__ = ["Example", "Vlm", "train_vlm"]
