"""Writes a tracker as `policy.onnx`."""

import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from onlooker.core import g1
from onlooker.core.files import atomic_path
from onlooker.core.rig import G1Motors
from onlooker.envs.humanoid import Readings
from onlooker.envs.tasks import TRACK
from onlooker.graph_reward.onnx_export import export_onnx
from onlooker.policies.motion.tracking.features import JOINTS, OFFSETS, SMOOTHING, Features, Window
from onlooker.policies.networks import ActorCritic
from onlooker.runtime.onnx_file import METADATA_KEY
from onlooker.runtime.policy import FORMAT_VERSION, KIND
from onlooker.runtime.tracker import INPUT_NAMES, OBSERVES, OUTPUT_NAMES, SENSOR_INPUTS

_EXAMPLE_BATCH = 13


class WholeTracker(nn.Module):
    def __init__(self, features: Features, model: ActorCritic) -> None:
        super().__init__()
        self.features, self.normalizer, self.actor = features, model.normalizer, model.actor

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        goal, (*readings, has_odometry, state) = self.features.goal(Window(*inputs[:4])), inputs[4:]
        seen = self.features.of_readings(goal, Readings(*readings), has_odometry, state)
        action = self.actor(self.normalizer(seen))[0]
        return self.features.targets(goal, action), action


def export_tracker(
    tracker: WholeTracker,
    path: Path,
    source: Mapping[str, Any],
    motors: G1Motors | None = None,
    task: str = TRACK,
) -> None:
    window = [(len(OFFSETS), *shape) for shape in ((3,), (4,), (JOINTS,), (len(g1.KEY_BODIES), 3))]
    shapes = [*window, *((width,) for width in (*SENSOR_INPUTS.values(), 1, JOINTS))]
    metadata = {
        "kind": KIND,
        "format_version": FORMAT_VERSION,
        "task": task,
        "robot": "g1",
        "joints": g1.JOINT_NAMES,
        "observes": OBSERVES,
        "rate_hz": g1.RATE_HZ,
        "stiffness": g1.STIFFNESS.tolist(),
        "damping": g1.DAMPING.tolist(),
        "motors": asdict(motors or G1Motors()),
        "window": OFFSETS,
        "smoothing": SMOOTHING,
        "key_bodies": g1.KEY_BODIES,
        "state": {"layout": {"last_action": [JOINTS]}, "reset": [0.0] * JOINTS},
        "source": source,
    }
    inputs = {n: torch.ones(_EXAMPLE_BATCH, *s) for n, s in zip(INPUT_NAMES, shapes, strict=True)}
    export_onnx(deepcopy(tracker).cpu().eval(), inputs, OUTPUT_NAMES, metadata, path)


def copy_for_task(source: Path, path: Path, task: str) -> None:
    model = onnx.load(source)
    entry = next(entry for entry in model.metadata_props if entry.key == METADATA_KEY)
    entry.value = json.dumps(json.loads(entry.value) | {"task": task})
    with atomic_path(path) as temporary:
        temporary.write_bytes(model.SerializeToString())
