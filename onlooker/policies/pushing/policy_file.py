"""Writes and runs the `policy.onnx` of a wheeled robot."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from onlooker.core.stages import Stage
from onlooker.envs.box_camera import HAND
from onlooker.envs.regions.simulation import RegionsSimulation
from onlooker.graph_reward.onnx_export import export_onnx
from onlooker.policies.manipulation.export import example_inputs
from onlooker.runtime.policy import (
    FORMAT_VERSION,
    INPUT_NAMES,
    KIND,
    OBSERVES,
    damaged_metadata,
    open_policy,
)

OUTPUT_NAMES = ("action", "state_out", "stage", "progress")


def export_pusher(
    module: nn.Module,
    path: Path,
    objects: Sequence[str],
    stages: Sequence[Stage],
    state_width: int,
    notes: Mapping[str, Any],
) -> None:
    """`module` maps `INPUT_NAMES` to `OUTPUT_NAMES`, or to the first two if it has no stages.

    `notes` give at least the task.
    """
    metadata = {
        "kind": KIND,
        "format_version": FORMAT_VERSION,
        "robot": "wheeled",
        "observes": OBSERVES,
        "objects": objects,
        "stages": list(map(asdict, stages)),
        "state": {"reset": [0.0] * state_width},
        **notes,
    }
    inputs, outputs = example_inputs(len(objects), state_width), OUTPUT_NAMES[: 4 if stages else 2]
    export_onnx(deepcopy(module).cpu().eval(), inputs, outputs, metadata, path)


class Pusher:
    def __init__(self, path: Path) -> None:
        self._session, self.metadata = open_policy(path, OBSERVES)
        try:
            self.stages = tuple(Stage(**stage) for stage in self.metadata["stages"])
            self._nodes = [*self.metadata["objects"], HAND.track_id]
            self._reset = np.array(self.metadata["state"]["reset"], np.float32)
        except (KeyError, TypeError, ValueError) as error:
            raise damaged_metadata(path, error) from error

    def drive(self, simulation: RegionsSimulation) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Play whole episodes. After each step, yield the stages done and the next's progress."""
        state = np.tile(self._reset, (simulation.num_worlds, 1))
        names = [output.name for output in self._session.get_outputs()]
        nothing = np.zeros(simulation.num_worlds, int)
        for _ in range(simulation.step_limit):
            graph = simulation.graph().select(self._nodes).map(lambda part: part.cpu().numpy())
            values = [graph.center, graph.size, graph.quat_wxyz, graph.state, state]
            found = self._session.run(names, dict(zip(INPUT_NAMES, values, strict=True)))
            outputs = dict(zip(names, found, strict=True))
            state = outputs["state_out"]
            simulation.step(torch.from_numpy(outputs["action"]).to(simulation.device))
            yield outputs.get("stage", nothing), outputs.get("progress", nothing)
