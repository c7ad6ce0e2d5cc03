"""Writes a reward as one ONNX file that `runtime.reward` can run."""

from dataclasses import asdict
from pathlib import Path

import torch

from onlooker.graph_reward.onnx_export import export_onnx
from onlooker.graph_reward.reward import GraphReward
from onlooker.runtime.reward import FORMAT_VERSION, INPUT_NAMES, KIND, OUTPUT_NAMES


def export_reward(reward: GraphReward, path: Path) -> None:
    boxes = (torch.ones(101, len(reward.track_ids), width) for width in (3, 3, 4))
    metadata = {
        "kind": KIND,
        "format_version": FORMAT_VERSION,
        "track_ids": reward.track_ids,
        "space": reward.space,
        "any_order": reward.any_order,
        "look_alikes": reward.look_alikes,
        "stages": [
            asdict(stage) | {"completion": asdict(model.completion)}
            for stage, model in zip(reward.stages, reward.models, strict=True)
        ],
    }
    export_onnx(reward, dict(zip(INPUT_NAMES, boxes, strict=True)), OUTPUT_NAMES, metadata, path)
