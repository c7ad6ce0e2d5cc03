"""Shows a policy in a browser, with the boxes that it sees."""

from __future__ import annotations

import logging
import socket
import threading
import time
from functools import partial
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import mujoco
import numpy as np
import trimesh
import viser
import websockets.asyncio.server as sockets
from PIL.ImageColor import getrgb
from scipy.spatial.transform import Rotation
from websockets.http11 import Request, Response

from onlooker.core.progress import Progress
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.envs.raster import PosedMesh
from onlooker.envs.rendering import drawn_geoms
from onlooker.perception.outlines import box_edges, node_colour
from onlooker.workflows.listening import address_family, explaining_bad_address, url_of
from onlooker.workflows.play.moment import Moment, Rollout

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_SHARP_SHAPES = (mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_CYLINDER)


def show(rollout: Rollout, episodes: int | None, host: str, port: int, progress: Progress) -> None:
    """Play in real time until `episodes` have ended. One that the button cuts short is not one."""
    # Viser waits for ever if it cannot listen.
    with explaining_bad_address("The viewer", host, port):
        socket.create_server((host, port), family=address_family(host)).close()
    # Browsers open spare connections and drop them, and each would be logged with a traceback.
    logging.getLogger("websockets.server").setLevel(logging.CRITICAL)
    # Viser takes no rule for who may connect, so its library is given one while it starts.
    guarded = partial(sockets.serve, process_response=partial(_refuse_other_sites, host))
    with patch.object(sockets, "serve", guarded):
        server = viser.ViserServer(host, port, label="Onlooker", verbose=False)
    try:
        viewer, period = _Viewer(server, rollout), rollout.period
        while episodes is None or len(rollout.outcomes) < episodes:
            done = len(rollout.outcomes) / episodes if episodes else 0.0
            progress("play", done, f"open {url_of(host, server.get_port())} (Ctrl-C stops)")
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


def _refuse_other_sites(
    host: str, connection: sockets.ServerConnection, request: Request, _: Response
) -> Response | None:
    """A browser lets any page open a socket to this machine, and only says which page it is."""
    asked, origin = (request.headers.get(name) for name in ("Host", "Origin"))
    # Another site's own name may be made to point here.
    is_renamed = host in _LOOPBACK and urlsplit(f"//{asked}").hostname not in _LOOPBACK
    if origin is not None and (urlsplit(origin).netloc != asked or is_renamed):
        return connection.respond(HTTPStatus.FORBIDDEN, "Open the address that was printed.\n")
    return None


