"""Traces each kind of network once. Tracing writes nothing, and is most of a short run's time."""

from types import SimpleNamespace

import torch
from onnxscript import ir

from onlooker.graph_reward.onnx_export import with_weights


def remember_traces(folder):
    """They are kept in files, since every run is a process of its own."""
    trace = torch.onnx.export

    def export(module, *inputs, **options):
        kept = folder / f"{type(module).__name__}.onnx"
        if not kept.exists():
            trace(module, *inputs, **options).save(kept, external_data=False)
        model = ir.from_proto(with_weights(kept, module))
        return SimpleNamespace(model=model, save=lambda path, **_: ir.save(model, path))

    torch.onnx.export = export
