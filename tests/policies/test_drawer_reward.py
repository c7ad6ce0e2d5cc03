"""The stages and the reward that `teach drawer` finds, against the simulator's truth."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from onlooker.core.stages import Stage
from onlooker.envs.expert import Script
from onlooker.envs.rotations import turn, wrap
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.graph_reward.discovery import discover
from onlooker.graph_reward.tracks import prepare
from onlooker.policies.manipulation.memory import LEARNED
from onlooker.policies.manipulation.shaping import stage_reward
from onlooker.policies.ppo import PpoSettings


def grasps(graph):
    """Frame ranges in which the hand is closed, which stage discovery never sees."""
    closed = graph.size[:, graph.index("hand"), 1] < 0.06
    return np.flatnonzero(np.diff(closed)).reshape(-1, 2)


def test_three_stages_each_hold_one_grasp(learned, graphs):
    drawer, cube = Stage("drawer", "cabinet"), Stage("cube", "drawer")
    assert learned.reward.stages == (drawer, cube, drawer)
    right = [
        cuts is not None
        and all(
            cut.start <= close <= cut.motion_start < release <= cut.end
            for cut, (close, release) in zip(cuts, grasps(graph), strict=True)
        )
        for graph, cuts in zip(graphs, learned.segments, strict=True)
    ]
    assert len(right) == 25
    assert sum(right) >= 24
    assert learned.audit["passed"]


def test_opening_the_drawer_alone_is_one_stage(graphs):
    opening = [graph[: grasps(graph)[1, 0] - 15] for graph in graphs]
    objects, usable, _ = prepare(opening, [str(number) for number in range(25)])
    found = discover(usable, objects)
    assert (len(found.goals), len(found.examples)) == (1, 25)


@pytest.mark.parametrize("discount", [PpoSettings().discount, 1.0])
def test_finishing_pays_more_than_hovering_regrasping_or_idling(new_policy, discount):
    policy, simulation = new_policy(), Simulation(make_task("drawer"), 8, seed=7)
    scene, everywhere = simulation.scene, torch.ones(8, dtype=torch.bool)
    simulation.physics.qpos[:, simulation.model.joint("drawer").qposadr[0]] = 0.165
    simulation.physics.refresh()
    yaw, drawer = scene.yaw("drawer"), scene.position("drawer")
    grip_yaw = yaw + wrap(scene.yaw("cube") - yaw, torch.pi / 2)
    approach = Script(scene)
    approach.move(scene.position("cube") + scene.point(0, 0, 0.07), grip_yaw)
    for step in range(50):
        simulation.step(approach.command(step * simulation.period))
    start = simulation.snapshot()

    def idle(script):
        script.pause()

    def regrasp(script):
        script.move(scene.position("cube"))
        for grasp in [True, False] * 5:
            script.grip(grasp)

    def carry_to(height):
        def carry(script):
            script.move(scene.position("cube"))
            script.grip(True)
            script.move(script.position + scene.point(0, 0, 0.04))
            script.move(drawer + turn(scene.point(0.025, 0, 0.1), yaw), yaw)
            script.move(drawer + turn(scene.point(0.025, 0, height), yaw))

        return carry

    def play(write):
        simulation.restore(everywhere, start)
        script, stage = Script(scene), torch.ones(8)
        script._speed.fill_(0.2)
        write(script)
        memory = policy.recall(torch.zeros(8, policy.width))
        total, going = torch.zeros(8), everywhere.clone()
        for step in range(150):
            command = script.command(step * simulation.period)
            simulation.step(command)
            graph = simulation.graph()
            held = {"stage": stage, "phase": stage * LEARNED, "phase_steps": stage * 0}
            before = replace(memory, grasping=command.grasp.float(), **held)
            memory = policy.observe(graph.center, graph.size, graph.quat_wxyz, graph.state, before)
            reward = stage_reward(before, memory, policy.targets(replace(memory, stage=stage)))
            total += going * discount**step * reward
            going &= memory.stage == 1
        return total.mean(), ~going

    finishing, finished = play(carry_to(0.0))
    assert finished.all()
    for other in (carry_to(0.02), regrasp, idle):
        paid, finished = play(other)
        assert paid < finishing
        assert not finished.any()
