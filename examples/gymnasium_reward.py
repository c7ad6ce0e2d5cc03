"""A reward learned for `drawer`, put on an environment that knows nothing of Onlooker."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import tyro

from onlooker.policies.wrappers import LearnedReward, ObjectBox


class SlidingDrawer(gymnasium.Env):
    """A shut drawer with a cube on top. The action pulls it out or pushes it in."""

    observation_space = gymnasium.spaces.Box(0, 0.165, (1,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.pulled = np.zeros(1, np.float32)
        return self.pulled, {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.pulled = np.clip(self.pulled + 0.02 * action, 0, 0.165, dtype=np.float32)
        return self.pulled, 0.0, False, False, {}


def boxes(observation: np.ndarray) -> dict[str, ObjectBox]:
    """Named as in the demonstrations, in metres."""
    return {
        "cabinet": ObjectBox((0.5, 0.2, 0.0425), (0.22, 0.27, 0.085)),
        "drawer": ObjectBox((0.51 + observation[0], 0.2, 0.042), (0.2, 0.235, 0.06)),
        "cube": ObjectBox((0.5, 0.2, 0.105), (0.04, 0.04, 0.04)),
        "distractor": ObjectBox((0.7, 0.4, 0.02), (0.07, 0.05, 0.04)),
    }


def main(reward: Path, /) -> None:
    env = LearnedReward(SlidingDrawer(), reward, boxes, rate_hz=10, observe_stage=True)
    env.reset(seed=0)
    for doing, pull in [("idling", 0.0), ("pulling", 1.0), ("pushing back", -1.0)]:
        for _ in range(20):
            _, paid, _, _, info = env.step(np.array([pull]))
        print(f"After {doing}: stage {info['stage']}, reward {paid:.2f}")


if __name__ == "__main__":
    tyro.cli(main)
