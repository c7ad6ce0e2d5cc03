import math

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env

from onlooker.core.errors import OnlookerError
from onlooker.envs.regions import robot, shapes
from onlooker.envs.regions.layouts import block_colours
from onlooker.envs.regions.picture import CAMERA, pictures
from onlooker.envs.regions.simulation import RegionsSimulation
from onlooker.envs.regions.takes import takes

SPOTS = [(0.25, 0.15), (0.55, 0.15), (0.25, 0.55), (0.55, 0.55), (0.4, 0.35)]


def place(arena, block, x, y):
    arena.physics.qpos[:, 5 + 3 * block], arena.physics.qpos[:, 6 + 3 * block] = x, y


def open_floor(worlds, variant=None):
    """The robot faces along x, and the blocks are lined up out of its way."""
    arena = RegionsSimulation(worlds, variant=variant)
    arena.physics.qpos[:, :3] = torch.tensor([-0.6, 0.0, 0.0])
    for block in range(5):
        place(arena, block, 0.35 * (block - 2), -0.82)
    return arena


def test_three_numbers_reach_each_action_in_magicals_order():
    controls = torch.tensor([(d, t, f) for f in (-1, 1) for t in (0, 1, -1) for d in (0, 1, -1)])
    assert robot.discrete_action(0.5 * controls).tolist() == list(range(18))
    assert robot.action_parts(torch.arange(18)).tolist() == controls.tolist()


def test_the_robot_has_magicals_speeds_and_force():
    arena, actions = open_floor(4), torch.tensor([1, 2, 3, 9])
    arena.physics.qpos[:, 0] = 0
    arena.step(actions)
    assert arena.physics.qvel[0, 0] == pytest.approx(3 / 1.25 * arena.period, rel=0.02)
    for _ in range(4):
        arena.step(actions)
    assert arena.physics.qvel[[0, 1, 2], [0, 0, 2]] == pytest.approx([0.8, -0.6, 2.5], rel=0.02)
    assert arena.robot[3, 3:].abs().max() < 0.02 < arena.robot[0, 3:].min() - 0.35


def test_a_block_slides_to_rest_alike_in_every_direction():
    arena, angles = open_floor(8), torch.linspace(0, math.pi / 2, 8)
    place(arena, 0, 0.3, 0.3)
    arena.physics.qvel[:, 5:7] = 1.5 * torch.stack([angles.cos(), angles.sin()], 1)
    for _ in range(6):
        arena.step(torch.zeros(8, dtype=torch.long))
    slid = (arena.blocks[:, 0, :2] - 0.3).norm(dim=1)
    assert slid == pytest.approx([0.5 * 1.5**2 / (2 * 1.5)] * 8, rel=0.1)


def test_the_fingers_drag_every_shape_backwards_only_when_closed():
    arena = open_floor(32, "shape")
    assert len(arena.shapes[::2, 0].unique()) == 4
    arena.physics.qpos[:, 0] = 0
    place(arena, 0, robot.GRIP_AHEAD + 0.02, 0)
    arena.physics.qpos[:, 7] = 0
    closed = torch.arange(32) % 2 == 0
    for drive in [0] * 3 + [2] * 8:
        arena.step(drive + 9 * closed)
    assert (arena.blocks[closed, 0, 0] < 0).all()
    assert (arena.blocks[~closed, 0, 0] > 0.25).all()


@pytest.mark.parametrize(
    ("inside", "score"),
    [([], 0), ([2], 0), ([1], 1 / 2), ([0, 1], 1), ([0, 3], 1 / 4), ([0, 1, 4], 2 / 3)],
)
def test_the_score_counts_matching_blocks_and_intruders(inside, score):
    arena = RegionsSimulation(1)
    for block in inside:
        place(arena, block, *SPOTS[block])
    assert arena.score().item() == pytest.approx(score)
    assert arena.success().item() == (score == 1)


