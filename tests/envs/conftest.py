from types import SimpleNamespace

import mujoco
import pytest
import torch

from onlooker.envs.expert import Script
from onlooker.envs.robots.panda import Command
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task


@pytest.fixture(scope="session")
def task():
    return make_task("drawer")


@pytest.fixture(scope="session")
def shown(task):
    """Scripted episodes on threads. Each record is (steps, worlds, ...), taken before the step."""
    simulation = Simulation(task, 16, seed=1)
    scene, script = simulation.scene, Script(simulation.scene)
    task.demonstrate(scene, script)
    records, graphs = [], []
    for step in range(int(script.seconds.max() / simulation.period) + 1):
        command = script.command(step * simulation.period)
        graphs.append(simulation.graph())
        record = {
            "snapshot": simulation.snapshot(),
            "cube": scene.position("cube"),
            "pulled": scene.joint("drawer"),
            "opening": scene.arm.opening,
            "success": task.success(scene),
            "milestones": torch.stack(list(task.milestones(scene).values()), -1),
            **command._asdict(),
        }
        records.append(record | {"fault": simulation.step(command)})
    run = SimpleNamespace(**{name: torch.stack([r[name] for r in records]) for name in records[0]})
    run.graphs, run.worlds = graphs, simulation.num_worlds
    run.lifted = run.cube[..., 2] > run.cube[0, :, 2] + 0.02
    run.command = lambda step: Command(run.position[step], run.quat_wxyz[step], run.grasp[step])
    return run


@pytest.fixture
def resume(task):
    """Make a simulation from rows of snapshots."""

    def make(rows, **options):
        simulation = Simulation(task, len(rows), **options)
        everywhere = torch.ones(len(rows), dtype=torch.bool, device=simulation.device)
        simulation.restore(everywhere, rows.to(simulation.physics.qpos))
        return simulation

    return make


@pytest.fixture
def hold():
    """The command that keeps the hand where it is."""

    def command(simulation, grasp=False):
        arm = simulation.scene.arm
        grasps = torch.full((simulation.num_worlds,), grasp, device=simulation.device)
        return Command(arm.position.clone(), arm.quat_wxyz.clone(), grasps)

    return command


@pytest.fixture
def pile():
    """Twelve boxes that drop into a pile, with the given `size` element."""

    def model(size=""):
        boxes = "".join(
            f'<body pos="{0.01 * (i % 3)} {0.012 * (i % 2)} {0.03 + 0.055 * i}">'
            '<freejoint/><geom type="box" size="0.04 0.04 0.025"/></body>'
            for i in range(12)
        )
        return mujoco.MjModel.from_xml_string(
            f'<mujoco>{size}<option timestep="0.005" integrator="implicitfast"/>'
            f'<worldbody><geom type="plane" size="1 1 1"/>{boxes}</worldbody></mujoco>'
        )

    return model
