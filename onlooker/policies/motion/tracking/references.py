"""The motions to track, end to end in one table, and where episodes should start in them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.envs.humanoid import PERIOD
from onlooker.envs.rotations import quat_inverse, quat_multiply
from onlooker.policies.motion.tracking.features import OFFSETS, SMOOTHING, Window
from onlooker.runtime.tracker import smoothed_frames

_BIN = g1.RATE_HZ // 2
_MEMORY = 0.998
_FAILURE_WEIGHT = 5.0


class References:
    """Frames are numbered through all the motions. Past a motion's end its last frame holds."""

    def __init__(self, motions: Sequence[Motion], device: torch.device) -> None:
        windows = [smoothed_frames(m, np.arange(len(m)), SMOOTHING) for m in motions]
        columns = (np.concatenate(column) for column in zip(*windows, strict=True))
        self._table = Window(*(torch.from_numpy(column).to(device) for column in columns))
        lengths = torch.tensor([len(motion) for motion in motions], device=device)
        self.firsts = lengths.cumsum(0) - lengths
        self.last = (self.firsts + lengths - 1).repeat_interleave(lengths)
        """For each frame, the last of its motion."""
        self._offsets = torch.tensor(OFFSETS, device=device)

    def later(self, frame: Tensor, steps: Tensor | int) -> Tensor:
        return torch.minimum(frame + steps, self.last[frame])

    def earlier(self, frame: Tensor, steps: Tensor) -> Tensor:
        return torch.maximum(frame - steps, self.firsts[self.motion_of(frame)])

    def motion_of(self, frame: Tensor) -> Tensor:
        return torch.bucketize(frame, self.firsts, right=True) - 1

    def at(self, frame: Tensor) -> Window:
        return Window(*(column[frame] for column in self._table))

    def window(self, frame: Tensor) -> Window:
        return self.at(self.later(frame[..., None], self._offsets))

    def state(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        """MuJoCo's qpos and qvel."""
        now, then = self.at(frame), self.at(self.later(frame, 1))
        quat = now.root_quat_wxyz
        turned = quat_multiply(quat_inverse(quat), then.root_quat_wxyz)
        spin = 2 * turned[..., 1:] * turned[..., :1].sign()
        steps = [then.root_pos - now.root_pos, spin, then.joint_pos - now.joint_pos]
        return torch.cat([now.root_pos, quat, now.joint_pos], -1), torch.cat(steps, -1) / PERIOD


class Starts:
    """Favours the second before recent failures, among the motions that the curriculum allows."""

    def __init__(
        self, motions: Sequence[Motion], shares: Sequence[float], references: References
    ) -> None:
        device, self._references = references.last.device, references
        frames = len(references.last)
        middles = torch.arange(_BIN // 2, frames + _BIN // 2, _BIN, device=device)
        motion = references.motion_of(middles.clamp(max=frames - 1))
        # A long motion gets more practice than a short one, but not in proportion.
        base = torch.tensor(
            [share / len(m) ** 0.5 for m, share in zip(motions, shares, strict=True)]
        )
        ranks = torch.tensor([_difficulty(m) for m in motions]).argsort().argsort() / len(motions)
        self._base, self._rank = base.to(device)[motion], ranks.to(device)[motion]
        self.tally = torch.zeros(2, len(middles), device=device)
        """Recent failures in each bin, and steps spent there."""
        self.cumulative = torch.zeros_like(self._base)

    def count(self, frame: Tensor, failed: Tensor) -> None:
        counts = torch.stack([failed.float(), torch.ones_like(failed).float()])
        self.tally.index_add_(1, frame // _BIN, counts)

    def reweigh(self, difficulty: float) -> None:
        """Open the easiest share `difficulty` of the motions."""
        failures, steps = self.tally
        risk = (failures / (steps / _BIN + 0.5)).clamp(max=1)
        coming = torch.stack([risk.roll(-ahead) for ahead in (1, 2, 3)]).amax(0)
        weights = self._base * (self._rank <= difficulty) * (1 + _FAILURE_WEIGHT * coming)
        self.cumulative.copy_(weights.cumsum(0) / weights.sum())
        self.tally *= _MEMORY

    def draw(self, uniform: Tensor) -> Tensor:
        """A frame for each row of two uniform numbers."""
        bins = torch.searchsorted(self.cumulative, uniform[:, 0].contiguous())
        frames = bins * _BIN + (uniform[:, 1] * _BIN).long()
        return frames.clamp(max=len(self._references.last) - 1)


def _difficulty(motion: Motion) -> float:
    """Speed, time in the air and depth of crouch."""
    speed = np.linalg.norm(np.diff(motion.root_pos, axis=0), axis=1).max() * motion.fps
    flight = motion.key_pos[:, 3:, 2].min(axis=1).max() - g1.ANKLE_HEIGHT
    return float(speed + 10 * flight + 2 * np.ptp(motion.root_pos[:, 2]))
