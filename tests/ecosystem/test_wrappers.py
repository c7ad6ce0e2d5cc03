import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from onlooker.core.errors import OnlookerError
from onlooker.policies.wrappers import LearnedReward, ObjectBox, VectorLearnedReward


class Carry(gymnasium.Env):
    """The action is where hand and cup go. Its own reward is poison."""

    metadata = {"render_fps": 10}  # noqa: RUF012
    observation_space = gymnasium.spaces.Box(-2, 2, (2,), np.float64)
    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def __init__(self, ends_within=0.0, steps=60):
        self.ends_within, self.limit = ends_within, steps

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.array([0.0, 1.0]), {}

    def step(self, action):
        self.steps += 1
        ended = bool(abs(action[1]) < self.ends_within or action[1] > 1.1)
        return np.array(action, float), np.nan, ended, self.steps >= self.limit, {"own": 1}


def boxes(seen):
    hand, cup = (seen[..., part, None] * (1, 0) for part in (0, 1))
    places = {"hand": hand, "cup": cup, "tray": (0, 0)}
    return {name: ObjectBox(place, (0.1, 0.1)) for name, place in places.items()}


@pytest.fixture
def reward(ruler):
    return ruler(("cup", "tray"), space="2d")


def carried_to(end):
    return [(x, x) for x in np.linspace(1, end, 10)]


@pytest.mark.parametrize("ends_within", [0, 0.05, 0.12], ids=["goes on", "ends", "ends early"])
def test_finishing_pays_more_than_hovering_regrasping_idling_or_failing(reward, ends_within):
    discount = 0.95
    env = LearnedReward(Carry(ends_within, 80), reward, boxes, discount=discount)
    outside = max(ends_within, 0.05) + 0.001

    def play(moves):
        env.reset()
        total = 0.0
        for step in range(80):
            _, paid, terminated, _, _ = env.step(moves[min(step, len(moves) - 1)])
            total += discount**step * paid
            if terminated:
                break
        return total

    finishing = play(carried_to(0))
    assert finishing > play(carried_to(outside)) > play([(1, 1)]) > play([(0, 1)])
    assert finishing > play(carried_to(outside) + [(0.3, outside), (outside, outside)] * 40)
    assert play([(0, 1)]) > play([(1.2, 1.2)])
    if not ends_within:
        assert finishing > play(carried_to(0) + ([(0, 0)] * 7 + [(0.2, 0.2)] * 5) * 40)


def test_the_stage_is_reported_and_observed(reward):
    env = LearnedReward(Carry(), reward / "reward.onnx", boxes, observe_stage=True)
    with pytest.warns(UserWarning, match="different from the unwrapped"):
        check_env(env, skip_render_check=True)
    seen, info = env.reset()
    assert seen.tolist() == [0, 1, 0] and info == {"stage": 0, "progress": 0, "finished": False}
    for _ in range(6):
        seen, paid, _, _, info = env.step((0, 0))
    assert seen.tolist() == [0, 0, 1] and paid == 0
    assert info == {"own": 1, "stage": 0, "progress": 1, "finished": True}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_wrapping_a_vector_equals_a_vector_of_wrapped_ones(reward, mode):
    makers = [partial(Carry, 0.05, 9), partial(Carry, 0, 12), partial(Carry, 0, 7)]
    options = {"reward": reward, "boxes": boxes, "observe_stage": True}
    together = VectorLearnedReward(SyncVectorEnv(makers, autoreset_mode=mode), **options)
    singles = [lambda make=make: LearnedReward(make(), **options) for make in makers]
    apart = SyncVectorEnv(singles, autoreset_mode=mode)
    assert together.observation_space == apart.observation_space

    def rollout(envs):
        steps = [envs.reset(seed=0)]
        for step in range(40):
            cup = 0.0 if step % 13 > 3 else 0.5
            steps.append(envs.step(np.array([[0.3, cup]] * 3)))
            ended = steps[-1][2] | steps[-1][3]
            if mode is AutoresetMode.DISABLED and ended.any():
                steps.append(envs.reset(options={"reset_mask": ended}))
        return steps

    def meant(info):
        """Values whose mask is off mean nothing."""
        return {
            name: meant(value) if isinstance(value, dict) else list(value[info[f"_{name}"]])
            for name, value in info.items()
            if not name.startswith("_")
        }

    expected = rollout(apart)
    assert any(step[-1]["finished"][1] for step in expected)
    for ours, theirs in zip(rollout(together), expected, strict=True):
        assert data_equivalence(ours[:-1], theirs[:-1])
        np.testing.assert_equal(meant(ours[-1]), meant(theirs[-1]))


def test_what_cannot_be_wrapped_is_told_the_way_out(reward):
    with pytest.raises(OnlookerError, match="Use VectorLearnedReward"):
        LearnedReward(SyncVectorEnv([Carry]), reward, boxes)
    with pytest.raises(OnlookerError, match="Use LearnedReward"):
        VectorLearnedReward(Carry(), reward, boxes)
    with pytest.raises(OnlookerError, match="cannot be read"):
        LearnedReward(Carry(), reward.parent, boxes)
    env = Carry()
    env.observation_space = gymnasium.spaces.Discrete(3)
    with pytest.raises(OnlookerError, match="FlattenObservation"):
        LearnedReward(env, reward, boxes, observe_stage=True)
    env.metadata = {}
    with pytest.raises(OnlookerError, match="Give rate_hz"):
        LearnedReward(env, reward, boxes)


def test_the_example_runs_without_torch(drawer_run):
    root = Path(__file__).parents[2]
    program = (
        "import runpy, sys\n"
        "runpy.run_path('examples/gymnasium_reward.py', run_name='__main__')\n"
        "assert 'torch' not in sys.modules"
    )
    command = [sys.executable, "-c", program, str(drawer_run)]
    printed = subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout
    stages, paid = np.array(re.findall(r"stage (\d), reward (\S+)", printed), float).T
    assert stages.tolist() == [0, 1, 0]
    assert paid[1] > paid[0] + 0.2 and paid[2] == paid[0]
