"""The policy acting in the world model, with every step differentiable."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from onlooker.envs.humanoid import NOISE, ODOMETRY_LAG_STEPS, PERIOD
from onlooker.policies.fusing import fused
from onlooker.policies.motion.tracking.features import JOINTS, Features, Goal, product
from onlooker.policies.motion.tracking.memory import Steps
from onlooker.policies.motion.tracking.mirror import Folded, MirroredMlp
from onlooker.policies.motion.tracking.world_model import Body, WorldModel
from onlooker.policies.networks import Normalizer

_SENSORS = {"joints": JOINTS, "joint speed": JOINTS, "tilt": 3, "spin": 3, "position": 3}
_SENSORS |= {"velocity": 3}
# The model predicts a mean. These stand for its errors in the root's velocity and spin, and in
# the joints' speeds.
_JOLTS = [0.015] * 3 + [0.05] * 3 + [0.1] * JOINTS
# An offset on what is seen of the motion, which keeps the policy from learning clips by heart.
_GOAL_NOISE = 0.04


class _Constants(NamedTuple):
    actor: Folded
    model: tuple[Folded, Tensor]
    has_odometry: Tensor


class Daydream:
    def __init__(
        self, features: Features, normalizer: Normalizer, model: WorldModel, fuse: bool
    ) -> None:
        self._features, self._normalizer, self._model = features, normalizer, model
        spreads = [NOISE[name] for name, width in _SENSORS.items() for _ in range(width)]
        self._spreads = torch.tensor(spreads + _JOLTS, device=model.eye.device)
        self._step = fused(self._one_step) if fuse else self._one_step

    def __call__(
        self,
        actor: MirroredMlp,
        start: Steps,
        goals: Goal,
        dynamics: Tensor,
        generator: torch.Generator,
    ) -> tuple[Body, Tensor]:
        """Bodies and actions, each from the one before the first step."""
        steps, count, known = goals.features.shape

        def normal(*shape: int) -> Tensor:
            return torch.randn(shape, generator=generator, device=start.qpos.device)

        # What the first layer makes of the motion needs no waiting for the robot.
        network, bias = actor.folded()
        shown = self._normalizer(goals.features + _GOAL_NOISE * normal(count, known), slice(known))
        biases = shown @ network.first[:known] + bias
        with torch.no_grad():
            model = self._model.network.folded()
        own = network._replace(first=network.first[known:])
        constants = _Constants(own, model, start.has_odometry)

        # One compiled step serves all, if even the first one's inputs ask for gradients.
        bodies = [Body.of(start.qpos, start.qvel).as_leaves()]
        action, target = (
            part.detach().requires_grad_() for part in (start.last_action, start.last_target)
        )
        position, velocity = start.qpos[:, :3], start.qvel[:, :3]
        odometry = [
            torch.cat([position - lag * PERIOD * velocity, velocity], 1).requires_grad_()
            for lag in range(ODOMETRY_LAG_STEPS, 0, -1)
        ]
        actions, noises = [action], self._spreads * normal(steps, count, len(self._spreads))
        packed = (part.contiguous() for part in goals)
        for step, (noise, bias, *goal) in enumerate(zip(noises, biases, *packed, strict=True)):
            past = (odometry[step], actions[-1], target)
            body, sensed, action, target = self._step(
                bodies[-1], Goal(*goal), bias, past, noise, dynamics[step], constants
            )
            bodies.append(body)
            odometry.append(sensed)
            actions.append(action)
        return Body(*map(torch.stack, zip(*bodies, strict=True))), torch.stack(actions)

    def _one_step(
        self,
        body: Body,
        goal: Goal,
        bias: Tensor,
        past: tuple[Tensor, Tensor, Tensor],
        noise: Tensor,
        dynamics: Tensor,
        constants: _Constants,
    ) -> tuple[Body, Tensor, Tensor, Tensor]:
        """The next body, and the odometry, action and target of this one."""
        late, last_action, last_target = past
        velocity, gyro, joint_vel = body.speeds.split([3, 3, JOINTS], 1)
        in_world = product(body.rotation, velocity[..., None])[..., 0]
        *errors, jolt = noise.split([*_SENSORS.values(), len(_JOLTS)], 1)
        errors[2] = product(body.rotation, self._model.cross_matrix(errors[2]))
        exact = (body.joint_pos, joint_vel, body.rotation, gyro, *late.chunk(2, 1))
        sensed = map(torch.add, exact, errors)
        own = self._features(goal, *sensed, constants.has_odometry, last_action)
        seen = self._normalizer(own, slice(goal.features.shape[1], None))[0]
        action = _WithoutOutliers.apply(constants.actor(seen, bias))  # type: ignore[no-untyped-call]
        target = self._features.targets(goal, action)
        after = self._model(body, target, last_target, dynamics, constants.model)
        odometry = torch.cat([body.position, in_world], 1)
        return after._replace(speeds=after.speeds + jolt), odometry, action, target


class _WithoutOutliers(torch.autograd.Function):
    """A robot on the edge of falling has a huge gradient, which would drown all the others."""

    @staticmethod
    def forward(_: Any, action: Tensor) -> Tensor:
        return action.clone()

    @staticmethod
    def backward(_: Any, gradient: Tensor) -> Tensor:
        size = gradient.norm(dim=1, keepdim=True)
        return gradient * (3 * size.median() / (size + 1e-20)).clamp(max=1)