@pytest.mark.parametrize(
    ("variant", "varied"),
    [
        (None, []),
        ("jitter", ["robot", "blocks", "region"]),
        ("colour", ["colour"]),
        ("shape", ["shapes"]),
        ("layout", ["robot", "blocks", "region"]),
    ],
)
def test_a_variant_varies_its_own_things_and_starts_at_rest(variant, varied):
    arena = RegionsSimulation(64, variant=variant)
    parts = {n: getattr(arena, n) for n in ("robot", "blocks", "region", "colour", "shapes")}
    assert [name for name, part in parts.items() if (part != part[0]).any()] == varied
    arena.step(torch.zeros(64, dtype=torch.long))
    assert torch.allclose(arena.blocks, parts["blocks"], atol=1e-4)
    assert not arena.inside().any()
    matches = block_colours(arena.colour) == arena.colour[:, None]
    assert (matches == torch.tensor([True, True, False, False, False])).all()


def test_a_snapshot_carries_a_world_and_its_shapes_to_another():
    arena = open_floor(8, "shape")
    place(arena, 0, -0.1, 0.12)
    arena.restore(torch.ones(8, dtype=torch.bool), arena.snapshot()[:1].expand(8, -1))
    for _ in range(8):
        arena.step(torch.ones(8, dtype=torch.long))
    assert arena.blocks[0, 0, 0] > 0
    assert (arena.blocks == arena.blocks[0]).all()
    arena.reset(torch.arange(8) == 3)
    assert arena.steps.tolist() == [8, 8, 8, 0, 8, 8, 8, 8]


def test_the_picture_shows_each_block_where_the_camera_projects_its_box():
    arena = RegionsSimulation(1)
    picture, graph = pictures(arena)[0].int().numpy(), arena.graph()[0]
    columns, rows = CAMERA.project(graph.center[:5]).round().astype(int).T
    assert picture[rows, columns].argmax(-1).tolist() == [1, 1, 2, 0, 0]
    blue = (picture == picture[rows[2], columns[2]]).all(-1).mean() * 2**2
    assert blue == pytest.approx(math.pi * 0.12**2, rel=0.06)
    assert graph.size[0, 0] == pytest.approx(2 * shapes.REACH.max(), abs=0.02)


@pytest.mark.parametrize("variant", ["shape", "layout"])
def test_the_demonstrator_finishes_in_other_variants(variant):
    graph = next(takes(variant, seed=0)).graph
    offsets = np.abs(graph.center[-1, :5, :2] - graph.center[-1, 5, :2])
    assert (offsets < graph.size[-1, 5, :2] / 2).all(-1).tolist() == [True] * 2 + [False] * 3


def test_gymnasium_pays_the_score_once_at_step_120():
    check_env(gymnasium.make("onlooker/match-regions-v0", variant="jitter").unwrapped)
    envs = gymnasium.make_vec("onlooker/match-regions-v0", 2)
    envs.reset(seed=0)
    place(envs.unwrapped._arenas, 0, *SPOTS[0])
    steps = [envs.step([0, 0]) for _ in range(121)]
    assert [n for n, step in enumerate(steps) if step[1].any() or step[3].any()] == [119]
    assert steps[119][1].tolist() == [0.5, 0.5]
    assert envs.unwrapped.boxes(steps[120][0])["matching block 1"].center[0, 1] < -0.6
    with pytest.raises(OnlookerError, match="0 to 17"):
        envs.step([0, 18])
    with pytest.raises(OnlookerError, match="jitter, colour"):
        gymnasium.make("onlooker/match-regions-v0", variant="color")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_warp_agrees_with_threads_over_one_step_of_pushing():
    threads, warp = open_floor(16, "shape"), RegionsSimulation(16, variant="shape", device="cuda")
    place(threads, 0, -0.15, 0.05)
    forward = torch.ones(16, dtype=torch.long)
    for _ in range(6):
        threads.step(forward)
    warp.restore(forward.bool().cuda(), threads.snapshot().float().cuda())
    threads.step(forward)
    warp.step(forward.cuda())
    assert torch.allclose(warp.blocks.cpu()[..., :2], threads.blocks[..., :2], atol=5e-3)
