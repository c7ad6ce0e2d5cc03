"""Write a trajectory file with ManiSkill's own controller and recorder: python record_pushes.py"""

from pathlib import Path

import gymnasium
import numpy as np
import tyro

from onlooker.envs.maniskill.library import building, find_task

# Where the hand goes, as x and z from the cube's start, and for how many steps.
LEGS = [(-0.05, 0.06, 12), (-0.05, 0.0, 8), (0.1, 0.0, 24)]


def main(out: Path = Path("pushes"), episodes: int = 25) -> None:
    find_task("PushCube-v1")
    from mani_skill.utils.wrappers import RecordEpisode

    modes = {"control_mode": "pd_ee_delta_pos", "obs_mode": "state_dict", "render_backend": "none"}
    with building("PushCube-v1"):  # So that no Vulkan is needed.
        env = gymnasium.make("PushCube-v1", **modes)
    env = RecordEpisode(env, str(out), trajectory_name="trajectory", save_video=False)
    for seed in range(episodes):
        seen = env.reset(seed=seed)[0]["extra"]
        start = seen["obj_pose"][0, :3].numpy() + np.random.default_rng(seed).normal(0, 0.003, 3)
        for x, z, steps in LEGS:
            for _ in range(steps):
                way = start + np.array([x, 0, z]) - seen["tcp_pose"][0, :3].numpy()
                seen = env.step(np.float32([*np.clip(10 * way, -0.3, 0.3), -1]))[0]["extra"]
    env.close()


if __name__ == "__main__":
    tyro.cli(main)
