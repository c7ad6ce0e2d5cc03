"""Writes a staged policy as `policy.onnx`."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from onlooker.core import panda
from onlooker.graph_reward.onnx_export import export_onnx
from onlooker.policies.manipulation.staged_policy import StagedPolicy
from onlooker.runtime.policy import FORMAT_VERSION, INPUT_NAMES, KIND, OBSERVES, OUTPUT_NAMES

_EXAMPLE_BATCH = 13


def example_inputs(objects: int, state_width: int) -> dict[str, torch.Tensor]:
    """What the export of a policy that sees boxes is traced with."""
    nodes = torch.ones(_EXAMPLE_BATCH, objects + 1, dtype=torch.int8)
    boxes = [torch.ones(*nodes.shape, width) for width in (3, 3, 4)]
    state = torch.zeros(_EXAMPLE_BATCH, state_width)
    return dict(zip(INPUT_NAMES, [*boxes, nodes, state], strict=True))


def export_policy(
    policy: StagedPolicy, path: Path, task: str, source: Mapping[str, Any], **surroundings: Any
) -> None:
    """`surroundings` are what a task without a file needs: its `scene`, and its `things`."""
    layout = policy.memory_type.layout(policy.objects, policy.stages)
    metadata = {
        "kind": KIND,
        "format_version": FORMAT_VERSION,
        "task": task,
        "robot": "panda",
        "joints": panda.JOINT_NAMES,
        "observes": OBSERVES,
        "objects": policy.reward.track_ids,
        "stages": [asdict(stage) for stage in policy.reward.stages],
        "state": {"layout": layout, "reset": [0.0] * policy.width},
        "rig": asdict(policy.rig),
        "source": source,
        **surroundings,
    }
    inputs = example_inputs(policy.objects, policy.width)
    export_onnx(deepcopy(policy).cpu().eval(), inputs, OUTPUT_NAMES, metadata, path)
