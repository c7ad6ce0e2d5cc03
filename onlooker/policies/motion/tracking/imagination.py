"""Learns the tracker by back-propagating its reward through a learned world model."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from onlooker.envs.humanoid import NOISE, ODOMETRY_LAG_STEPS, PERIOD
from onlooker.policies.motion.tracking.features import JOINTS, Goal
from onlooker.policies.motion.tracking.practice import TrackingPractice
from onlooker.policies.motion.tracking.reward import Pose, fall_margins
from onlooker.policies.motion.tracking.world_model import Body, WorldModel
from onlooker.policies.soap import Soap

Parts = TypeVar("Parts", Body, Goal)


@dataclass(frozen=True)
class ImaginationSettings:
    rounds: int = 10
    """Of acting, fitting the model and improving the policy, in one iteration."""
    steps_per_round: int = 2
    memory_steps: int = 400
    warm_up_rounds: int = 40
    exploration: float = 0.12
    window: int = 4
    model_updates: int = 1
    model_batch: float = 3.0
    """Windows for each world, as is `policy_batch`."""
    policy_batch: float = 0.44
    horizon: int = 50
    """A fall takes about a second. With a shorter horizon the policy does not see it coming."""
    model_rate: float = 1e-3
    policy_rate: float = 5e-4
    averaging: float = 0.98


class _Memory(NamedTuple):
    """Each world's latest steps: (steps, worlds, ...), from the state before each."""

    qpos: Tensor
    qvel: Tensor
    dynamics: Tensor
    last_target: Tensor
    last_action: Tensor
    has_odometry: Tensor
    frame: Tensor
    target: Tensor
    disturbed: Tensor
    """Whether the next step does not start from where this one led."""


