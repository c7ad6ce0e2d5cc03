import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.envs.tasks import TASKS
from onlooker.envs.tasks.drawer import Drawer
from onlooker.policies.motion.synthesis.library import synthesise

DRAWER = "onlooker/drawer-v0"
IDLE = np.zeros((3, 7), np.float32)


@pytest.fixture
def envs():
    made = gymnasium.make_vec(DRAWER, 3)
    made.reset(seed=0)
    return made


def test_registering_imports_no_torch():
    program = (
        "import sys; sys.modules['torch'] = None\n"
        f"import gymnasium, onlooker.envs; gymnasium.spec({DRAWER!r})"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", [*TASKS, "mug"])
def test_gymnasiums_checker_passes(name):
    check_env(gymnasium.make(f"onlooker/{name}-v0", render_mode="rgb_array").unwrapped)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_g1_that_does_nothing_falls_and_is_reset_by_the_next_step():
    motions = synthesise(1, seed=0)
    check_env(gymnasium.make("onlooker/track-v0", motions=motions).unwrapped)
    envs = gymnasium.make_vec("onlooker/track-v0", 3, motions=motions)
    envs.reset(seed=0)
    steps = [envs.step(np.zeros((3, 29))) for _ in range(120)]
    assert all(seen in envs.observation_space for seen, *_ in steps)
    reward, fell = (np.array([step[part] for step in steps]) for part in (1, 2))
    assert fell.any(axis=0).all() and reward[0].mean() > reward[fell].mean() + 0.3
    assert not reward[1:][fell[:-1]].any() and not (fell[1:] & fell[:-1]).any()


def test_a_seed_repeats_and_another_differs(envs):
    def rollout(seed):
        actions = np.random.default_rng(0).uniform(-1, 1, (5, 3, 7))
        return [envs.reset(seed=seed), *map(envs.step, actions), envs.reset()]

    first = rollout(1)
    assert all(observation in envs.observation_space for observation, *_ in first)
    assert data_equivalence(first, rollout(1), exact=True)
    assert not data_equivalence(first, rollout(2))
    assert not data_equivalence(first[0], first[-1])


@pytest.mark.parametrize("axis", range(6))
def test_an_action_moves_the_hand_along_its_axis_in_the_base_frame(axis):
    env = gymnasium.make(DRAWER)
    before, _ = env.reset(seed=0)
    for _ in range(3):
        after, *_ = env.step(np.eye(7, dtype=np.float32)[axis])
    hand = env.unwrapped.track_ids.index("hand")
    start, end = (
        Rotation.from_quat(o["quat_wxyz"][hand], scalar_first=True) for o in (before, after)
    )
    shift, turn = after["center"][hand] - before["center"][hand], (end * start.inv()).as_rotvec()
    moved = np.concatenate([shift / 0.045, turn / 0.12])
    assert moved[axis] > 0.7
    assert np.abs(np.delete(moved, axis)).max() < 0.5 * moved[axis]


def test_a_positive_last_number_grasps(envs):
    actions = IDLE.copy()
    actions[:, 6] = (1, 0, -1)
    for _ in range(15):
        observation, *_ = envs.step(actions)
    openings = observation["size"][:, envs.track_ids.index("hand"), 1]
    assert openings == pytest.approx([0, 0.08, 0.08], abs=0.002)


def test_success_pays_once_and_the_next_step_starts_afresh(envs, shown):
    assert envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    envs._worlds.restore(torch.tensor([False, True, False]), shown.snapshot[-1, :3])
    ended, reward, terminated, truncated, info = envs.step(IDLE)
    assert reward.tolist() == [0, 1, 0]
    assert terminated.tolist() == info["success"].tolist() == [False, True, False]
    assert not truncated.any()

    fresh, reward, terminated, truncated, info = envs.step(IDLE)
    assert not (reward.any() or terminated.any() or truncated.any() or info["success"].any())
    cube = envs.track_ids.index("cube")
    assert fresh["center"][1, cube, 2] > ended["center"][1, cube, 2] + 0.04


def test_the_time_limit_truncates(monkeypatch):
    monkeypatch.setattr(Drawer, "time_limit", 0.3)
    envs = gymnasium.make_vec(DRAWER, 3)
    envs.reset(seed=0)
    assert [envs.step(IDLE)[3].all() for _ in range(7)] == [0, 0, 1, 0, 0, 0, 1]
    env = gymnasium.make(DRAWER)
    for _ in range(2):
        env.reset()
        assert [env.step(IDLE[0])[2:4] for _ in range(3)] == [(0, 0), (0, 0), (0, 1)]


def test_a_world_that_blows_up_is_truncated_and_reset(envs):
    before, *_ = envs.step(IDLE)
    envs._worlds.physics.qpos[1] = torch.nan
    observation, reward, _, truncated, info = envs.step(IDLE)
    assert truncated.tolist() == info["fault"].tolist() == [False, True, False]
    assert not reward.any()
    assert all(np.array_equal(observation[name][1], before[name][1]) for name in before)
    for _ in range(2):
        observation, _, _, truncated, _ = envs.step(IDLE)
        assert observation in envs.observation_space
        assert not truncated.any()


def test_a_reset_mask_spares_the_other_worlds(envs):
    before, *_ = envs.step(IDLE)
    after, _ = envs.reset(options={"reset_mask": np.array([True, False, False])})
    assert (after["center"] != before["center"]).any((1, 2)).tolist() == [True, False, False]


@pytest.mark.parametrize("actions", [IDLE[:, :6], IDLE[0], IDLE * np.nan])
def test_a_malformed_action_is_refused(envs, actions):
    with pytest.raises(OnlookerError, match="7 numbers"):
        envs.step(actions)


def test_each_world_renders_its_own_picture():
    envs = gymnasium.make_vec(DRAWER, 2, render_mode="rgb_array")
    envs.reset(seed=0)
    first, second = envs.render()
    assert first.shape == (480, 640, 3)
    assert first.dtype == np.uint8
    assert (first != second).mean() > 0.02
