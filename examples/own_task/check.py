"""A taught policy's true success in the scene that was filmed, which it has never practised in.

    python -m examples.own_task.check stack runs/own

As on a robot, the policy gets only RGB-D images and the arm's own pose. The boxes come from the
tracker that `deploy` runs, with the objects that `teach` found.
"""

import numpy as np
import torch
import tyro

from examples.own_task.camera import RgbdCamera
from examples.own_task.scenes import SCENES
from onlooker.core.errors import OnlookerError
from onlooker.envs.robots.panda import Command
from onlooker.envs.simulation import Simulation
from onlooker.envs.task import Task
from onlooker.envs.tasks import make_task
from onlooker.perception.live.tracker import BoxTracker
from onlooker.policies.evaluation import rig_for
from onlooker.policies.library import find_policy
from onlooker.policies.rates import Rate
from onlooker.policies.seeds import evaluation_seed
from onlooker.runtime.policy import Policy
from onlooker.sim2real.seeing.objects import things_of_policy


def true_success(task: Task, policy: Policy, episodes: int, seed: int) -> Rate:
    simulation = Simulation(task, 1, seed=evaluation_seed(seed), rig=rig_for(policy))
    rng, outcomes = np.random.default_rng(seed), []
    for number in range(episodes):
        outcomes.append(_succeeds(policy, simulation, rng))
        print(
            f"episode {number}: {outcomes[-1]} in {simulation.steps.item():.0f} steps", flush=True
        )
        simulation.reset()
    return Rate.of(task.name, outcomes)


def _succeeds(policy: Policy, simulation: Simulation, rng: np.random.Generator) -> bool:
    rig, physics, arm = simulation.rig, simulation.physics, simulation.scene.arm
    camera = RgbdCamera(simulation.model, rig, rng)
    tracker, state = BoxTracker(things_of_policy(policy), rig), policy.initial_state()
    for _ in range(simulation.step_limit):
        images = camera.shoot(physics.geom_xpos[0].numpy(), physics.geom_xmat[0].numpy())
        hand = arm.position[0].numpy(), arm.quat_wxyz[0].numpy(), float(arm.opening)
        try:
            action, state = policy.act(tracker.update(0, *images, rig.camera, *hand), state)
        except OnlookerError as error:
            print(error)
            return False
        command = (action.position, action.quat_wxyz, action.grasp)
        simulation.step(Command(*map(torch.from_numpy, command)))
        if action.finished.all():
            break
    return bool(simulation.success() & ~simulation.spoiled)


def main(scene: str, run: str, /, episodes: int = 50, seed: int = 0) -> None:
    task = SCENES.get(scene) or make_task(scene)
    found = true_success(task, Policy(find_policy(run)), episodes, seed)
    low, high = found.interval
    print(f"True success: {found.rate:.0%} of {episodes} (95% interval {low:.0%} to {high:.0%})")


if __name__ == "__main__":
    tyro.cli(main)
