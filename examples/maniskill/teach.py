"""Teach a ManiSkill task and film the policy: python teach.py [--demos trajectory.h5]"""

from pathlib import Path

import tyro

import onlooker


def main(
    env_id: str = "PushCube-v1",
    demos: Path | None = None,
    out: Path = Path("runs/maniskill-example"),
    steps: int | None = None,
    episodes: int = 200,
) -> None:
    task = f"maniskill:{env_id}"
    taught = onlooker.teach(task, demos=demos, out=out, steps=steps, episodes=episodes)
    for milestone in taught.milestones:
        print(f"{milestone.name}: {milestone.rate:.1%} of {taught.episodes} episodes")
    print(onlooker.play(taught.policy, video=out / "film.mp4").video)


if __name__ == "__main__":
    tyro.cli(main)
