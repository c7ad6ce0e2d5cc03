"""The teacher's practice: it is told the mug's frame and grip, with the errors that depth makes."""

import torch
from torch import Tensor

from onlooker.envs.mugs.worlds import MugState, MugWorlds
from onlooker.policies import team
from onlooker.policies.grasping.control import Belief, Control, Hand, Memory
from onlooker.policies.grasping.reward import grasp_reward
from onlooker.policies.ppo import Observation, Outcome

POSES = ("upright", "inverted")

# Standard deviations. Each episode draws one bias, scaled by 0 to 2, and each step a third as much.
_ERRORS = {"origin": 0.003, "yaw": 0.06, "height": 0.002, "grip": 0.002}
_ERRORS |= {"heading": 0.04, "lean": 0.03}
_HIDDEN_WITHIN = 0.15
_EPISODE_SECONDS = 8.0
_FALLEN = 0.6
_EASIEST, _HARDER_BY, _HARDER_ABOVE = 0.3, 0.04, 0.4


class GraspPractice:
    """The curriculum widens the mugs' places and handle directions while enough grasps succeed."""

    def __init__(self, control: Control, worlds: MugWorlds) -> None:
        count, device = worlds.num_worlds, worlds.device
        self._control, self.worlds = control.to(device), worlds
        self.model, self.feature_layout = control.model, control.feature_layout
        self.parts = list(POSES)
        spreads = [
            torch.full((1, *shape), _ERRORS.get(name, 0.0), device=device)
            for name, shape in Belief.layout().items()
        ]
        self._spreads = Belief(*spreads).pack()
        self._memory = torch.zeros(count, Memory.width(), device=device)
        self._bias = torch.zeros(count, Belief.width(), device=device)
        self._blind_when_near = torch.zeros(count, dtype=torch.bool, device=device)
        worlds.state += [self._memory, self._bias, self._blind_when_near]
        worlds.spread = _EASIEST
        self._begin_episodes()
        self._new_scenes = worlds.snapshot()
        # Episodes end at different times, so that every rollout holds every phase.
        worlds.steps.copy_(worlds.scene.uniform(0, _EPISODE_SECONDS / worlds.period).floor())
        self._tally = torch.zeros(2, len(POSES), device=device)

    @property
    def difficulty(self) -> float:
        return self.worlds.spread

    def state_dict(self) -> dict[str, Tensor]:
        spread = torch.tensor(self.worlds.spread, dtype=torch.double)
        return {"worlds": self.worlds.snapshot(), "new_scenes": self._new_scenes, "spread": spread}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._new_scenes.copy_(state["new_scenes"])
        self.worlds.spread = float(state["spread"])
        self.worlds.restore(torch.ones_like(self.worlds.spoiled), state["worlds"])

    def observe(self) -> Observation:
        features = self._control.features(Memory.unpack(self._memory))
        return Observation(features, torch.zeros_like(self.worlds.which))

    def step(self, action: Tensor) -> Outcome:
        worlds, before = self.worlds, Memory.unpack(self._memory.clone())
        command, acted = self._control.act(before, action)
        sound = ~worlds.step(command)
        mug, pinched = worlds.mug(), worlds.pinched()
        after = self._look(mug, acted)
        reward = grasp_reward(before, after, mug, pinched, worlds.lift())
        self._memory.copy_(after.pack())

        held = worlds.success() & sound
        fallen = (mug.uprightness < _FALLEN) & ~pinched & sound
        # Holding on would go on paying, so a success ends its episode as a time-out does.
        cut = (held | (worlds.steps * worlds.period >= _EPISODE_SECONDS)) & ~fallen & sound
        poses = torch.stack([1 - mug.inverted, mug.inverted], 1)
        self._tally += torch.stack([held, cut | fallen]).float() @ poses
        worlds.restore(cut | fallen | ~sound, self._new_scenes)
        return Outcome(reward, sound, fallen, cut)

    def review(self) -> tuple[list[int], list[int]]:
        worlds = self.worlds
        worlds.physics.check_capacity()
        done, ended = team.summed(self._tally).int().tolist()
        self._tally.zero_()
        if sum(done) > _HARDER_ABOVE * sum(ended):
            worlds.spread = min(worlds.spread + _HARDER_BY, 1.0)
        current = worlds.snapshot()
        self._begin_episodes()
        self._new_scenes.copy_(worlds.snapshot())
        worlds.restore(torch.ones_like(worlds.spoiled), current)
        return done, ended

    def _begin_episodes(self) -> None:
        scene = self.worlds.scene
        self.worlds.reset()
        self._bias.copy_(self._noise() * scene.uniform(0, 2)[:, None])
        self._blind_when_near.copy_(scene.uniform(0, 1) < 0.5)
        blank = Memory.unpack(torch.zeros_like(self._memory))
        self._memory.copy_(self._look(self.worlds.mug(), blank).pack())

    def _noise(self) -> Tensor:
        shape, worlds = self._bias.shape, self.worlds
        return self._spreads * torch.randn(shape, generator=worlds.generator, device=worlds.device)

    def _look(self, mug: MugState, memory: Memory) -> Memory:
        arm = self.worlds.scene.arm
        truth = Belief(mug.origin, mug.yaw, mug.inverted, mug.height, mug.grip, mug.yaw, mug.lean)
        seen = truth.pack() + self._bias + self._noise() / 3
        hidden = self._blind_when_near & ((mug.grip - arm.position).norm(dim=-1) < _HIDDEN_WITHIN)
        belief = Belief.unpack(torch.where(hidden[:, None], memory.belief, seen))
        hand = Hand(arm.position, arm.quat_wxyz, arm.opening)
        return self._control.observe(belief, hand, memory)
