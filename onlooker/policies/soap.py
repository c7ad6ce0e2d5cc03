"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each weight matrix's gradient statistics.

Small networks on correlated inputs need several times fewer updates with it than with Adam.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM, _VARIANCE, _STATISTICS = 0.9, 0.99, 0.98
_REFRESH_EVERY, _WARM_UP = 25, 30


class Soap:
    """`state` holds every tensor that resuming needs. Vectors get plain Adam."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self._parameters = list(parameters)
        self.state = {"steps": torch.zeros((), dtype=torch.long)}
        for index, parameter in enumerate(self._parameters):
            matrix = _as_matrix(parameter.detach())
            self.state |= {
                f"{index}.{name}": torch.zeros_like(matrix) for name in ("mean", "square")
            }
            for side, size in enumerate(matrix.shape if min(matrix.shape) > 1 else ()):
                self.state[f"{index}.gram{side}"] = matrix.new_zeros(size, size)
                self.state[f"{index}.basis{side}"] = torch.eye(size, device=matrix.device)

    def minimise(self, loss: Tensor, rate: float) -> None:
        """One update, with the gradient's norm clipped. One that is not finite is skipped."""
        gradients = torch.autograd.grad(loss, self._parameters)
        norm = float(torch.nn.utils.get_total_norm(gradients))
        if not norm < float("inf"):
            return
        step = int(self.state["steps"].add_(1))
        rate *= min(step / _WARM_UP, 1) * (1 - _VARIANCE**step) ** 0.5 / (1 - _MOMENTUM**step)
        for index, (parameter, gradient) in enumerate(
            zip(self._parameters, gradients, strict=True)
        ):
            change = self._direction(index, _as_matrix(gradient) / max(norm, 1.0), step)
            parameter.detach().sub_(change.view_as(parameter), alpha=rate)

    def _direction(self, index: int, gradient: Tensor, step: int) -> Tensor:
        state = self.state
        mean, square = state[f"{index}.mean"], state[f"{index}.square"]
        rotates = f"{index}.gram0" in state
        if rotates:
            if step % 2:
                for side, half in enumerate((gradient, gradient.T)):
                    state[f"{index}.gram{side}"].addmm_(half, half.T, beta=_STATISTICS)
            if step % _REFRESH_EVERY == 1:
                self._refresh(index)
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
