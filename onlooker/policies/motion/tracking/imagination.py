"""Learns the tracker by back-propagating its reward through a learned world model."""

from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor

from onlooker.envs.physics.replay import Replay
from onlooker.policies import team
from onlooker.policies.fusing import fused
from onlooker.policies.motion.tracking.daydream import Daydream
from onlooker.policies.motion.tracking.features import JOINTS, Window
from onlooker.policies.motion.tracking.memory import Memory, Steps
from onlooker.policies.motion.tracking.mirror import Folded
from onlooker.policies.motion.tracking.practice import TrackingPractice
from onlooker.policies.motion.tracking.reward import Pose, fall_margins, worth_of_staying_up
from onlooker.policies.motion.tracking.world_model import Body, WorldModel
from onlooker.policies.soap import Soap


@dataclass(frozen=True)
class ImaginationSettings:
    rounds: int = 10
    """Of acting, fitting the model and improving the policy, in one iteration."""
    steps_per_round: int = 2
    memory_steps: int = 600
    warm_up_rounds: int = 40
    exploration: float = 0.12
    window: int = 4
    model_batch: float = 3.0
    """Windows for each world, as is `policy_batch`."""
    policy_batch: float = 0.5
    horizon: int = 50
    """A fall takes about a second. With a shorter horizon the policy does not see it coming."""
    model_rate: float = 1e-3
    policy_rate: float = 5e-4
    averaging: float = 0.98


