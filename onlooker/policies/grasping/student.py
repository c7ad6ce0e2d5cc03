"""The delivered policy: the reader and the control network, from a view of the mug to a command."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from onlooker.core import panda
from onlooker.envs.rotations import turn
from onlooker.envs.tasks import MUG
from onlooker.graph_reward.onnx_export import export_onnx
from onlooker.perception.mug.view import View
from onlooker.policies.grasping.control import Belief, Control, Frames, Hand, Memory, grip_axes
from onlooker.policies.grasping.driver import INPUT_NAMES, OBSERVES, OUTPUT_NAMES
from onlooker.policies.grasping.reader import GripReader
from onlooker.runtime.policy import FORMAT_VERSION, KIND

_EXAMPLE_BATCH = 13
_THINNEST_HANDLE, _RISEN, _HELD_SECONDS = 0.003, 0.11, 1.5


def view_for(frames: Frames) -> View:
    """A view that does not turn with the mug must hold the handle on any side."""
    return View() if frames.observation else View((-0.12, 0.12), (-0.12, 0.12))


class Student(nn.Module):
    def __init__(self, reader: GripReader, control: Control) -> None:
        super().__init__()
        self.reader, self.control = reader, control

    def forward(
        self,
        view: Tensor,
        origin: Tensor,
        yaw: Tensor,
        inverted: Tensor,
        hand_position: Tensor,
        hand_quat_wxyz: Tensor,
        opening: Tensor,
        state_in: Tensor,
    ) -> tuple[Tensor, ...]:
        control, read = self.control, self.reader(view, inverted)
        view_yaw = yaw * float(control.frames.observation)
        cos, sin, lean, height = read[:, 3:].unbind(1)
        grip, heading = origin + turn(read[:, :3], view_yaw), view_yaw + torch.atan2(sin, cos)
        belief = Belief(origin, yaw, inverted, height, grip, heading, lean)
        hand = Hand(hand_position, hand_quat_wxyz, opening)
        memory = control.observe(belief, hand, Memory.unpack(state_in))
        head = torch.zeros_like(yaw, dtype=torch.long)
        command, memory = control.act(memory, control.model(control.features(memory), head))

        belief = Belief.unpack(memory.belief)
        holds = command.grasp & (opening > _THINNEST_HANDLE)
        lifted = holds & (hand_position[:, 2] > belief.grip[:, 2] + _RISEN)
        memory = replace(memory, lifted_steps=(memory.lifted_steps + 1) * lifted)
        finished = memory.lifted_steps > _HELD_SECONDS * control.rig.arm.rate_hz
        approach = grip_axes(belief.heading, belief.lean)[1]
        return *command, belief.grip, approach, finished, memory.pack()


def export_student(student: Student, path: Path, source: Mapping[str, Any]) -> None:
    frames = student.control.frames
    view = view_for(frames)
    shapes = [view.shape, (3,), (), (), (3,), (4,), (), (Memory.width(),)]
    example = [torch.ones(_EXAMPLE_BATCH, *shape) for shape in shapes]
    metadata = {
        "kind": KIND,
        "format_version": FORMAT_VERSION,
        "task": MUG,
        "robot": "panda",
        "joints": panda.JOINT_NAMES,
        "observes": OBSERVES,
        "view": asdict(view),
        "mug_frame": asdict(frames),
        "state": {"layout": Memory.layout(), "reset": [0.0] * Memory.width()},
        "rig": asdict(student.control.rig),
        "source": source,
    }
    inputs = dict(zip(INPUT_NAMES, example, strict=True))
    export_onnx(deepcopy(student).cpu().eval(), inputs, OUTPUT_NAMES, metadata, path)
