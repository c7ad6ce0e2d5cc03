"""Stable-Baselines3's PPO learns a task on the reward that `onlooker reward` or `teach` left."""

from pathlib import Path

import tyro
from stable_baselines3 import PPO
from torch.nn import SiLU

import onlooker
from onlooker.workflows.sb3 import PracticeVecEnv


def main(
    task: str, reward: Path, /, steps: int = 600_000, worlds: int = 256, episodes: int = 200
) -> None:
    env = PracticeVecEnv(task, worlds, reward)
    settings = {"n_steps": 16, "batch_size": 512, "n_epochs": 4, "gae_lambda": 0.9, "verbose": 1}
    network = {"net_arch": [128, 128], "activation_fn": SiLU, "log_std_init": -0.7}
    model = PPO(
        "MlpPolicy", env, 1e-3, gamma=env.discount, seed=0, policy_kwargs=network, **settings
    )
    model.learn(steps)
    found = onlooker.evaluate(env.export(model, f"{task}.onnx"), episodes=episodes)
    print(f"True success of {task}.onnx: {found.success_rate:.1%} of {found.episodes} episodes")


if __name__ == "__main__":
    tyro.cli(main)
