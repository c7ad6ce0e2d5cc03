"""Writes a torch module as one standalone ONNX file, with a free batch size and our metadata."""

import gc
import json
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from onlooker.core.files import atomic_path
from onlooker.runtime.onnx_file import METADATA_KEY


def export_onnx(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    metadata: Mapping[str, Any],
    path: Path,
) -> None:
    """The example inputs need a batch size that no other axis has."""
    batch, shapes = torch.export.Dim("batch"), torch.export.ShapesCollection()
    for example in inputs.values():
        shapes[example] = {0: batch}
    # The exporter remarks on its own internals, and on torchvision being absent.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), _no_garbage_collection():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=shapes.dynamic_shapes(module, tuple(inputs.values())),
            dynamo=True,
            optimize=False,  # It takes seconds, and ONNX Runtime does the same as it loads.
            verbose=False,
        )
    assert program is not None
    # Stack traces would put this computer's paths into a file that gets shared.
    for node in program.model.graph:
        node.metadata_props.clear()
    program.model.graph.metadata_props.clear()
    program.model.metadata_props[METADATA_KEY] = json.dumps(metadata)
    with atomic_path(path) as temporary:
        program.save(temporary, external_data=False)


def replace_weights(path: Path, module: nn.Module) -> None:
    """Bring an export of `module` up to date, and spare the seconds that tracing it would take."""
    model = with_weights(path, module)
    with atomic_path(path) as temporary:
        temporary.write_bytes(model.SerializeToString())


def with_weights(path: Path, module: nn.Module) -> onnx.ModelProto:
    """An earlier export of `module`, with the weights that it has now."""
    model, weights = onnx.load_from_string(path.read_bytes()), module.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            tensor.raw_data = weights[tensor.name].cpu().numpy().tobytes()
    return model


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Tracing makes so many small objects that looking through them takes a sixth of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
