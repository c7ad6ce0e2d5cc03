"""Shows a policy in a browser, with the boxes that it sees."""

from __future__ import annotations

import logging
import socket
import threading
import time
from typing import Any

import mujoco
import numpy as np
import trimesh
import viser
from PIL.ImageColor import getrgb
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.core.scene_graph import NodeState
from onlooker.envs.raster import PosedMesh
from onlooker.envs.rendering import drawn_geoms
from onlooker.workflows.drawing import box_edges, node_colour
from onlooker.workflows.play.moment import Moment, Rollout

_MAX_PORT = 65535
_SHARP_SHAPES = (mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_CYLINDER)


def show(rollout: Rollout, episodes: int | None, host: str, port: int, progress: Progress) -> None:
    """Play in real time until `episodes` have ended. One that the button cuts short is not one."""
    _check_address(host, port)
    # Browsers open spare connections and drop them, and each would be logged with a traceback.
    logging.getLogger("websockets.server").setLevel(logging.CRITICAL)
    server = viser.ViserServer(host, port, label="Onlooker", verbose=False)
    try:
        viewer, period = _Viewer(server, rollout), rollout.worlds.period
        while episodes is None or len(rollout.outcomes) < episodes:
            done = len(rollout.outcomes) / episodes if episodes else 0.0
            progress("play", done, f"open http://{host}:{server.get_port()} (Ctrl-C stops)")
            viewer.skip.clear()
            due = time.monotonic()
            for moment in rollout.episode():
                viewer.update(moment)
                due += period
                if viewer.skip.wait(max(due - time.monotonic(), 0)):
                    break
        progress("play", 1.0, f"{episodes} played")
    finally:
        server.stop()


def _check_address(host: str, port: int) -> None:
    """Viser waits for ever if it cannot listen."""
    if not 0 <= port <= _MAX_PORT:
        raise OnlookerError(f"--port is {port}. Choose one from 0 (any) to {_MAX_PORT}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except (OSError, TypeError) as error:
        raise OnlookerError(
            f"The viewer cannot listen on {host}:{port} ({error}). Choose another --port or --host."
        ) from error


class _Viewer:
    def __init__(self, server: viser.ViserServer, rollout: Rollout) -> None:
        self._server, self._rollout = server, rollout
        scene, gui = server.scene, server.gui
        server.initial_camera.position = (0.88, -0.42, 0.5)
        server.initial_camera.look_at = (0.4, 0.05, 0.2)
        gui.configure_theme(show_logo=False, show_share_button=False)
        # Viser's setters are typed as read-only.
        self._caption: Any = gui.add_text("Now", "", disabled=True)
        self._progress: Any = gui.add_progress_bar(0)
        self._tally: Any = gui.add_text("Successes", "", disabled=True)
        self._show_boxes = gui.add_checkbox("Boxes it sees", True)
        self.skip = threading.Event()
        gui.add_button("New episode").on_click(lambda _: self.skip.set())

        scene.add_grid(
            "/table",
            3,
            3,
            cell_size=0.1,
            plane_color=(205, 210, 218),
            plane_opacity=1,
            position=(0, 0, rollout.worlds.rig.table_height),
        )
        model = rollout.worlds.model
        self._geoms = {
            geom: scene.add_mesh_simple(
                f"/geoms/{geom}",
                mesh.vertices,
                mesh.faces,
                color=model.geom_rgba[geom, :3],
                flat_shading=mujoco.mjtGeom(model.geom_type[geom]) in _SHARP_SHAPES,
            )
            for geom in drawn_geoms(model).tolist()
            if (mesh := _mesh(model, geom)) is not None
        }
        self._graph = scene.add_frame("/graph", show_axes=False)
        self._labels = [
            scene.add_label(f"/graph/{index}", node.label, anchor="bottom-center")
            for index, node in enumerate(rollout.nodes)
        ]
        self._mug: tuple[trimesh.Trimesh, Any] | None = None
        self._inset: Any = None

    def update(self, moment: Moment) -> None:
        graph, outcomes = moment.graph, self._rollout.outcomes
        quats_wxyz = np.roll(Rotation.from_matrix(moment.geom_xmat).as_quat(), 1, axis=1)
        edges = np.array([box_edges(graph, node) for node in range(len(graph.nodes))])
        colours = np.zeros(edges.shape, np.uint8)
        with self._server.atomic():
            for geom, handle in self._geoms.items():
                handle.position, handle.wxyz = moment.geom_xpos[geom], quats_wxyz[geom]
            for node, label in enumerate(self._labels):
                colours[node] = getrgb(node_colour(graph, node))
                inferred = graph.state[node] == NodeState.INFERRED
                label.text = graph.nodes[node].label + (" (inferred)" if inferred else "")
                # Each at another corner, since boxes inside one another share their middle.
                label.position = edges[node, 5 * node % edges.shape[1], 1]
            self._server.scene.add_line_segments(
                "/graph/boxes", edges.reshape(-1, 2, 3), colours.reshape(-1, 2, 3), thickness=0.004
            )
            if moment.mug is not None:
                self._place_mug(moment.mug)
            if moment.inset is not None:
                self._inset = self._inset or self._server.gui.add_image(
                    moment.inset, label="Its view"
                )
                self._inset.image = moment.inset
            self._graph.visible = self._show_boxes.value
            self._caption.value, self._progress.value = moment.caption, 100 * moment.progress
            self._tally.value = f"{sum(outcomes)} of {len(outcomes)}"

    def _place_mug(self, mug: PosedMesh) -> None:
        if self._mug is None or self._mug[0] is not mug.mesh:
            shape = (mug.mesh.vertices, mug.mesh.faces)
            handle = self._server.scene.add_mesh_simple(
                "/mug", *shape, color=(217, 89, 64), side="double"
            )
            self._mug = mug.mesh, handle
        self._mug[1].position, self._mug[1].wxyz = mug.pose[:3], mug.pose[3:]


def _mesh(model: mujoco.MjModel, geom: int) -> trimesh.Trimesh | None:
    """None for the table, which is drawn as a grid."""
    shape, (radius, half_length, _) = mujoco.mjtGeom(model.geom_type[geom]), model.geom_size[geom]
    shapes = mujoco.mjtGeom
    makers = {
        shapes.mjGEOM_BOX: lambda: trimesh.creation.box(2 * model.geom_size[geom]),
        shapes.mjGEOM_CAPSULE: lambda: trimesh.creation.capsule(2 * half_length, radius, [16, 24]),
        shapes.mjGEOM_CYLINDER: lambda: trimesh.creation.cylinder(radius, 2 * half_length),
        shapes.mjGEOM_SPHERE: lambda: trimesh.creation.icosphere(radius=radius),
    }
    return makers[shape]() if shape in makers else None
