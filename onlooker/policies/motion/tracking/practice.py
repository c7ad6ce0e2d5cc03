"""G1s that track motions from drawn starts, are pushed, and restart by themselves."""

from collections.abc import Sequence

import torch
from torch import Tensor

from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.envs.humanoid import G1Worlds
from onlooker.envs.rotations import quat_from_rotvec, quat_multiply
from onlooker.policies import team
from onlooker.policies.motion.tracking.features import JOINTS, Features, feature_mirror, rotation_of
from onlooker.policies.motion.tracking.kinematics import Soles
from onlooker.policies.motion.tracking.mirror import JOINT, MirroredMlp
from onlooker.policies.motion.tracking.references import References, Starts
from onlooker.policies.motion.tracking.reward import (
    MAX_DISTANCE,
    Pose,
    TrackingReward,
    fall_margins,
)
from onlooker.policies.motion.tracking.world_model import Touches
from onlooker.policies.networks import ActorCritic
from onlooker.policies.ppo import Observation, Outcome

_HIDDEN_PAIRS = (192, 160, 128)
_WITHOUT_ODOMETRY = 0.12
_PUSHES_PER_STEP, _PUSH = 1 / (4 * g1.RATE_HZ), 0.25
_RETRIES = 0.5
"""The share of failures that are tried again at once, from a second or two before."""
_EASIEST, _HARDER_BY, _EARLY_ABOVE = 0.5, 0.004, 0.7


