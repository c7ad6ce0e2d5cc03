"""Networks that treat left and right alike. Each sample also teaches them its mirror image."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from onlooker.core import g1

_HALF = 0.5**0.5


class Mirror(NamedTuple):
    """The mirror image of a row of numbers: a change of their order, and of some signs."""

    order: Tensor
    signs: Tensor

    def __call__(self, values: Tensor) -> Tensor:
        return values[..., self.order] * self.signs

    @staticmethod
    def of_signs(signs: ArrayLike) -> "Mirror":
        flips = torch.tensor(np.asarray(signs)).float()
        return Mirror(torch.arange(len(flips)), flips)

    @staticmethod
    def joined(*parts: "Mirror") -> "Mirror":
        starts = np.cumsum([0, *(len(part.order) for part in parts)]).tolist()
        order = [part.order + start for part, start in zip(parts, starts, strict=False)]
        return Mirror(torch.cat(order), torch.cat([part.signs for part in parts]))

    @staticmethod
    def between(rows: Tensor, images: Tensor) -> "Mirror":
        """Read off from examples, so that it cannot fall out of step with the features."""
        nearest = torch.cdist(images.T, torch.cat([rows.T, -rows.T])).argmin(1)
        mirror = Mirror(nearest % rows.shape[1], 1 - 2 * (nearest // rows.shape[1]).float())
        if not torch.allclose(mirror(rows), images, atol=0.05):
            raise ValueError("A feature has no mirror image among the others.")
        return mirror


VECTOR, SPIN, QUAT = map(Mirror.of_signs, ((1, -1, 1), (-1, 1, -1), (1, -1, 1, -1)))
JOINT = Mirror(torch.tensor(g1.MIRROR_JOINTS), torch.tensor(g1.MIRROR_SIGNS).float())


class Folded(NamedTuple):
    """A `MirroredMlp` as plain matrices, made once for many calls."""

    first: Tensor
    hidden: list[tuple[Tensor, Tensor, Tensor]]
    """Each layer's weights for the sums, its bias, and its weights for the differences."""
    last: Tensor
    last_bias: Tensor
    skip: Tensor | None

    def __call__(self, values: Tensor, first_bias: Tensor) -> Tensor:
        pair = (values @ self.first + first_bias).chunk(2, -1)
        left, right = map(nn.functional.silu, pair)
        for of_sums, bias, of_differences in self.hidden:
            even, odd = (left + right) @ of_sums + bias, (left - right) @ of_differences
            left, right = nn.functional.silu(even + odd), nn.functional.silu(even - odd)
        outputs = torch.cat([left, right], -1) @ self.last + self.last_bias
        return outputs if self.skip is None else outputs + values @ self.skip


class MirroredMlp(nn.Module):
    """Mirrored inputs give mirrored outputs.

    Hidden units come in pairs that the mirror swaps. A pair's sum then depends only on the sums
    before it, and its difference on the differences, which halves weights and work.
    """

    def __init__(
        self,
        inputs: Mirror,
        pairs: tuple[int, ...],
        outputs: Mirror,
        output_gain: float,
        skip: bool = False,
    ) -> None:
        """`skip` adds a linear map from inputs to outputs."""
        super().__init__()
        self._inputs, self._outputs = _Halves(inputs), _Halves(outputs)
        self.even, self.odd, self.biases = (nn.ParameterList() for _ in range(3))
        gains = [2**0.5] * len(pairs) + [output_gain]
        for side, weights in enumerate((self.even, self.odd)):
            widths = (self._inputs.sizes[side], *pairs, self._outputs.sizes[side])
            for shape, gain in zip(pairwise(widths), gains, strict=True):
                weights.append(nn.Parameter(nn.init.orthogonal_(torch.empty(shape), gain)))
        for width in (*pairs, self._outputs.sizes[0]):
            self.biases.append(nn.Parameter(torch.zeros(1, width)))
        shapes = zip(self._inputs.sizes, self._outputs.sizes, strict=True)
        self.skips = nn.ParameterList(torch.zeros(shape) for shape in shapes if skip)

    def forward(self, values: Tensor) -> Tensor:
        network, first_bias = self.folded()
        return network(values, first_bias)

    def folded(self) -> tuple[Folded, Tensor]:
        """The first bias comes apart, so that a caller can add inputs that it knows beforehand."""
        even, odd, biases = list(self.even), list(self.odd), list(self.biases)
        into, out = self._inputs.split(), self._outputs.split()
        first = _paired(into[0].T @ even[0], into[1].T @ odd[0], 1)
        inner = zip(even[1:-1], biases[1:-1], odd[1:-1], strict=True)
        hidden = [(sums / 2, bias * _HALF, differences / 2) for sums, bias, differences in inner]
        last = _paired(even[-1] @ out[0], odd[-1] @ out[1], 0)
        skips = [into[side].T @ skip @ out[side] for side, skip in enumerate(self.skips)]
        skip = skips[0] + skips[1] if skips else None
        return Folded(first, hidden, last, biases[-1] @ out[0], skip), _HALF * biases[0].tile(2)


def _paired(even: Tensor, odd: Tensor, dim: int) -> Tensor:
    return _HALF * torch.cat([even + odd, even - odd], dim)


class _Halves(nn.Module):
    """An orthonormal basis: first what a mirror keeps, then what it negates."""

    basis: Tensor

    def __init__(self, mirror: Mirror) -> None:
        super().__init__()
        eye = torch.eye(len(mirror.order))
        first = torch.arange(len(eye)) <= mirror.order
        halves = [(eye + sign * mirror(eye))[first] for sign in (1, -1)]
        halves = [nn.functional.normalize(half[half.any(1)]) for half in halves]
        self.sizes = [len(half) for half in halves]
        self.register_buffer("basis", torch.cat(halves), persistent=False)

    def split(self) -> tuple[Tensor, Tensor]:
        return self.basis[: self.sizes[0]], self.basis[self.sizes[0] :]
