"""A task that is only an MJCF file and the goals of a learned reward."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import mujoco
import numpy as np
import torch
from torch import Tensor

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.envs.rendering import drawn_geoms
from onlooker.envs.rotations import turn
from onlooker.envs.scene import Scene, add_panda
from onlooker.envs.task import Task, TaskObject
from onlooker.envs.tasks import OWN

if TYPE_CHECKING:
    from onlooker.envs.expert import Script

FORMAT_VERSION = 1
MAX_BYTES = 1_000_000

_PLANE = mujoco.mjtGeom.mjGEOM_PLANE
_MAX_DEPTH = 32
_CANDIDATES = 16
_AT_REST = 0.02
# These would read other files or run a library's code, and a policy carries its scene alone.
_REFUSED = ("include", "extension", "plugin", "attach", "replicate", "composite", "flexcomp")


@dataclass(frozen=True)
class Region:
    """Where a stage's mover must end: a box at `anchor`, turned as `heading` is."""

    mover: str
    anchor: str | None
    heading: str | None
    center: tuple[float, ...]
    half_width: tuple[float, ...]


class SceneTask(Task):
    """It has no true test. Its success is that the reward's lasting goals hold, on exact boxes."""

    name = OWN
    description = "A scene rebuilt from demonstrations"
    has_true_test = False

    def __init__(self, mjcf: str, names: Sequence[str], goals: Sequence[Region]) -> None:
        parse_scene(mjcf)
        self.mjcf, self._goals = mjcf, tuple(goals)
        try:
            self._model = model = self._spec().compile()
            self.spec(Rig()).compile()
        except ValueError as error:
            raise OnlookerError(f"MuJoCo refuses the scene ({error}). Correct that.") from error
        drawn_geoms(model)
        table = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, "table")
        if table >= 0 and (model.geom_bodyid[table] or model.geom_type[table] != _PLANE):
            raise OnlookerError(
                "The geom named table is moved to the rig's height, so it must be a plane directly "
                "in the worldbody. Give yours another name."
            )
        bodies = [model.body(body).name for body in range(1, model.nbody)]
        if missing := [name for name in names if name not in bodies]:
            raise OnlookerError(
                f"The scene has no body named {', '.join(map(repr, missing))}. It has: "
                f"{', '.join(filter(None, bodies)) or 'none'}. Name each as the demonstrations do."
            )
        if self._numbers("format_version", 1)[0] > FORMAT_VERSION:
            raise OnlookerError("The scene is from a newer Onlooker. Upgrade this one.")
        self.objects = tuple(self._object(name) for name in names)
        self.time_limit = float(np.clip(self._numbers("time_limit", 1)[0], 1, 600))
        self._clearance = self._numbers("clearance", 1)[0]
        self._starts = {b: self._start(b) for b in bodies if self._has(f"{b}/start")}
        self._supports = self._supports_in_order(mjcf, bodies)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> SceneTask:
        return cls(saved["mjcf"], saved["objects"], [Region(**goal) for goal in saved["goals"]])

    def as_dict(self) -> dict[str, Any]:
        names = [thing.name for thing in self.objects]
        return {"mjcf": self.mjcf, "objects": names, "goals": list(map(asdict, self._goals))}

    def spec(self, rig: Rig) -> mujoco.MjSpec:
        spec = self._spec()
        if spec.geom("table") is None:
            spec.worldbody.add_geom(name="table", type=_PLANE, size=(2, 2, 0.1))
        return add_panda(spec, rig)

    def arrange(self, scene: Scene) -> None:
        """Each body takes the first of several draws that is clear of its neighbours."""
        placed: dict[str, Tensor] = {}
        for body, support in self._supports.items():
            x0, x1, y0, y1, z, yaw0, yaw1 = self._starts[body]
            spans = [(x0, x1), (y0, y1), (z, z), (yaw0, yaw1)] * _CANDIDATES
            draws = torch.stack([scene.uniform(*span) for span in spans], 1).unflatten(1, (-1, 4))
            room = torch.full_like(draws[..., 0], self._clearance)
            for other, pose in placed.items():
                if self._supports[other] == support:
                    ours, theirs = (draws.new_tensor(self._size(name)) for name in (body, other))
                    room = room.minimum(gap_between(draws, ours, pose[:, None], theirs))
            placed[body] = pose = draws[torch.arange(len(draws)), room.argmax(1)]
            position, yaw = pose[:, :3], pose[:, 3]
            if support is not None:
                scene.physics.refresh()
                position = scene.position(support) + turn(position, scene.yaw(support))
                position, yaw = (
                    position - scene.point(0, 0, scene.table_height),
                    yaw + scene.yaw(support),
                )
            scene.place(body, position, yaw)

    def success(self, scene: Scene) -> Tensor:
        return torch.stack(list(self.milestones(scene).values())).all(0)

    def milestones(self, scene: Scene) -> dict[str, Tensor]:
        return {f"{goal.mover} at its goal": self._holds(goal, scene) for goal in self._goals}

    def demonstrate(self, scene: Scene, script: Script) -> None:
        raise OnlookerError("A rebuilt scene has no scripted demonstrator. Record your own.")

    def _spec(self) -> mujoco.MjSpec:
        spec = mujoco.MjSpec.from_string(self.mjcf)
        # Bodies are found by name, so none may be merged into its parent.
        spec.compiler.fusestatic = False
        return spec

    def _holds(self, goal: Region, scene: Scene) -> Tensor:
        offset = scene.position(goal.mover) - (scene.position(goal.anchor) if goal.anchor else 0)
        offset = turn(offset, -scene.yaw(goal.heading)) if goal.heading else offset
        center, half_width = map(offset.new_tensor, (goal.center, goal.half_width))
        body = scene.physics.model.body(goal.mover)
        speeds = scene.physics.qvel[:, body.dofadr[0] :][:, : min(body.dofnum[0], 3)]
        return ((offset - center).abs() <= half_width).all(-1) & (speeds.norm(dim=-1) < _AT_REST)

    def _has(self, name: str) -> bool:
        return bool(mujoco.mj_name2id(self._model, mujoco.mjtObj.mjOBJ_NUMERIC, name) >= 0)

    def _numbers(self, name: str, count: int) -> list[float]:
        values = self._model.numeric(name).data if self._has(name) else np.zeros(0)
        if len(values) != count or not np.isfinite(values).all():
            raise OnlookerError(
                f"The scene's numeric {name!r} needs {count} numbers, and has {values.tolist()}."
            )
        return list(map(float, values))

    def _size(self, body: str) -> list[float]:
        name = f"{body.removesuffix(' mount')}/size"
        return self._numbers(name, 3) if self._has(name) else [0.0] * 3

    def _object(self, name: str) -> TaskObject:
        x, y, z = size = self._numbers(f"{name}/size", 3)
        if not all(0 < side <= 2 for side in size):
            raise OnlookerError(f"The scene's {name}/size is {size}. Give metres, above zero.")
        if name in [goal.mover for goal in self._goals] and not self._model.body(name).dofnum[0]:
            raise OnlookerError(
                f"{name!r} cannot move in the scene. Give it a joint or a freejoint."
            )
        return TaskObject(name, (x, y, z))

    def _start(self, name: str) -> list[float]:
        start, body = self._numbers(f"{name}/start", 7), self._model.body(name)
        if body.mocapid[0] < 0 and not (body.dofnum[0] == 6 and body.jntnum[0] == 1):
            raise OnlookerError(f'{name!r} has a start, so it needs a freejoint or mocap="true".')
        if max(map(abs, start[:5])) > 2 or max(map(abs, start[5:])) > 4 * np.pi:
            raise OnlookerError(f"The scene's {name}/start is {start}. Give metres and radians.")
        return start

    def _supports_in_order(self, mjcf: str, bodies: Sequence[str]) -> dict[str, str | None]:
        texts = {t.get("name"): t.get("data") for t in parse_scene(mjcf).iterfind("custom/text")}
        supports = {body: texts.get(f"{body}/on") for body in self._starts}
        if unknown := [name for name in supports.values() if name not in (None, *bodies)]:
            raise OnlookerError(f"Something starts on {unknown[0]!r}, which the scene lacks.")
        model = self._model
        roots = {
            b: [model.body(model.body(s).rootid[0]).name] if s else [] for b, s in supports.items()
        }
        try:
            order = list(TopologicalSorter(roots).static_order())
        except CycleError as error:
            raise OnlookerError(f"In the scene, {error.args[1]} start on each other.") from error
        return {body: supports[body] for body in order if body in supports}


