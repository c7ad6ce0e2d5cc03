"""Practice of single stages, each begun from where the stages before it really end.

Every world runs the whole staged policy. When a stage ends, most worlds jump to a kept start, and
a few play on through the planned move, which adds a start for the stage that they reach. The task's
true success is never read here.
"""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from onlooker.envs.rotations import yaw_quat
from onlooker.envs.simulation import ArmWorlds
from onlooker.graph_reward.probe import Probe
from onlooker.policies import team
from onlooker.policies.manipulation.memory import LEARNED, Memory
from onlooker.policies.manipulation.shaping import stage_reward
from onlooker.policies.manipulation.sight import Sight
from onlooker.policies.manipulation.staged_policy import StagedPolicy
from onlooker.policies.manipulation.targets import Target
from onlooker.policies.ppo import Observation, Outcome

_STARTS_PER_STAGE = 1024
_ENOUGH_STARTS = 64
# Retries must be rarer than new scenes, or scenes that are beyond saving breed among the starts.
_PLAY_ON, _RETRY, _NEW_SCENE = 0.2, 0.04, 0.08
# Practice goes to the stages that fail, but a perfect stage keeps this much weight.
_MIN_NEED = 0.1


class Practice:
    difficulty = 1.0

    def __init__(
        self,
        policy: StagedPolicy,
        simulation: ArmWorlds,
        pay: Callable[[Memory, Memory, Target], Tensor] = stage_reward,
        probe: Probe | None = None,
    ) -> None:
        self._pay, self._probe = pay, probe
        device, stages = simulation.device, policy.stages
        self._policy, self.worlds = policy.to(device), simulation
        self.model, self.feature_layout = policy.model, policy.feature_layout
        self.parts = [f"stage_{number + 1}" for number in range(stages)]
        self._look = Sight(policy, simulation)
        self._stage_numbers = torch.arange(stages, device=device)
        self._blank = torch.zeros(simulation.num_worlds, policy.width, device=device)
        self._memory = self._look(policy.recall(self._blank)).pack()
        self._new_scenes = self._rows(self._memory)
        # The last row takes the writes of the worlds that have nothing to add.
        self._starts = self._new_scenes[:1].repeat(stages * _STARTS_PER_STAGE + 1, 1)
        self._added = torch.zeros(stages, dtype=torch.long, device=device)
        self._need = torch.ones(stages, device=device)
        self._tally = torch.zeros(2, stages, device=device)

    def state_dict(self) -> dict[str, Tensor]:
        kept = {"starts": self._starts[:-1], "added": self._added, "need": self._need}
        kept |= self._probe.state_dict() if self._probe else {}
        return {**kept, "worlds": self._rows(self._memory), "new_scenes": self._new_scenes}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._starts[:-1] = state["starts"]
        if self._probe:
            self._probe.load_state_dict(state)
        for name in ("added", "need", "new_scenes"):
            getattr(self, f"_{name}").copy_(state[name])
        self._jump(torch.ones_like(self._blank[:, 0], dtype=torch.bool), state["worlds"])

    def observe(self) -> Observation:
        memory = self._policy.recall(self._memory)
        target = self._policy.targets(memory)
        skill = self._policy.ledger.skill[target.stage]
        return Observation(self._policy.features(memory, target), skill)

    def acting(self) -> Tensor:
        """Which worlds will use their next action."""
        return self._policy.recall(self._memory).phase == LEARNED

    def step(self, action: Tensor) -> Outcome:
        policy = self._policy
        before = policy.recall(self._memory.clone())
        command, acted = policy.act(before, policy.targets(before), action)
        faulty = self.worlds.step(command)
        after = self._look(acted)
        reward = self._pay(before, after, policy.targets(replace(after, stage=before.stage)))

        learning = (before.phase == LEARNED) & ~faulty
        done = learning & (after.stage > before.stage)
        timed_out = learning & (after.phase != LEARNED) & ~done
        which = before.stage[:, None] == self._stage_numbers
        self._tally += torch.stack([done, done | timed_out]).float() @ which.float()

        self._memory.copy_(after.pack())
        arrived = (before.phase != LEARNED) & (after.phase == LEARNED) & ~faulty
        self._keep_starts(arrived, after.stage.long())
        self._restart(done, timed_out, faulty, after.stage.long())
        return Outcome(reward, learning, done, timed_out)

    def review(self) -> tuple[list[int], list[int]]:
        self.worlds.check_capacity()
        done, ended = team.summed(self._tally).clone()
        self._tally.zero_()
        self._need.lerp_(1 - done / ended.clamp(min=1), ended / (ended + 100))
        self._draw_new_scenes()
        if self._probe:
            self._show(self._probe)
        return done.int().tolist(), ended.int().tolist()

    def _show(self, probe: Probe) -> None:
        """In a team the leader's worlds are probed, and its corrected reward serves all."""
        checks = len(probe.findings)
        if team.leads():
            now = self._policy.recall(self._memory)
            acting = torch.where(now.phase == LEARNED, now.stage, -1)
            probe.look(now.centers, now.sizes, yaw_quat(now.yaws), acting)
        if team.least(len(probe.findings) == checks) == [False]:
            team.copy_leaders(probe.weights().values())

    def _rows(self, memory: Tensor) -> Tensor:
        snapshot = self.worlds.snapshot()
        return torch.cat([snapshot, memory.to(snapshot.dtype)], 1)

    def _jump(self, mask: Tensor, rows: Tensor) -> None:
        width = self._memory.shape[1]
        self.worlds.restore(mask, rows[:, :-width])
        self._memory.copy_(torch.where(mask[:, None], rows[:, -width:].float(), self._memory))

    def _draw_new_scenes(self) -> None:
        current = self._rows(self._memory)
        self.worlds.reset()
        self._new_scenes.copy_(self._rows(self._look(self._policy.recall(self._blank)).pack()))
        self._jump(torch.ones_like(self._blank[:, 0], dtype=torch.bool), current)

    def _keep_starts(self, arrived: Tensor, stage: Tensor) -> None:
        adds = arrived[:, None] & (stage[:, None] == self._stage_numbers)
        slots = (self._added + adds.cumsum(0) - 1) % _STARTS_PER_STAGE
        slot = ((self._stage_numbers * _STARTS_PER_STAGE + slots) * adds).sum(1)
        self._starts[torch.where(arrived, slot, len(self._starts) - 1)] = self._rows(self._memory)
        self._added += adds.sum(0)

    def _restart(self, done: Tensor, timed_out: Tensor, faulty: Tensor, stage: Tensor) -> None:
        simulation, last = self.worlds, self._policy.stages - 1
        on, scene, which, slot = torch.rand(
            (4, len(done)), generator=simulation.generator, device=simulation.device
        )
        kept = self._added.clamp(max=_STARTS_PER_STAGE)
        needs_starts = kept[stage.clamp(max=last)] < _ENOUGH_STARTS
        plays_on = done & (stage <= last) & ((on < _PLAY_ON) | needs_starts)
        plays_on |= timed_out & (on < _RETRY)

        weight = (self._need + _MIN_NEED) * (kept / _ENOUGH_STARTS).clamp(max=1)
        bounds = weight.cumsum(0)
        chosen = (which[:, None] * bounds[-1] >= bounds).sum(1).clamp(max=last)
        starts = self._starts[chosen * _STARTS_PER_STAGE + (slot * kept[chosen]).long()]
        fresh = (scene < _NEW_SCENE) | (kept[chosen] == 0)
        rows = torch.where(fresh[:, None], self._new_scenes, starts)
        self._jump((done | timed_out) & ~plays_on | faulty, rows)
