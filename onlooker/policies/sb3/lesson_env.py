"""A lesson as a `VecEnv` for SB3's stock policies. An episode is one attempt at one stage."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor

from onlooker.envs.gym import checked_actions
from onlooker.policies.sb3.actor import SharedActor, network_input
from onlooker.policies.sb3.batched import BatchedVecEnv
from onlooker.policies.training import Lesson
from onlooker.runtime.following import check_discount

_REVIEW_STEPS = 16
_REWARD_SCALE = 0.25


class LessonVecEnv(BatchedVecEnv):
    """Observations are the lesson's features, scaled, and then a flag for each stage.

    SB3 cannot skip a step. So the planned moves between attempts are episodes of their own, whose
    observations and rewards are all zero: there is nothing in them to learn, or to confuse.
    Worlds restart by themselves, and `reset` only seeds and observes them.

    A step costs up to about 1, and SB3's critics begin at 0. So every step is paid 1 more, and a
    finished attempt is paid that for ever, by the learner's `discount`. This ranks no policy anew.
    `normalize` keeps running statistics of the features, which suits on-policy learners only.
    """

    def __init__(
        self,
        lesson: Lesson,
        *,
        normalize: bool = True,
        discount: float = 0.95,
        reviews: bool = True,
    ) -> None:
        check_discount(discount)
        self.lesson, self.normalize, self.discount = lesson, normalize, discount
        self._reviews, self._steps = reviews, 0
        heads, _, features = lesson.model.normalizer.mean.shape
        worlds, actions = lesson.worlds.num_worlds, lesson.model.log_std.shape[-1]
        super().__init__(worlds, Box(-np.inf, np.inf, (features + heads,)), Box(-1, 1, (actions,)))
        self._all_actions = Box(-1, 1, (worlds, actions))
        self._heads = torch.arange(heads, device=lesson.worlds.device)[:, None]
        self._paid = torch.zeros(2, heads, device=lesson.worlds.device)

    def adopt(self, model: Any) -> None:
        """Make an SB3 algorithm's network the lesson's own, and so the one that is exported."""
        self.lesson.model.actor = SharedActor(model.policy)

    def mean_rewards(self) -> Tensor:
        """Each head's since the last call, as the lesson paid it. NaN for one that is idle."""
        total, steps = self._paid.clone()
        self._paid.zero_()
        return total / steps

    def reset(self) -> np.ndarray:
        if (seed := self._begin()) is not None:
            self.lesson.worlds.generator.manual_seed(seed)
        return self._observe()

    @torch.no_grad()
    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        lesson, before, acted = self.lesson, self._shown, self._acting
        action = checked_actions(self._actions, self._all_actions).to(acted.device)
        outcome = lesson.step(action)
        counts = outcome.counts & acted
        paid = torch.where(counts, outcome.reward, 0.0)
        belongs = (self._seen.head == self._heads) & counts
        self._paid += torch.stack([(belongs * paid).sum(1), belongs.sum(1)])
        if self.normalize:
            lesson.model.normalizer.update(self._seen.features, belongs)
        self._steps += 1
        if self._reviews and self._steps % _REVIEW_STEPS == 0:
            lesson.review()
        shown = self._observe()

        # A world that went wrong is cut short at the usual pay: to break it must be no way out.
        usual = paid.sum() / counts.sum().clamp(min=1)
        paid = torch.where(acted & ~counts, usual, paid)
        terminated = torch.where(acted, outcome.terminated & counts, self._acting)
        truncated = acted & ~terminated & (outcome.truncated | ~counts | ~self._acting)
        done = (terminated | truncated).cpu().numpy()
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": cut} for cut in truncated.tolist()]
        self._sum_up(paid.cpu().numpy(), done, infos)
        for world in np.flatnonzero(done):
            # The world has restarted already, so the attempt's last observation stands in.
            infos[world]["terminal_observation"] = before[world].copy()
            if not acted[world]:
                del infos[world]["episode"]
        reward = paid + acted * torch.where(terminated, 1 / (1 - self.discount), 1.0)
        return shown, (_REWARD_SCALE * reward).cpu().numpy(), done, infos

    @torch.no_grad()
    def _observe(self) -> np.ndarray:
        self._seen = features, head = self.lesson.observe()
        acting = getattr(self.lesson, "acting", None)
        self._acting = acting() if acting else torch.ones_like(head, dtype=torch.bool)
        per_head = network_input(self.lesson.model.normalizer(features))
        own = per_head[head, torch.arange(len(head), device=head.device)]
        self._shown: np.ndarray = torch.where(self._acting[:, None], own, 0.0).cpu().numpy()
        return self._shown.copy()
