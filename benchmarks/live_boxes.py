"""A taught policy's success on boxes from rendered RGB-D images, and those boxes' errors.

    python benchmarks/live_boxes.py --episodes 40 --seed 1 [--disturbed]

It runs the perception node's tracker in `eval`'s loop, without ROS. `--disturbed` gives each
episode a colour cast, another exposure, pixel noise and a camera that is not where it is thought.
"""

import time

import numpy as np
import torch
import tyro

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NodeState, has_square_footprint
from onlooker.envs.depth_camera import DepthCamera, displaced
from onlooker.envs.rendering import Renderer
from onlooker.envs.robots.panda import Command
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.perception.live.things import Thing
from onlooker.perception.live.tracker import BoxTracker
from onlooker.policies.library import find_policy
from onlooker.policies.rates import Rate
from onlooker.policies.seeds import evaluation_seed
from onlooker.runtime.policy import Policy
from onlooker.sim2real.seeing.objects import things_for

CAST, EXPOSURE, PIXEL_NOISE = 0.03, (0.7, 1.1), 3.0
CAMERA_METRES, CAMERA_RADIANS = 0.0015, 0.0015


def episode(
    policy: Policy,
    simulation: Simulation,
    things: tuple[Thing, ...],
    rng: np.random.Generator,
    disturbed: bool,
) -> tuple[bool, list[list[float]]]:
    """Success, and for each frame and object: its number, state, errors and the frame's time."""
    rig, physics, scene = simulation.rig, simulation.physics, simulation.scene
    camera, gain, noise = rig.camera, np.ones(3), np.zeros((1, 1, 3))
    if disturbed:
        camera = displaced(camera, rng, CAMERA_METRES, CAMERA_RADIANS)
        gain = rng.normal(1, CAST, 3) * rng.uniform(*EXPOSURE)
        noise = rng.normal(0, PIXEL_NOISE, (camera.height, camera.width, 3))
    renderer = Renderer(simulation.model, camera)
    depth_camera = DepthCamera(simulation.model, rig, None, camera)
    tracker, state, rows = BoxTracker(things, rig), policy.initial_state(), []
    for step in range(simulation.step_limit):
        at, turned = physics.geom_xpos[0].numpy(), physics.geom_xmat[0].numpy().reshape(-1, 3, 3)
        colour = renderer.render(at, turned)
        if disturbed:
            colour = (colour * gain + np.roll(noise, 7 * step, 0)).clip(0, 255).astype(np.uint8)
        depth = depth_camera.render(rng, geom_xpos=at, geom_xmat=turned)
        hand = scene.arm.position[0].numpy(), scene.arm.quat_wxyz[0].numpy()
        started = time.process_time()
        graph = tracker.update(0, colour, depth, rig.camera, *hand, float(scene.arm.opening))
        seconds = time.process_time() - started
        for number, thing in enumerate(things):
            miss = np.linalg.norm(graph.center[0, number] - scene.position(thing.name)[0].numpy())
            w, _, _, z = graph.quat_wxyz[0, number]
            period = np.pi / 2 if has_square_footprint(thing.size) else np.pi
            turn = (2 * np.arctan2(z, w) - float(scene.yaw(thing.name)) + period / 2) % period
            rows.append([number, graph.state[0, number], miss, abs(turn - period / 2), seconds])
        try:
            action, state = policy.act(graph, state)
        except OnlookerError as error:
            print(error)
            return False, rows
        command = (action.position, action.quat_wxyz, action.grasp)
        simulation.step(Command(*map(torch.from_numpy, command)))
        if action.finished.all():
            break
    return bool(simulation.success() & ~simulation.spoiled), rows


def main(
    policy: str = "drawer", episodes: int = 40, seed: int = 1, disturbed: bool = False
) -> None:
    loaded = Policy(find_policy(policy))
    things = things_for(loaded.task)
    simulation = Simulation(make_task(loaded.task), 1, seed=evaluation_seed(seed))
    rng, successes, rows = np.random.default_rng(seed), [], []
    for number in range(episodes):
        success, frames = episode(loaded, simulation, things, rng, disturbed)
        print(f"episode {number}: {success}, {len(frames) // len(things)} frames", flush=True)
        successes.append(success)
        rows += frames
        simulation.reset()
    print(Rate.of("success", np.array(successes)))
    number, state, miss, turn, seconds = np.array(rows).T
    print("ms a frame, median and 99%:", np.percentile(1000 * seconds, (50, 99)).round(1))
    for index, thing in enumerate(things):
        for kind in NodeState:
            if (chosen := (number == index) & (state == kind)).any():
                print(
                    f"{thing.name}, {kind.name.lower()} in {chosen.sum()} frames; median and 99%:",
                    f"{np.percentile(1000 * miss[chosen], (50, 99)).round(1)} mm,",
                    f"{np.percentile(np.degrees(turn[chosen]), (50, 99)).round(1)} degrees",
                )


if __name__ == "__main__":
    tyro.cli(main)
