"""Runs a function of torch code and physics calls as recorded CUDA graphs.

A control step is about a thousand tiny kernels, which cost more to launch than to run. Warp's own
graphs cannot be nested in torch's, so the recording is cut wherever the physics takes its turn.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from contextvars import ContextVar

import torch
from torch import Tensor

# Libraries and optimisers set themselves up in their first calls, which must not be recorded.
_WARM_UP_CALLS = 2

_recording: ContextVar[Replay | None] = ContextVar("recording", default=None)


def is_recording() -> bool:
    return _recording.get() is not None


def between_graphs(work: Callable[[], None]) -> None:
    """Do `work` now or, while a function is being recorded, at this point of every replay."""
    replay = _recording.get()
    if replay is None:
        work()
    else:
        replay.cut(work)


class Replay:
    """The function must keep its shapes, update its state in place and never wait for the device.

    It draws random numbers from `generator` alone. On a CPU it is simply called.
    """

    def __init__(
        self, function: Callable[..., Sequence[Tensor]], generator: torch.Generator
    ) -> None:
        self._function, self._generator = function, generator
        self._stream = torch.cuda.Stream() if generator.device.type == "cuda" else None
        self._calls = 0
        self._pieces: list[Callable[[], None]] = []

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        if self._stream is None:
            return self._function(*inputs)
        self._calls += 1
        if not self._pieces:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                if self._calls <= _WARM_UP_CALLS:
                    outputs = self._function(*inputs)
                    torch.cuda.synchronize()
                    return outputs
                self._record(inputs)
            torch.cuda.synchronize()
        for kept, given in zip(self._inputs, inputs, strict=True):
            kept.copy_(given)
        for piece in self._pieces:
            piece()
        return [output.clone() for output in self._outputs]

    def cut(self, work: Callable[[], None]) -> None:
        self._end_graph()
        self._pieces.append(work)
        self._begin_graph()

    def _record(self, inputs: Sequence[Tensor]) -> None:
        gc.collect()  # Freeing an earlier run's graphs during the recording would spoil it.
        self._inputs = [given.clone() for given in inputs]
        self._pool = torch.cuda.graph_pool_handle()
        token = _recording.set(self)
        self._begin_graph()
        try:
            self._outputs = self._function(*self._inputs)
        finally:
            self._end_graph()
            _recording.reset(token)

    def _begin_graph(self) -> None:
        self._graph = torch.cuda.CUDAGraph()
        self._graph.register_generator_state(self._generator)
        # NCCL's own thread asks the device about earlier work, which must not spoil the recording.
        self._graph.capture_begin(self._pool, capture_error_mode="thread_local")

    def _end_graph(self) -> None:
        self._graph.capture_end()
        self._pieces.append(self._graph.replay)
