import math
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from safetensors.torch import load_file
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecCheckNan, VecNormalize

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import silent
from onlooker.envs.tasks.drawer import Drawer
from onlooker.graph_reward.onnx_export import export_onnx
from onlooker.policies.networks import ActorCritic, seeded
from onlooker.policies.ppo import Observation, Outcome
from onlooker.policies.sb3.learner import LEARNERS, make_learner
from onlooker.policies.sb3.lesson_env import LessonVecEnv
from onlooker.policies.sb3.task_env import TaskVecEnv
from onlooker.policies.training import CHECKPOINT_FILE, Schedule, Trainer

IDLE = np.zeros((3, 7), np.float32)


def wanted(shown, head):
    return 0.4 * shown + 0.4 - 0.8 * head[:, None]


class Echo:
    """Each stage is paid for echoing its input, one above and the other below.

    A third of the steps are planned moves, which pay a fortune for the opposite.
    """

    difficulty, parts, feature_layout = 1.0, ("above", "below"), [("shown", 1)]

    def __init__(self, worlds=48, seed=0, brief=True):
        self.brief = brief
        generator = torch.Generator().manual_seed(seed)
        self.worlds = SimpleNamespace(
            num_worlds=worlds, device=torch.device("cpu"), generator=generator
        )
        with seeded(seed):
            self.model = ActorCritic(2, 1, 1)
        self.head, self.shown = torch.arange(worlds) % 2, torch.zeros(worlds, 1)
        self.clock, self.faulty, self.reviews = torch.arange(worlds), False, 0

    def observe(self):
        return Observation(1 + self.shown, self.head)

    def acting(self):
        return self.clock % 3 > 0

    def step(self, action):
        error = (action - wanted(self.shown, self.head))[:, 0].abs()
        counts = self.acting() & ~(self.faulty & (self.head == 0))
        self.clock += 1
        self.shown.uniform_(-1, 1, generator=self.worlds.generator)
        ends = counts & (self.brief | ~self.acting())
        reward = torch.where(counts, -4 * error, 100 * error)
        return Outcome(reward, counts, ends & (self.head == 0), ends & (self.head == 1))

    def review(self):
        self.reviews += 1
        return [0, 0], [0, 0]

    def state_dict(self):
        return {"shown": self.shown, "clock": self.clock}

    def load_state_dict(self, state):
        self.shown, self.clock = state["shown"], state["clock"]


@pytest.mark.parametrize(("name", "iterations"), [("sb3-ppo", 20), ("sb3-sac", 6)])
def test_each_stage_is_learned_and_the_export_acts_as_sb3_does(name, iterations, tmp_path):
    lesson = Echo()
    learner = make_learner(name, lesson, 0)
    paid = [learner.iterate(1 - made / iterations) for made in range(iterations)]
    assert (paid[-1] > paid[0]).all()

    shown, head = torch.linspace(-0.7, 0.7, 48)[:, None], lesson.head
    inputs = {"features": 1 + shown, "head": head}
    export_onnx(lesson.model.eval(), inputs, ["action"], {}, tmp_path / "actor.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "actor.onnx")
    (action,) = session.run(None, {name: values.numpy() for name, values in inputs.items()})
    assert np.abs(action - wanted(shown, head).numpy()).mean() < 0.07

    lesson.shown, lesson.clock = shown, torch.ones(48)
    theirs, _ = learner.model.predict(learner.model.env.reset(), deterministic=True)
    np.testing.assert_allclose(action, theirs, atol=1e-5)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_resumed_run_equals_an_unbroken_one(name, tmp_path):
    def train(run, iterations, seed):
        run.mkdir(exist_ok=True)
        lesson = Echo(16, seed)
        learner = make_learner(name, lesson, seed)
        learner.rollout_steps = 4
        Trainer(lesson, run, Schedule(2.0, 300, 1, iterations), learner).train(math.inf, silent)
        return load_file(run / CHECKPOINT_FILE)

    random = torch.get_rng_state(), np.random.get_state()[1]
    straight, begun = train(tmp_path / "straight", 3, 0), train(tmp_path / "broken", 2, 0)
    weights = "policy/actor.layers.2.weight"
    assert not torch.equal(straight[weights], begun[weights])
    torch.testing.assert_close(train(tmp_path / "broken", 3, 99), straight, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), random[0])
    assert np.array_equal(np.random.get_state()[1], random[1])