class Imagination:
    """The practice's own network is the running average of the one that is trained here.

    Acting, fitting and improving are each replayed as graphs. Which memories they get depends on
    how many there are, so those are drawn outside.
    """

    def __init__(
        self,
        practice: TrackingPractice,
        settings: ImaginationSettings | None = None,
        fuse: bool = False,
    ) -> None:
        self._practice, self._settings = practice, settings or ImaginationSettings()
        self._worlds, self._actor = practice.worlds, deepcopy(practice.actor)
        self.world_model = WorldModel(practice.touches).to(self._worlds.device)
        networks = {"model": self.world_model, "actor": self._actor}
        self._networks = torch.nn.ModuleDict(networks)
        self._optimizers = {name: Soap(net.parameters()) for name, net in networks.items()}
        self._memory = Memory(practice, self._settings.memory_steps)
        self._normalizer = practice.model.normalizer
        self._imagine = Daydream(practice.features, self._normalizer, self.world_model, fuse)
        self._predict, self._value, self._goal = (
            (fused(self._prediction), fused(self._mean_reward), fused(practice.features.goal))
            if fuse
            else (self._prediction, self._mean_reward, practice.features.goal)
        )
        self.rollout_steps = self._settings.rounds * self._settings.steps_per_round
        self.model_error = self.imagined_reward = torch.tensor(torch.nan)
        self._replay_act, self._replay_fit, self._replay_improve = (
            Replay(work, self._worlds.generator)
            for work in (self._act, self._fit_model, self._improve_policy)
        )

    def optimizer_state(self) -> dict[str, Tensor]:
        state = {
            f"{name}.{key}": part
            for name, soap in self._optimizers.items()
            for key, part in (soap.state | {"steps": torch.tensor(soap.steps)}).items()
        }
        memory = self._memory.steps._asdict() | {"written": torch.tensor(self._memory.written)}
        return state | self._networks.state_dict() | memory

    def load_optimizer_state(self, tensors: dict[str, Tensor]) -> None:
        for name, part in self.optimizer_state().items():
            part.copy_(tensors[name])
        self._memory.written = int(tensors["written"])
        for name, soap in self._optimizers.items():
            soap.steps = int(tensors[f"{name}.steps"])

    def iterate(self, rate_scale: float = 1.0) -> Tensor:
        settings, memory, worlds, rewards = self._settings, self._memory, self._worlds, []
        if not memory.written:  # When this was made, the others had not yet been summoned.
            team.copy_leaders(self._networks.state_dict().values())
        self._optimizers["model"].rate = settings.model_rate * max(rate_scale, 0.2)
        self._optimizers["actor"].rate = settings.policy_rate * rate_scale
        for _ in range(settings.rounds):
            for _ in range(settings.steps_per_round):
                step = Steps(*self._replay_act())
                memory.keep(step)
                rewards.append(step.reward.mean())
            if memory.written > settings.window:
                count = round(settings.model_batch * worlds.num_worlds)
                (self.model_error,) = self._replay_fit(*memory.runs(count, settings.window + 1))
            if memory.written > settings.warm_up_rounds * settings.steps_per_round:
                count = round(settings.policy_batch * worlds.num_worlds)
                (self.imagined_reward,) = self._replay_improve(*memory.starts(count))
        return team.summed(torch.stack(rewards).mean()[None]) / team.size()

    @torch.no_grad()
    def _act(self) -> Steps:
        worlds, seen = self._worlds, self._normalizer(self._practice.observe().features)[0]
        noise = 2 * self._settings.exploration * worlds.uniform(1) * worlds.normal(JOINTS)
        return self._memory.take_step(self._actor(seen) + noise)

    def _fit_model(self, *columns: Tensor) -> list[Tensor]:
        settings, folded = self._settings, self.world_model.network.folded()
        run = Steps(*columns)
        first, *later = (Body(*parts) for parts in zip(*Body.of(run.qpos, run.qvel), strict=True))
        dynamics = self._practice.dynamics_at(run.frame, run.dynamics[0])
        body, loss = first.as_leaves(), torch.zeros((), device=run.qpos.device)
        for step, unbroken in enumerate((~run.disturbed[:-1]).cumprod(0)):
            controls = (run.target[step], run.last_target[step], dynamics[step])
            body, error = self._predict(body, controls, folded, later[step])
            loss = loss + (error * unbroken).mean() / settings.window
        self._optimizers["model"].minimise(loss)
        return [loss.detach().clone()]

    def _prediction(
        self, body: Body, controls: tuple[Tensor, ...], folded: tuple[Folded, Tensor], true: Body
    ) -> tuple[Body, Tensor]:
        body = self.world_model(body, *controls, folded)
        return body, self.world_model.error(body, true)

    def _improve_policy(self, *columns: Tensor) -> list[Tensor]:
        settings, practice, start = self._settings, self._practice, Steps(*columns)
        ahead = torch.arange(settings.horizon + 1, device=start.frame.device)[:, None]
        frames = practice.references.later(start.frame, ahead)
        wanted = practice.references.at(frames)
        # Without odometry nothing can be done about where the robot has already drifted to.
        blind = 1 - start.has_odometry
        start.qpos[:, :2] += blind * (wanted.root_pos[0, :, :2] - start.qpos[:, :2])

        goals = self._goal(practice.references.window(frames[:-1]))
        dynamics = practice.dynamics_at(frames, start.dynamics)
        bodies, actions = self._imagine(self._actor, start, goals, dynamics, self._worlds.generator)
        value = self._value(Pose(*bodies[:3]), wanted, actions)
        self._optimizers["actor"].minimise(-value)
        pairs = zip(practice.actor.parameters(), self._actor.parameters(), strict=True)
        for average, trained in pairs:
            average.detach().lerp_(trained.detach(), 1 - settings.averaging)
        return [value.detach()]

    def _mean_reward(self, poses: Pose, wanted: Window, actions: Tensor) -> Tensor:
        """Each step's is weighed by the chance of not having fallen before it."""
        reward: Tensor = self._practice.reward(poses, wanted, actions)
        height, tilt = fall_margins(poses, wanted)
        stays = torch.nn.functional.logsigmoid
        goes_on = (stays(height / 0.03) + stays(tilt / 0.06))[1:]
        weight = (goes_on.cumsum(0) - goes_on).exp()
        return (weight * worth_of_staying_up(reward)).mean()
