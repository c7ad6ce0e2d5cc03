import torch

from onlooker.envs.simulation import Simulation


def test_a_seed_repeats_and_another_differs(task, shown):
    ends = []
    for seed in (3, 3, 4):
        simulation = Simulation(task, shown.worlds, seed=seed)
        for step in range(10):
            simulation.step(shown.command(step))
        simulation.reset(torch.arange(shown.worlds) < 3)
        ends.append(simulation.snapshot())
    assert ends[0].equal(ends[1])
    assert (ends[0] != ends[2]).any(1).all()


def test_a_snapshot_continues_exactly_in_any_world(shown, resume):
    first = int(shown.grasp[:, 0].nonzero()[0]) + 2  # While the gripper's command is on its way.
    simulation = resume(shown.snapshot[first].flip(0), seed=9)
    assert simulation.graph().center.equal(shown.graphs[first].center.flip(0))
    for step in range(first, first + 40):
        simulation.step(shown.command((step, torch.arange(shown.worlds).flip(0))))
    scene = simulation.scene
    assert scene.joint("drawer").equal(shown.pulled[first + 40].flip(0))
    assert scene.arm.opening.equal(shown.opening[first + 40].flip(0))
    assert simulation.graph().times.equal(shown.graphs[first + 40].times)


def test_restore_changes_only_the_masked_worlds(shown, resume):
    simulation, mask = resume(shown.snapshot[0]), torch.arange(shown.worlds) % 3 == 0
    simulation.restore(mask, shown.snapshot[-1])
    mask = mask[:, None]
    assert simulation.snapshot().equal(torch.where(mask, shown.snapshot[-1], shown.snapshot[0]))
    assert simulation.scene.position("cube").equal(torch.where(mask, shown.cube[-1], shown.cube[0]))


def test_reset_changes_only_the_masked_worlds(task, shown, resume):
    simulation, mask = resume(shown.snapshot[-1]), torch.arange(shown.worlds) % 3 == 0
    poses = simulation.physics.geom_xpos.clone()
    simulation.reset(mask)
    assert simulation.snapshot()[~mask].equal(shown.snapshot[-1, ~mask])
    assert simulation.physics.geom_xpos[~mask].equal(poses[~mask])
    assert task.success(simulation.scene).equal(~mask)
    assert (simulation.steps == 0).equal(mask)
    seen = simulation.graph().select(["cube"]).center[mask, 0]
    assert torch.allclose(seen, simulation.scene.position("cube")[mask], atol=0.015)