class Imagination:
    """The practice's own network is the running average of the one that is trained here."""

    def __init__(
        self, practice: TrackingPractice, settings: ImaginationSettings | None = None
    ) -> None:
        self._practice, self._settings = practice, settings or ImaginationSettings()
        self._worlds, self._policy = practice.worlds, deepcopy(practice.model)
        self.world_model = WorldModel().to(self._worlds.device)
        networks = {"model": self.world_model, "actor": self._policy.actor}
        self._networks = torch.nn.ModuleDict(networks)
        self._optimizers = {name: Soap(net.parameters()) for name, net in networks.items()}
        row = (*self._before_step(), self._worlds.target, practice.disturbed)
        self._memory = _Memory(
            *(part.new_zeros(self._settings.memory_steps, *part.shape) for part in row)
        )
        self._written = torch.zeros((), dtype=torch.long)
        self.rollout_steps = self._settings.rounds * self._settings.steps_per_round
        self.model_error = self.imagined_reward = float("nan")

    def optimizer_state(self) -> dict[str, Tensor]:
        state = {
            f"{name}.{key}": part
            for name, soap in self._optimizers.items()
            for key, part in soap.state.items()
        }
        return (
            state
            | self._networks.state_dict()
            | self._memory._asdict()
            | {"written": self._written}
        )

    def load_optimizer_state(self, tensors: dict[str, Tensor]) -> None:
        for name, part in self.optimizer_state().items():
            part.copy_(tensors[name])

    def iterate(self, rate_scale: float = 1.0) -> Tensor:
        settings, rewards = self._settings, []
        for _ in range(settings.rounds):
            rewards += [self._act() for _ in range(settings.steps_per_round)]
            if self._written <= settings.window:
                continue
            for _ in range(settings.model_updates):
                self._fit_model(settings.model_rate * max(rate_scale, 0.2))
            if self._written > settings.warm_up_rounds * settings.steps_per_round:
                self._improve_policy(settings.policy_rate * rate_scale)
        return torch.stack(rewards).mean()[None]

    def _before_step(self) -> tuple[Tensor, ...]:
        practice, worlds = self._practice, self._worlds
        state = (worlds.physics.qpos.float(), worlds.physics.qvel.float(), worlds.dynamics)
        return *state, worlds.target, practice.last_action, practice.has_odometry, practice.frame

    @torch.no_grad()
    def _act(self) -> Tensor:
        practice, worlds, memory = self._practice, self._worlds, self._memory
        slot = int(self._written) % self._settings.memory_steps
        for column, values in zip(memory, self._before_step(), strict=False):
            column[slot] = values
        noise = 2 * self._settings.exploration * worlds.uniform(1) * worlds.normal(JOINTS)
        outcome = practice.step(self._policy(*practice.observe()) + noise)
        memory.target[slot], memory.disturbed[slot] = worlds.target, practice.disturbed
        self._written += 1
        return torch.where(outcome.counts, outcome.reward, 0).mean()

    def _recall(self, per_world: float, steps: int, newest: int) -> _Memory:
        """Runs of `steps` steps that begin among the newest ones."""
        worlds, written = self._worlds, int(self._written)
        shape, device = (round(per_world * worlds.num_worlds),), worlds.device
        first, world = (
            torch.randint(low, high, shape, generator=worlds.generator, device=device)
            for low, high in (
                (max(written - newest, 0), written - steps + 1),
                (0, worlds.num_worlds),
            )
        )
        slots = (first + torch.arange(steps, device=device)[:, None]) % self._settings.memory_steps
        return _Memory(*(column[slots, world] for column in self._memory))

    def _fit_model(self, rate: float) -> None:
        settings = self._settings
        run = self._recall(settings.model_batch, settings.window + 1, settings.memory_steps)
        true = Body.of(run.qpos, run.qvel)
        bodies = [_at(true, 0)]
        for step in range(settings.window):
            bodies.append(
                self.world_model(
                    bodies[-1], run.target[step], run.last_target[step], run.dynamics[0]
                )
            )
        unbroken = (~run.disturbed[:-1]).cumprod(0)
        error = self.world_model.error(_stacked(bodies[1:]), _at(true, slice(1, None)))
        loss = (error * unbroken).mean()
        self._optimizers["model"].minimise(loss, rate)
        self.model_error = loss.item()

    def _improve_policy(self, rate: float) -> None:
        settings, practice = self._settings, self._practice
        start = _Memory(
            *(c[0] for c in self._recall(settings.policy_batch, 1, settings.memory_steps // 4))
        )
        ahead = torch.arange(settings.horizon + 1, device=start.frame.device)[:, None]
        frames = practice.references.later(start.frame, ahead)
        wanted = practice.references.at(frames)
        # Without odometry nothing can be done about where the robot has already drifted to.
        blind = 1 - start.has_odometry
        start.qpos[:, :2] += blind * (wanted.root_pos[0, :, :2] - start.qpos[:, :2])

        goals = practice.features.goal(practice.references.window(frames[:-1]))
        self.world_model.requires_grad_(False)
        bodies, actions = self._imagine(start, goals)
        self.world_model.requires_grad_(True)
        poses = Pose(*bodies[:3])
        reward = practice.reward(poses, wanted, actions)
        height, tilt = fall_margins(poses, wanted)
        goes_on = (torch.sigmoid(height / 0.03) * torch.sigmoid(tilt / 0.06))[1:]
        weight = torch.cat([torch.ones_like(goes_on[:1]), goes_on[:-1].cumprod(0)])
        self._optimizers["actor"].minimise(-(weight * reward.clamp(min=-1)).mean(), rate)
        self.imagined_reward = reward.mean().item()
        for average, trained in zip(
            practice.model.parameters(), self._policy.parameters(), strict=True
        ):
            average.detach().lerp_(trained.detach(), 1 - settings.averaging)

    def _imagine(self, start: _Memory, goals: Goal) -> tuple[Body, Tensor]:
        """Bodies and actions, each from the one before the first step."""
        features, policy = self._practice.features, self._policy
        bodies, actions = [Body.of(start.qpos, start.qvel)], [start.last_action]
        target, position, velocity = start.last_target, start.qpos[:, :3], start.qvel[:, :3]
        lags = range(ODOMETRY_LAG_STEPS, 0, -1)
        odometry = [(position - lag * PERIOD * velocity, velocity) for lag in lags]
        for step, noise in enumerate(self._feature_noise(start, goals)):
            body, goal = bodies[-1], _at(goals, step)
            velocity, gyro, joint_vel = body.speeds.split([3, 3, JOINTS], 1)
            odometry.append((body.position, (body.rotation @ velocity[..., None])[..., 0]))
            sensed = (body.joint_pos, joint_vel, body.rotation, gyro, *odometry[step])
            seen = features(goal, *sensed, start.has_odometry, actions[-1]) + noise
            actions.append(policy.actor(policy.normalizer(seen)).squeeze(0))
            actions[-1].register_hook(_without_outliers)
            last_target, target = target, features.targets(goal, actions[-1])
            bodies.append(self.world_model(body, target, last_target, start.dynamics))
        return _stacked(bodies), torch.stack(actions)

    def _feature_noise(self, start: _Memory, goals: Goal) -> Tensor:
        """What the sensors' noise adds to the features of a robot that is exactly on its motion."""
        goal = Goal(*(part.flatten(0, 1) for part in goals))
        rows, generator = len(goal.position), self._worlds.generator
        tilt, *noise = (
            NOISE[sensor]
            * torch.randn(rows, width, generator=generator, device=goal.position.device)
            for sensor, width in (
                ("tilt", 3),
                ("joints", JOINTS),
                ("joint speed", JOINTS),
                ("spin", 3),
                ("position", 3),
                ("velocity", 3),
            )
        )
        wobble = goal.rotation @ (tilt @ self.world_model.skew).view(-1, 3, 3)
        exact = (
            goal.joint_pos,
            goal.joint_vel,
            goal.rotation,
            0 * tilt,
            goal.position,
            goal.velocity,
        )
        noisy = map(torch.add, exact, (*noise[:2], wobble, *noise[2:]))
        rest = (start.has_odometry.repeat(len(goals.position), 1), 0 * goal.joint_pos)
        difference: Tensor = self._practice.features(goal, *noisy, *rest) - self._practice.features(
            goal, *exact, *rest
        )
        return difference.unflatten(0, goals.position.shape[:2])


def _at(parts: Parts, index: int | slice) -> Parts:
    return type(parts)(*(part[index] for part in parts))


def _stacked(bodies: Sequence[Body]) -> Body:
    return Body(*map(torch.stack, zip(*bodies, strict=True)))


def _without_outliers(gradient: Tensor) -> Tensor:
    """A robot on the edge of falling has a huge gradient, which would drown all the others."""
    size = gradient.norm(dim=1, keepdim=True)
    return gradient * (3 * size.median() / (size + 1e-20)).clamp(max=1)
