"""Errors of 3-D boxes from a plain camera, in rendered scenes, against the simulator's truth.

python -m benchmarks.lifting [SEED]

The 2-D boxes bound each object's visible pixels, with a pixel of jitter: no detector runs.
The camera's pose comes from a noisy picture of the printed marker.
"""

import json
import sys
from dataclasses import replace
from itertools import islice

import mujoco
import numpy as np

from examples.own_task.scenes import SCENES
from onlooker.core.camera import Camera
from onlooker.core.rig import Marker, Rig
from onlooker.core.scene_graph import SceneGraph
from onlooker.envs.expert import Demonstration, demonstrate
from onlooker.envs.rendering import _View
from onlooker.envs.scene import build_model
from onlooker.envs.task import Task
from onlooker.envs.tasks import make_task
from onlooker.perception.lifting import lift_graph
from onlooker.perception.marker import camera_from_marker
from tests.perception.marked_table import marked_table, table_error

EPISODES, LEAST_PIXELS = 6, 30
CAMERA = Rig().camera


def marker_camera(rng: np.random.Generator) -> Camera:
    marker = Marker(0.15, tuple(rng.normal((0.42, -0.15), 0.02)), rng.uniform(-np.pi, np.pi))
    picture = marked_table(CAMERA, marker, 0.0)
    noisy = (picture + rng.normal(0, 3, (8, *picture.shape))).clip(0, 255).astype(np.uint8)
    return camera_from_marker(noisy, CAMERA.at_origin(), marker, 0.0, "the picture")


def seen(model: mujoco.MjModel, shown: Demonstration, rng: np.random.Generator) -> SceneGraph:
    graph, view = shown.graph, _View(model, CAMERA, shaded=True)
    owners = [model.body(body).name for body in model.geom_bodyid]
    owners = ["hand" if "hand" in name or "finger" in name else name for name in owners]
    nodes = np.array([graph.index(n) if n in graph.track_ids else -1 for n in [*owners, ""]])
    center, size, state = (np.zeros_like(a) for a in (graph.center, graph.size, graph.state))
    for frame, poses in enumerate(zip(shown.geom_xpos, shown.geom_xmat, strict=True)):
        labels = nodes[view.cast(*poses)[1].astype(int)]
        for node in range(len(graph.nodes)):
            pixels = np.argwhere(labels == node)[:, ::-1]
            if len(pixels) >= LEAST_PIXELS:
                edges = np.array([pixels.min(0), pixels.max(0) + 1]) + rng.normal(0, 1, (2, 2))
                low, high = edges / (CAMERA.width, CAMERA.height)
                center[frame, node, :2], size[frame, node, :2] = (low + high) / 2, high - low
                state[frame, node] = 1
    return replace(graph, space="2d", center=center, size=size, state=state)


def true_centers(model: mujoco.MjModel, shown: Demonstration, name: str) -> np.ndarray:
    if name == "hand":
        return shown.graph.center[:, -1]
    geom = model.body(name).geomadr[0]
    return shown.geom_xpos[:, geom] - shown.geom_xmat[:, geom] @ model.geom_pos[geom]


def measure(task: Task, seed: int) -> None:
    model, rng = build_model(task, Rig()), np.random.default_rng(seed)
    errors: dict[str, dict[str, list[float]]] = {}
    for shown in islice(demonstrate(task, seed), EPISODES):
        lifted = lift_graph(seen(model, shown, rng), marker_camera(rng))
        for node, name in enumerate(lifted.track_ids):
            known = lifted.state[:, node] > 0
            if not known.any():
                continue
            true = true_centers(model, shown, name)[known]
            apart = np.linalg.norm(lifted.center[known, node] - true, axis=1)
            moving = np.linalg.norm(np.gradient(true, axis=0), axis=1) > 0.002
            size = np.abs(lifted.size[0, node] - shown.graph.size[:, node].mean(0)).max()
            parts = {"start": apart[:1], "moving": apart[moving], "end": apart[-1:], "size": [size]}
            for part, values in parts.items():
                errors.setdefault(name, {}).setdefault(part, []).extend(values)
    for name, parts in errors.items():
        figures = {part: millimetres(values) for part, values in parts.items() if values}
        print(json.dumps({"scene": task.name, "object": name, **figures}), flush=True)


def millimetres(values: list[float]) -> list[int]:
    """The median and the worst."""
    return [round(1000 * float(value)) for value in (np.median(values), np.max(values))]


if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 0
    cameras = [marker_camera(np.random.default_rng([seed, n])) for n in range(20)]
    moved = [np.linalg.norm(np.subtract(c.position, CAMERA.position)) for c in cameras]
    table = [table_error(c, CAMERA, (0.45, 0.15, 0)) for c in cameras]
    print(json.dumps({"camera": millimetres(moved), "table point": millimetres(table)}))
    for task in (*SCENES.values(), make_task("drawer")):
        measure(task, seed)