def test_planned_moves_are_blank_episodes_and_a_fault_is_a_time_out():
    lesson = Echo(6, brief=False)
    env = LessonVecEnv(lesson, normalize=False, discount=0.9)
    before, action = env.reset(), np.full((6, 1), 0.5)
    assert before.any(1).tolist() == [0, 1, 1, 0, 1, 1]
    _, reward, done, infos = env.step(action)
    assert 4 * reward == pytest.approx([0, 1 - 3.6, 10 - 0.4, 0, 1 - 0.4, 1 - 3.6], abs=1e-5)
    assert infos[2]["episode"] == {"r": pytest.approx(-0.4), "l": 1}
    assert done.tolist() == [1, 0, 1, 1, 0, 1]
    assert [info["TimeLimit.truncated"] for info in infos] == [0, 0, 0, 0, 0, 1]
    assert ["episode" in info for info in infos] == [0, 0, 1, 0, 0, 1]
    assert np.array_equal(infos[5]["terminal_observation"], before[5])

    lesson.faulty = True
    _, reward, done, infos = env.step(action)
    assert done[0] and infos[0]["TimeLimit.truncated"]
    assert reward[0] == pytest.approx(reward[[1, 3]].mean(), abs=1e-6)
    for _ in range(30):
        env.step(action)
    assert lesson.reviews == 2


def test_a_missing_extra_or_name_is_told_the_way_out(monkeypatch):
    with pytest.raises(OnlookerError, match="sb3-ppo, sb3-sac"):
        make_learner("sb3-dqn", Echo(), 0)
    with pytest.raises(OnlookerError, match="Choose one of: drawer"):
        TaskVecEnv("drawers", 2)
    with pytest.raises(OnlookerError, match="Give no reward"):
        TaskVecEnv("mug", 2, "run")
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(OnlookerError, match=r"pip install .*\[sb3\]"):
        make_learner("sb3-ppo", Echo(), 0)


def test_a_time_out_restarts_in_the_same_step_and_a_seed_repeats(monkeypatch):
    monkeypatch.setattr(Drawer, "time_limit", 0.3)
    env, up = TaskVecEnv("drawer", 3), IDLE + np.eye(7, dtype=np.float32)[2]

    def rollout(seed):
        env.seed(seed)
        return [env.reset(), *[env.step(up) for _ in range(6)]]

    first, *steps = rollout(1)
    assert [done.all() for _, _, done, _ in steps] == [0, 0, 1, 0, 0, 1]
    fresh, _, _, infos = steps[2]
    for world, info in enumerate(infos):
        assert info["TimeLimit.truncated"] and not info["is_success"] and info["episode"]["l"] == 3
        last = info["terminal_observation"]
        assert last in env.observation_space
        assert np.abs(last["center"][0] - first["center"][world, 0]).max() < 0.015
        assert last["center"][-1, 2] > first["center"][world, -1, 2] + 0.03
        assert not np.allclose(last["joint_pos"], fresh["joint_pos"][world], atol=0.01)
    assert data_equivalence(rollout(1), [first, *steps], exact=True)
    assert not data_equivalence(rollout(2)[0], first)


def test_true_success_ends_and_pays_only_under_the_tasks_own_reward(drawer_run, monkeypatch):
    def second_step(reward, succeeds):
        monkeypatch.setattr(Drawer, "success", lambda *_: torch.tensor([False, succeeds, False]))
        env = TaskVecEnv("drawer", 3, reward)
        env.seed(0)
        env.reset()
        return [env.step(IDLE) for _ in range(2)][-1]

    _, reward, done, infos = second_step(None, True)
    assert reward.tolist() == done.tolist() == [0, 1, 0]
    assert infos[1]["is_success"] and not infos[1]["TimeLimit.truncated"]
    learned = second_step(drawer_run, True)
    assert data_equivalence(learned[:3], second_step(drawer_run, False)[:3], exact=True)
    assert (learned[1] < -0.8).all() and learned[3][1]["success"]


@pytest.mark.filterwarnings("error::UserWarning")
def test_sb3s_wrappers_learner_and_evaluation_take_a_task(drawer_run, monkeypatch):
    monkeypatch.setattr(Drawer, "time_limit", 0.5)
    task = TaskVecEnv("drawer", 2, drawer_run, render_mode="rgb_array")
    env = VecNormalize(VecCheckNan(task, raise_exception=True))
    model = PPO("MultiInputPolicy", env, n_steps=8, batch_size=16, n_epochs=1, seed=0).learn(16)
    assert [episode["l"] for episode in model.ep_info_buffer] == [5, 5]
    returns, lengths = evaluate_policy(model, env, 2, return_episode_rewards=True)
    assert lengths == [5, 5] and returns == pytest.approx([-5, -5], abs=0.5)
    assert env.render().shape == (960, 640, 3)


def test_the_example_trains_the_network_that_it_exports(
    example, drawer_run, lowering_policy, tmp_path, monkeypatch, capsys
):
    """To trace a whole staged policy takes half a minute, so a small file stands in."""
    exported = []

    def export(policy, path, task, source):
        exported.append((policy.model.actor, source["steps"]))
        shutil.copy(lowering_policy, path)

    monkeypatch.setattr("onlooker.workflows.venues.table.export_policy", export)
    monkeypatch.chdir(tmp_path)
    example("sb3_ppo.py")("drawer", drawer_run, steps=1024, worlds=32, episodes=2)
    assert "drawer.onnx: 0.0% of 2 episodes" in capsys.readouterr().out
    ((actor, steps),) = exported
    assert steps == 1024 and actor.layers[2].bias.abs().min() > 0
