"""The rig file reaches the simulation that a taught task is trained and judged in."""

import pytest
import torch

import onlooker
from onlooker import OnlookerError
from onlooker.envs.robots.panda import Command
from onlooker.envs.simulation import Simulation

SLUGGISH = "[arm]\nlinear_stiffness = 400\nlinear_damping = 200\nlatency = 0.06\n"


def rise(simulation):
    """How far the hand gets in 0.3 s towards a target 3 cm above it."""
    arm = simulation.scene.arm
    start, open_hand = arm.position, torch.zeros(simulation.num_worlds, dtype=torch.bool)
    command = Command(start + torch.tensor([0, 0, 0.03]), arm.quat_wxyz, open_hand)
    for _ in range(3):
        simulation.step(command)
    return float((arm.position - start)[:, 2].mean())


@pytest.mark.parametrize("command", ["teach", "train"])
def test_training_practises_on_the_rigs_arm(command, drawer_run, tmp_path, monkeypatch):
    rig, practised = tmp_path / "rig.toml", []
    rig.write_text(SLUGGISH)

    def stop(policy, simulation, probe):
        practised.append((policy, simulation))
        raise KeyboardInterrupt

    def reuse_reward(episodes, run, **_):
        for file in drawer_run.glob("reward*.*"):
            (run / file.name).write_bytes(file.read_bytes())

    monkeypatch.setattr("onlooker.workflows.venues.table.Practice", stop)
    monkeypatch.setattr("onlooker.workflows.teach.fit_reward", reuse_reward)
    source = {"demos": drawer_run / "demos"} if command == "teach" else {"reward": drawer_run}
    settings = {"out": tmp_path / "run", "num_envs": 16, "device": "cpu", **source}
    for start in ({"rig": rig}, {"resume": True}):
        with pytest.raises(KeyboardInterrupt):
            getattr(onlooker, command)("drawer", **start, **settings)
        policy, simulation = practised.pop()
        assert policy.rig.arm.latency == 0.06
        assert 0 < rise(simulation) < 0.5 * rise(Simulation(simulation.task, 16))


def test_eval_takes_the_rigs_table_and_gains(tmp_path):
    rig = tmp_path / "rig.toml"
    rig.write_text("table_height = -0.03\n")
    lowered = onlooker.evaluate("drawer", rig=rig, episodes=4)
    assert lowered.success_rate >= 0.75
    rig.write_text("[arm]\nlinear_stiffness = 50\nlinear_damping = 500\n")
    assert onlooker.evaluate("drawer", rig=rig, episodes=4).success_rate == 0
    rig.write_text("arm.rate_hz = 20\n")
    with pytest.raises(OnlookerError, match="runs at 10"):
        onlooker.evaluate("drawer", rig=rig)
