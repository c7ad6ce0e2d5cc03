"""The methods and learners that flags name. `--help` reads this, so it imports nothing heavy."""

from typing import Literal

Method = Literal[
    "ours", "gordon", "gordon-hand", "graphirl", "xirl", "task", "sparse", "equal-cuts", "no-cuts"
]
Learner = Literal["ppo", "sb3-ppo", "sb3-sac"]