class TrackingPractice:
    """The curriculum opens harder motions steadily, and five times as fast while few fall."""

    parts = ["episodes"]  # noqa: RUF012
    touches: Touches | None = None
    episode_steps = 8 * g1.RATE_HZ

    def __init__(
        self,
        motions: Sequence[Motion],
        shares: Sequence[float],
        worlds: G1Worlds,
        key_parts: bool = True,
        difficulty: float = _EASIEST,
    ) -> None:
        count, device, self.worlds = worlds.num_worlds, worlds.device, worlds
        self.features = Features(key_parts).to(device)
        self.reward = TrackingReward(key_parts).to(device)
        self.references, self._soles = References(motions, device), Soles().to(device)
        self._starts, self.difficulty = Starts(motions, shares, self.references), difficulty
        self._starts.reweigh(self.difficulty)
        self.frame, self._steps = (
            torch.zeros(count, dtype=torch.long, device=device) for _ in range(2)
        )
        self.has_odometry, self.last_action = (
            torch.zeros(count, n, device=device) for n in (1, JOINTS)
        )
        self.disturbed = torch.ones(count, dtype=torch.bool, device=device)
        """The worlds whose state is not what their last step led to."""
        self.lost = torch.zeros_like(self.disturbed)
        """Those whose last step left them too far off. Without odometry that is no failure."""
        self._tally = torch.zeros(2, device=device)
        self.restart(self.disturbed, ~self.disturbed)
        width = self.observe().features.shape[1]
        self.feature_layout = [("key parts" if key_parts else "joints only", width)]
        self.actor = MirroredMlp(feature_mirror(), _HIDDEN_PAIRS, JOINT, output_gain=0.01)
        self.model = ActorCritic(1, width, JOINTS, (256, 256, 256), 0.3, self.actor).to(device)

    def state_dict(self) -> dict[str, Tensor]:
        own = [self.frame, self._steps, self.has_odometry, self.last_action, self.disturbed]
        state = {str(at): part for at, part in enumerate([*self.worlds.state, *own])}
        starts = {"tally": self._starts.tally, "cumulative": self._starts.cumulative}
        return state | starts | {"difficulty": torch.tensor(self.difficulty, dtype=torch.double)}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, part in self.state_dict().items():
            part.copy_(state[name])
        self.difficulty = float(state["difficulty"])

    def observe(self) -> Observation:
        self._goal = self.features.goal(self.references.window(self.frame))
        seen = self.features.of_readings(
            self._goal, self.worlds.sense(), self.has_odometry, self.last_action
        )
        return Observation(seen, torch.zeros_like(self.frame))

    def step(self, action: Tensor) -> Outcome:
        """Call `observe` before each step."""
        outcome = self.advance(action)
        self.restart(outcome.terminated | outcome.truncated | ~outcome.counts, outcome.terminated)
        return outcome

    def advance(self, action: Tensor) -> Outcome:
        """A step that leaves ended episodes as they are."""
        worlds, before = self.worlds, self.worlds.qpos.float().clone()
        sound = ~worlds.step(self.features.targets(self._goal, action))
        qpos = torch.stack([before, worlds.qpos.float()])
        poses = Pose(qpos[..., :3], rotation_of(qpos[..., 3:7]), qpos[..., 7:])
        frames = torch.stack([self.frame, self.references.later(self.frame, 1)])
        wanted = self.references.at(frames)
        reward = self.reward(poses, wanted, torch.stack([self.last_action, action]))[0]
        fallen = torch.minimum(*fall_margins(poses, wanted))[1] < 0
        lost = (poses.position - wanted.root_pos)[1].norm(dim=1) > MAX_DISTANCE
        failed = (fallen | (lost & (self.has_odometry[:, 0] > 0))) & sound

        self._starts.count(self.frame, failed)
        self._steps += 1
        over = (self._steps >= self.episode_steps) | (frames[0] == frames[1])
        cut = (over | lost) & ~failed & sound
        self._tally += torch.stack([(cut & ~lost).sum(), (cut | failed).sum()])
        self.lost.copy_(lost)
        self.frame.copy_(frames[1])
        self.last_action.copy_(action)
        pushed = worlds.uniform(1) < _PUSHES_PER_STEP
        worlds.qvel[:, :2] += pushed * _PUSH * worlds.normal(2)
        self.disturbed.copy_(cut | failed | ~sound | pushed[:, 0])
        return Outcome(reward, sound, failed, cut)

    def review(self) -> tuple[list[int], list[int]]:
        self.worlds.physics.check_capacity()
        done, ended = team.summed(self._tally).int().tolist()
        self._tally.zero_()
        pace = 5 if done > _EARLY_ABOVE * ended else 1
        self.difficulty = min(self.difficulty + pace * _HARDER_BY, 1.0)
        self._starts.reweigh(self.difficulty)
        return [done], [ended]

    def dynamics_at(self, frames: Tensor, dynamics: Tensor) -> Tensor:
        """What the world model is told of each world (N, ...) at frames (steps, N)."""
        return dynamics.expand(len(frames), -1, -1)

    def _begin(self, mask: Tensor, frame: Tensor) -> Tensor:
        """The frames at which the masked worlds start, given those that were drawn."""
        return frame

    def restart(self, mask: Tensor, failed: Tensor) -> None:
        worlds = self.worlds
        luck, back = worlds.uniform(2).T
        earlier = self.references.earlier(self.frame, (g1.RATE_HZ * (1 + back)).long())
        frame = self._starts.draw(worlds.uniform(2))
        frame = self._begin(mask, torch.where(failed & (luck < _RETRIES), earlier, frame))
        qpos, qvel = self.references.state(frame)
        size = worlds.uniform(1)
        qpos[:, :2] += 0.08 * size * worlds.normal(2)
        qpos[:, 3:7] = quat_multiply(qpos[:, 3:7], quat_from_rotvec(0.05 * size * worlds.normal(3)))
        qpos[:, 7:] += 0.08 * size * worlds.normal(JOINTS)
        # A foot that starts in the floor would be shot out of it.
        up = rotation_of(qpos[:, 3:7])[:, 2]
        qpos[:, 2] -= self._soles.heights(qpos[:, 2:3], up, qpos[:, 7:]).amin(1).clamp(max=0)
        qvel[:, :6] += 0.15 * size * worlds.normal(6)
        worlds.reset(mask, qpos, qvel)
        self.frame.copy_(torch.where(mask, frame, self.frame))
        self._steps *= ~mask
        self.last_action *= ~mask[:, None]
        has_odometry = (worlds.uniform(1) > _WITHOUT_ODOMETRY).float()
        self.has_odometry.copy_(torch.where(mask[:, None], has_odometry, self.has_odometry))