def parse_scene(mjcf: str) -> ElementTree.Element:
    if len(mjcf) > MAX_BYTES or "<!DOCTYPE" in mjcf:
        raise OnlookerError(f"Give plain MJCF with no DOCTYPE, of at most {MAX_BYTES:,} bytes.")
    try:
        keeps_comments = ElementTree.TreeBuilder(insert_comments=True)
        root = ElementTree.fromstring(mjcf, ElementTree.XMLParser(target=keeps_comments))
    except ElementTree.ParseError as error:
        raise OnlookerError(f"The scene is not XML ({error}). Give an MJCF file.") from error
    if root.tag != "mujoco":
        raise OnlookerError(f"The scene begins with <{root.tag}>, not <mujoco>. Give an MJCF file.")
    if root.find("/".join("*" * _MAX_DEPTH)) is not None:
        raise OnlookerError(f"The scene is nested over {_MAX_DEPTH} deep. Flatten it.")
    for element in root.iter():
        if element.tag in _REFUSED or any(key.startswith("file") for key in element.attrib):
            raise OnlookerError(
                f"The scene's <{element.tag}> cannot be used. Write one file, with bodies made of "
                "planes, spheres, capsules, cylinders and boxes."
            )
    return root


def gap_between(pose: Tensor, size: Tensor, other_pose: Tensor, other_size: Tensor) -> Tensor:
    """The widest gap across any side of two footprints, negative if they overlap."""
    apart, turned = (pose - other_pose)[..., :3], (pose - other_pose)[..., 3]
    cos, sin = turned.cos().abs()[..., None], turned.sin().abs()[..., None]
    gaps = [
        turn(apart, -frame[..., 3])[..., :2].abs()
        - (own[:2] + cos * far[:2] + sin * far[:2].flip(0)) / 2
        for frame, own, far in ((pose, size, other_size), (other_pose, other_size, size))
    ]
    return torch.cat(gaps, -1).amax(-1)
