"""PPO on the tracker's task, with the world model's objective and a like foresight."""

from torch import Tensor

from onlooker.policies.motion.tracking.features import FULL_TORQUE_ACTION
from onlooker.policies.motion.tracking.practice import TrackingPractice
from onlooker.policies.motion.tracking.reward import worth_of_staying_up
from onlooker.policies.ppo import Observation, Outcome, Ppo, PpoSettings


class _PaidForStayingUp:
    def __init__(self, practice: TrackingPractice) -> None:
        self._practice = practice

    def observe(self) -> Observation:
        return self._practice.observe()

    def step(self, action: Tensor) -> Outcome:
        outcome = self._practice.step(action)
        return outcome._replace(reward=worth_of_staying_up(outcome.reward))


def tracking_ppo(practice: TrackingPractice) -> Ppo:
    settings = PpoSettings(
        rollout_steps=24,
        updates=16,
        minibatch=6 * practice.worlds.num_worlds,
        learning_rate=5e-4,
        discount=0.98,
        gae_lambda=0.95,
        action_range=FULL_TORQUE_ACTION,
    )
    return Ppo(practice.model, _PaidForStayingUp(practice), settings, practice.worlds.generator)
