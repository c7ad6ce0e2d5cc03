"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each weight matrix's gradient statistics.

Small networks on correlated inputs need several times fewer updates with it than with Adam.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from onlooker.envs.physics.replay import between_graphs, is_recording
from onlooker.policies import team

_MOMENTUM, _VARIANCE, _STATISTICS = 0.9, 0.99, 0.98
_REFRESH_EVERY, _WARM_UP = 25, 30


class Soap:
    """`state` and `steps` are all that resuming needs. Vectors get plain Adam.

    What depends on `steps` or `rate` is done between graphs, since a graph would keep their values.
    """

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self._parameters = list(parameters)
        self.rate, self.steps = 0.0, 0
        self.state: dict[str, Tensor] = {}
        for index, parameter in enumerate(self._parameters):
            matrix = _as_matrix(parameter.detach())
            self.state |= {
                f"{index}.{name}": torch.zeros_like(matrix) for name in ("mean", "square")
            }
            for side, size in enumerate(matrix.shape if min(matrix.shape) > 1 else ()):
                self.state[f"{index}.gram{side}"] = matrix.new_zeros(size, size)
                self.state[f"{index}.basis{side}"] = torch.eye(size, device=matrix.device)

    def minimise(self, loss: Tensor) -> None:
        """One update, with the gradient's norm clipped.

        A gradient that is not finite is skipped. A graph cannot skip, and takes it as zero.
        """
        raw = torch.autograd.grad(loss, self._parameters)
        team.average_in_place(raw)
        norm = torch.nn.utils.get_total_norm(raw)
        if not is_recording() and not norm.isfinite():
            return
        scale = norm.clamp(min=1)
        gradients = [(_as_matrix(gradient) / scale).nan_to_num_() for gradient in raw]
        between_graphs(lambda: self._take_in(gradients))
        changes = [
            self._direction(index, gradient).view_as(raw[index])
            for index, gradient in enumerate(gradients)
        ]
        between_graphs(lambda: self._descend(changes))

    def _take_in(self, gradients: list[Tensor]) -> None:
        self.steps += 1
        for index, gradient in enumerate(gradients):
            if f"{index}.gram0" not in self.state:
                continue
            if self.steps % 2:
                for side, half in enumerate((gradient, gradient.T)):
                    self.state[f"{index}.gram{side}"].addmm_(half, half.T, beta=_STATISTICS)
            if self.steps % _REFRESH_EVERY == 1:
                self._refresh(index)

    @torch.no_grad()
    def _descend(self, changes: list[Tensor]) -> None:
        step = self.steps
        share = min(step / _WARM_UP, 1) * (1 - _VARIANCE**step) ** 0.5 / (1 - _MOMENTUM**step)
        torch._foreach_sub_(self._parameters, changes, alpha=self.rate * share)

    def _direction(self, index: int, gradient: Tensor) -> Tensor:
        state = self.state
        mean, square = state[f"{index}.mean"], state[f"{index}.square"]
        rotates = f"{index}.gram0" in state
        if rotates:
            left, right = state[f"{index}.basis0"], state[f"{index}.basis1"]
            gradient = left.T @ gradient @ right
        mean.lerp_(gradient, 1 - _MOMENTUM)
        square.lerp_(gradient.square(), 1 - _VARIANCE)
        direction = mean / (square.sqrt() + 1e-9)
        return left @ direction @ right.T if rotates else direction

    def _refresh(self, index: int) -> None:
        """One step of power iteration, carrying Adam's moments into the new basis."""
        mean, square = self.state[f"{index}.mean"], self.state[f"{index}.square"]
        for side in (0, 1):
            gram, old = self.state[f"{index}.gram{side}"], self.state[f"{index}.basis{side}"]
            product = gram @ old + (1e-6 * gram.diagonal().mean() + 1e-30) * old
            new = torch.linalg.qr(product[:, (old * product).sum(0).argsort(descending=True)]).Q
            change = new.T @ old
            for moment, by in ((mean, change), (square, change.square())):
                moment.copy_(moment @ by.T if side else by @ moment)
            old.copy_(new)


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.reshape(-1, tensor.shape[-1])