class _Viewer:
    def __init__(self, server: viser.ViserServer, rollout: Rollout) -> None:
        self._server, self._rollout = server, rollout
        scene, gui = server.scene, server.gui
        eye, ahead = np.array(rollout.camera.position), np.array(rollout.camera.rotation)[:, 2]
        distance = np.linalg.norm(eye[:2] - (0.38, 0.05))
        # The viewer's lens is wider than the film's.
        server.initial_camera.position = eye + 0.4 * distance * ahead
        server.initial_camera.look_at = eye + distance * ahead
        gui.configure_theme(show_logo=False, show_share_button=False)
        # Viser's setters are typed as read-only.
        self._caption: Any = gui.add_text("Now", "", disabled=True)
        self._progress: Any = gui.add_progress_bar(0)
        self._tally: Any = gui.add_text("Successes", "", disabled=True)
        self._show_boxes = gui.add_checkbox("Boxes it sees", True)
        self.skip = threading.Event()
        gui.add_button("New episode").on_click(lambda _: self.skip.set())

        if rollout.model is not None:
            self._add_floor(rollout.model)
        self._model: mujoco.MjModel | None = None
        self._geoms: dict[int, Any] = {}
        self._graph = scene.add_frame("/graph", show_axes=False)
        self._labels: list[Any] = []
        self._mug: tuple[trimesh.Trimesh, Any] | None = None
        self._inset: Any = None

    def update(self, moment: Moment) -> None:
        outcomes = self._rollout.outcomes
        with self._server.atomic():
            if self._rollout.model is not None:
                self._place_geoms(self._rollout.model, moment)
            if moment.picture is not None:
                self._server.scene.set_background_image(_letterboxed(moment.picture))
            if moment.graph is not None:
                self._draw_graph(moment.graph)
            if moment.mug is not None:
                self._place_mug(moment.mug)
            if moment.inset is not None:
                self._inset = self._inset or self._server.gui.add_image(
                    moment.inset, label="Its view"
                )
                self._inset.image = moment.inset
            self._show_boxes.visible = moment.graph is not None
            self._graph.visible = self._show_boxes.value and moment.graph is not None
            self._caption.value, self._progress.value = moment.caption, 100 * moment.progress
            self._tally.value = f"{sum(outcomes)} of {len(outcomes)}"

    def _add_floor(self, model: mujoco.MjModel) -> None:
        floor = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        side, middle = self._rollout.floor_size, model.geom_pos[floor][0]
        self._server.scene.add_grid(
            "/floor",
            side,
            side,
            position=middle,
            cell_size=0.1,
            plane_color=(205, 210, 218),
            plane_opacity=1,
        )

    def _place_geoms(self, model: mujoco.MjModel, moment: Moment) -> None:
        if self._model is not model:
            self._add_geoms(model)
        quats_wxyz = np.roll(Rotation.from_matrix(moment.geom_xmat).as_quat(), 1, axis=1)
        for geom, handle in self._geoms.items():
            handle.position, handle.wxyz = moment.geom_xpos[geom], quats_wxyz[geom]

    def _add_geoms(self, model: mujoco.MjModel) -> None:
        for handle in self._geoms.values():
            handle.remove()
        self._model = model
        self._geoms = {
            geom: self._server.scene.add_mesh_simple(
                f"/geoms/{geom}",
                mesh.vertices,
                mesh.faces,
                color=model.geom_rgba[geom, :3],
                flat_shading=mujoco.mjtGeom(model.geom_type[geom]) in _SHARP_SHAPES,
            )
            for geom in drawn_geoms(model).tolist()
            if (mesh := _mesh(model, geom)) is not None
        }

    def _draw_graph(self, graph: SceneGraph[np.ndarray]) -> None:
        scene = self._server.scene
        self._labels = self._labels or [
            scene.add_label(f"/graph/{index}", node.label, anchor="bottom-center")
            for index, node in enumerate(graph.nodes)
        ]
        edges = np.array([box_edges(graph, node) for node in range(len(graph.nodes))])
        colours = np.zeros(edges.shape, np.uint8)
        for node, label in enumerate(self._labels):
            colours[node] = getrgb(node_colour(graph, node))
            inferred = graph.state[node] == NodeState.INFERRED
            label.text = graph.nodes[node].label + (" (inferred)" if inferred else "")
            # Each at another corner, since boxes inside one another share their middle.
            label.position = edges[node, 5 * node % edges.shape[1], 1]
        scene.add_line_segments(
            "/graph/boxes", edges.reshape(-1, 2, 3), colours.reshape(-1, 2, 3), thickness=0.004
        )

    def _place_mug(self, mug: PosedMesh) -> None:
        if self._mug is None or self._mug[0] is not mug.mesh:
            shape = (mug.mesh.vertices, mug.mesh.faces)
            handle = self._server.scene.add_mesh_simple(
                "/mug", *shape, color=(217, 89, 64), side="double"
            )
            self._mug = mug.mesh, handle
        self._mug[1].position, self._mug[1].wxyz = mug.pose[:3], mug.pose[3:]


def _letterboxed(picture: np.ndarray) -> np.ndarray:
    """A background is stretched over the window, which is usually about twice as wide as high."""
    margin = max(2 * picture.shape[0] - picture.shape[1], 0) // 2
    return np.pad(picture, ((0, 0), (margin, margin), (0, 0)), constant_values=255)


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
