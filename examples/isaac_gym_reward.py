"""A reward learned for `drawer`, paid from Isaac Gym's state tensors.

The tensors here are made up, for two environments of which one pulls its drawer open. With the
simulator, `rows` is `read_rows(gym, sim)`, and the two tensors are those that
`gymtorch.wrap_tensor` makes of `acquire_actor_root_state_tensor` and
`acquire_rigid_body_state_tensor`.
"""

from pathlib import Path

import numpy as np
import torch
import tyro

from onlooker.envs.isaac_gym import IsaacGymScenes, Part
from onlooker.runtime.following import StageFollower

OBJECTS = {
    "cabinet": Part("cabinet", (0.22, 0.27, 0.085)),
    "drawer": Part("cabinet/drawer_link", (0.2, 0.235, 0.06)),
    "cube": Part("cube", (0.04, 0.04, 0.04)),
    "distractor": Part("box", (0.07, 0.05, 0.04)),
}


def made_up_states(*positions: tuple[float, float, float]) -> torch.Tensor:
    """For each of two environments, 2 m apart: position, xyzw quaternion and velocities."""
    rows = [[x + apart, y, z, 0, 0, 0, 1, *[0] * 6] for apart in (0, 2) for x, y, z in positions]
    return torch.tensor(rows)


def main(reward: Path, /) -> None:
    actors = ("franka", "cabinet", "cube", "box")
    rows = [
        {name: 4 * env + row for row, name in enumerate(actors)} | {"cabinet/drawer_link": env}
        for env in range(2)
    ]
    roots = made_up_states((0, 0, 1), (0.5, 0.2, 1.0425), (0.5, 0.2, 1.105), (0.7, 0.4, 1.02))
    bodies = made_up_states((0.51, 0.2, 1.042))

    scenes, follower = IsaacGymScenes(rows, OBJECTS, base="franka"), StageFollower(reward, 10)
    follower.reset(scenes.graph(roots, bodies).map(np.asarray))
    for step in range(20):
        bodies[1, 0] += 0.0165 * (step < 10)  # In place of `simulate` and `refresh_..._tensor`.
        standing = follower.step(scenes.graph(roots, bodies).map(np.asarray))
    print(f"Stages {standing.stage.tolist()}, rewards {standing.reward.round(2).tolist()}")


if __name__ == "__main__":
    tyro.cli(main)
