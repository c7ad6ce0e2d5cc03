"""What would go wrong on a GPU, found on a CPU: transfers, and work that a graph cannot replay."""

import traceback
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from onlooker.envs.physics.interface import Physics
from onlooker.envs.physics.replay import Replay, between_graphs
from onlooker.envs.physics.threads import ThreadedPhysics

_READS = {"tolist", "numpy", "cpu", "__array__"}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_WAITS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


@contextmanager
def transfers():
    """Lists each call that on a GPU would wait for it, or use a tensor in the host's memory."""
    found = []

    def note(name):
        frames = [frame for frame in traceback.extract_stack() if "/onlooker/" in frame.filename]
        found.append(name + "".join(f" at {f.filename}:{f.lineno}" for f in frames[-1:]))

    class Calls(TorchFunctionMode):
        def __torch_function__(self, function, _, args=(), kwargs=None):
            kwargs, name = kwargs or {}, function.__name__
            if name in _READS or (function in _device_constructors() and "device" not in kwargs):
                note(name)
            return function(*args, **kwargs)

    class Operations(TorchDispatchMode):
        number = None

        def __torch_dispatch__(self, operation, _, args=(), kwargs=None):
            name = operation.overloadpacket.__name__
            if name == "lift_fresh":  # From Python's data. Only `fill_` takes a number as it is.
                self.number, waits = args[0], args[0].ndim > 0
            elif name in _INDEXING:
                masks = [at for at in args[1] if at is not None and at.dtype == torch.bool]
                waits = masks or any(arg is self.number for arg in args[2:])
            elif name in ("prod", "cumprod"):  # Their gradients look for zeros.
                waits = args[0].requires_grad
            else:
                waits = name == "_linalg_check_errors" or _WAITS.intersection(operation.tags)
            if waits:
                note(name)
            return operation(*args, **kwargs or {})

    with Calls(), Operations():
        yield found


@contextmanager
def _unwatched():
    with _disable_current_modes(), torch._C.DisableTorchFunction():
        yield


class Graph(TorchDispatchMode):
    """As `torch.cuda.CUDAGraph`: recording changes nothing and allows no transfer, and a replay
    repeats the same operations on the same memory, with no Python in between."""

    def __init__(self):
        super().__init__()
        self.operations, self._overwritten, self._modes = [], [], ExitStack()

    def register_generator_state(self, generator):
        self._generator, self._random = generator, generator.get_state()

    def capture_begin(self, pool, capture_error_mode):
        self._pool, self._transfers = pool, self._modes.enter_context(transfers())
        self._modes.enter_context(self)

    def capture_end(self):
        self._modes.close()
        assert self._transfers == []
        for tensor, values in reversed(self._overwritten):
            tensor.data.copy_(values)
        self._generator.set_state(self._random)

    def __torch_dispatch__(self, operation, _, args=(), kwargs=None):
        kwargs, schema = kwargs or {}, operation._schema
        only_names = operation.is_view or torch.Tag.inplace_view in operation.tags
        if only_names or operation.namespace != "aten":
            return operation(*args, **kwargs)
        if torch.Tag.nondeterministic_seeded in operation.tags:
            assert kwargs.get("generator") is not None, f"{operation} draws from no generator"
        given = dict(zip((argument.name for argument in schema.arguments), args, strict=False))
        for argument in schema.arguments if schema.is_mutable else ():
            if argument.alias_info and argument.alias_info.is_write:
                written = tree_leaves((given | kwargs).get(argument.name, []))
                lasting = [tensor for tensor in written if _address(tensor) not in self._pool]
                self._overwritten += [(tensor.detach(), tensor.clone()) for tensor in lasting]
        result = operation(*args, **kwargs)
        made = [] if schema.is_mutable else tree_leaves(result)
        self._pool.update(map(_address, made))
        self.operations.append(
            (operation, *tree_map_only(torch.Tensor, torch.detach, (args, kwargs, made)))
        )
        return result

    def replay(self):
        with _unwatched(), torch.no_grad():
            for operation, args, kwargs, made in self.operations:
                result = operation(*args, **kwargs)
                for kept, new in zip(made, tree_leaves(result), strict=False):
                    kept.copy_(new)


def _address(tensor):
    return tensor.untyped_storage().data_ptr()


def record_graphs(monkeypatch):
    """Have each new `Replay` record as it does on a GPU. Returns a list that gains the graphs."""
    graphs, make_replay = [], Replay.__init__

    def make_recording_replay(replay, function, generator):
        make_replay(replay, function, generator)
        replay._stream = "pretended"

    monkeypatch.setattr(Replay, "__init__", make_recording_replay)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: graphs.append(Graph()) or graphs[-1])
    monkeypatch.setattr(torch.cuda, "graph_pool_handle", set)
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)
    _physics_between_graphs(monkeypatch)
    return graphs


def _physics_between_graphs(monkeypatch):
    """The threads take their turn as Warp does, which would first compile for minutes."""

    def in_turn(method):
        return lambda *args, **kwargs: between_graphs(
            partial(_unwatched()(method), *args, **kwargs)
        )

    def take_faults(physics, take=ThreadedPhysics.take_faults):
        faults = torch.zeros(physics.num_worlds, dtype=torch.bool, device=physics.device)
        in_turn(lambda: faults.copy_(take(physics)))()
        return faults

    for name in ("step", "refresh"):
        monkeypatch.setattr(ThreadedPhysics, name, in_turn(getattr(ThreadedPhysics, name)))
    monkeypatch.setattr(ThreadedPhysics, "take_faults", take_faults)
    monkeypatch.setattr(ThreadedPhysics, "glide", Physics.glide)
