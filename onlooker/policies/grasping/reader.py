"""The student's eyes: a network that reads from the mug's view what the teacher was told."""

import time
from itertools import pairwise

import torch
from torch import Tensor, nn

from onlooker.core.progress import Progress
from onlooker.perception.mug.view import View

TARGETS = ("grip x", "grip y", "grip z", "heading cos", "heading sin", "lean", "height")
# Errors of these sizes matter about equally.
_TOLERANCES = (0.002, 0.002, 0.003, 0.05, 0.05, 0.04, 0.004)
_MIRRORED = (1, -1, 1, 1, -1, 1, 1)
_OUTPUT_SCALE = 10
_CHANNELS = (4, 16, 32, 48)
_BATCH, _LEARNING_RATE, _WARM_UP = 128, 3e-3, 0.03


class GripReader(nn.Module):
    """Its outputs are `TARGETS`, in the view's frame."""

    tolerance: Tensor
    typical: Tensor

    def __init__(self, view: View) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(_CHANNELS):
            layers += [nn.Conv2d(inputs, outputs, 3, stride=2, padding=1), nn.SiLU()]
        self.features = nn.Sequential(*layers, nn.Flatten())
        width = self.features(torch.zeros(1, _CHANNELS[0], *view.shape)).shape[1] + 2
        hidden = [nn.Linear(width, 192), nn.SiLU(), nn.Linear(192, 128), nn.SiLU()]
        self.head = nn.Sequential(*hidden, nn.Linear(128, len(TARGETS)))
        self.register_buffer("tolerance", torch.tensor(_TOLERANCES))
        self.register_buffer("typical", torch.zeros(len(TARGETS)))

    def forward(self, view: Tensor, inverted: Tensor) -> Tensor:
        filled, top = (view > 0).float(), view.amax((1, 2), keepdim=True)
        below_top = (top - view) * filled
        channels = [filled, 10 * view, 20 * below_top, torch.tanh(100 * below_top)]
        facts = torch.stack([2 * inverted - 1, 40 * top[:, 0, 0] - 4], 1)
        output: Tensor = self.head(torch.cat([self.features(torch.stack(channels, 1)), facts], 1))
        return self.typical + _OUTPUT_SCALE * self.tolerance * output

    def ignore_view(self) -> None:
        """Give the mean of what was taught, whatever is seen: a baseline."""
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)


def fit_reader(
    reader: GripReader,
    examples: tuple[Tensor, Tensor, Tensor],
    updates: int,
    seconds: float,
    generator: torch.Generator,
    progress: Progress,
) -> bool:
    """Fit views, pose flags and targets. Returns whether `seconds` allowed all the updates."""
    views, inverted, targets = examples
    device, started = views.device, time.monotonic()
    mirrored = torch.tensor(_MIRRORED, device=device)
    reader.to(device).typical.copy_(targets.mean(0) * (mirrored > 0))
    optimizer = torch.optim.AdamW(reader.parameters(), weight_decay=0.02, fused=True)
    for update in range(updates):
        late = (time.monotonic() - started) / max(seconds, 1e-9)
        if late >= 1 and update:
            return False
        done = min(max((update + 1) / updates, late), 1.0)
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min(done / _WARM_UP, 1 - done)
        chosen = torch.randint(len(views), (_BATCH,), generator=generator, device=device)
        view, target, half = views[chosen].float(), targets[chosen], _BATCH // 2
        view[:half], target[:half] = view[:half].flip(1), target[:half] * mirrored
        error = (reader(view, inverted[chosen]) - target) / reader.tolerance
        loss = nn.functional.smooth_l1_loss(error, torch.zeros_like(error), beta=0.5)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if update % 100 == 0:
            miss = (error * reader.tolerance)[:, :3].norm(dim=-1).mean().item()
            progress("distil", done * 0.99, f"grip within {1000 * miss:.1f} mm")
    return True
