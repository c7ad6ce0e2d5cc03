"""Writes a reward as one ONNX file that `runtime.reward` can run."""

from __future__ import annotations

import json
import logging
import warnings
from dataclasses import asdict
from pathlib import Path

import torch

from onlooker.core.files import atomic_path
from onlooker.graph_reward.reward import GraphReward
from onlooker.runtime.onnx_file import METADATA_KEY
from onlooker.runtime.reward import FORMAT_VERSION, INPUT_NAMES, KIND, OUTPUT_NAMES


def export_reward(reward: GraphReward, path: Path) -> None:
    example = tuple(torch.ones(7, len(reward.track_ids), width) for width in (3, 3, 4))
    batch = torch.export.Dim("batch")
    # The exporter remarks on its own internals, and on torchvision being absent.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            reward,
            example,
            input_names=INPUT_NAMES,
            output_names=OUTPUT_NAMES,
            dynamic_shapes=[{0: batch}] * len(example),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    # Stack traces would put this computer's paths into a file that gets shared.
    for node in program.model.graph:
        node.metadata_props.clear()
    program.model.metadata_props[METADATA_KEY] = json.dumps(
        {
            "kind": KIND,
            "format_version": FORMAT_VERSION,
            "track_ids": reward.track_ids,
            "space": reward.space,
            "stages": [
                asdict(stage) | {"completion": asdict(model.completion)}
                for stage, model in zip(reward.stages, reward.models, strict=True)
            ],
        }
    )
    with atomic_path(path) as temporary:
        program.save(temporary, external_data=False)
