"""A simulated task as a feed, whose hand follows the keys."""

from __future__ import annotations

import threading
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from types import MappingProxyType

import numpy as np
import torch

from onlooker.core.camera import Camera
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.core.scene_graph import SceneGraph
from onlooker.envs.depth_camera import DepthCamera
from onlooker.envs.rendering import Renderer
from onlooker.envs.robots.panda import Command
from onlooker.envs.rotations import downward_quat, wrap, yaw_of
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.perception.store import episode_count
from onlooker.perception.video import Image
from onlooker.policies.seeds import check_seed
from onlooker.workflows.demonstrating.drawing import captioned, with_graph
from onlooker.workflows.demonstrating.feed import Feed, View

STEP_METRES, STEP_RADIANS = 0.005, 0.025
# As one sees it who faces the robot: x, y, z and heading.
MOVES = {
    "i": ("Away", (-1, 0, 0, 0)),
    "k": ("Nearer", (1, 0, 0, 0)),
    "j": ("Left", (0, -1, 0, 0)),
    "l": ("Right", (0, 1, 0, 0)),
    "u": ("Up", (0, 0, 1, 0)),
    "o": ("Down", (0, 0, -1, 0)),
    "n": ("Turn left", (0, 0, 0, 1)),
    "m": ("Turn right", (0, 0, 0, -1)),
}
GRASP, RELEASE = "g", "h"

_MAX_TURN_LEAD = 0.3
_EYES = {"Front": (1.7, 0.0, 0.5), "Left side": (0.5, -1.3, 0.5)}


class Teleoperation(Feed):
    """Time is the simulator's, so a slow computer slows the scene and loses no frame."""

    keys = MappingProxyType(
        {**{key: move[0] for key, move in MOVES.items()}, GRASP: "Grasp", RELEASE: "Let go"}
    )

    def __init__(self, task: str, out: Path, rig: Path | None, seed: int, depth: bool) -> None:
        check_seed(seed)
        self._rig = read_rig(rig) if rig else Rig()
        self.simulation = Simulation(make_task(task), 1, rig=self._rig)
        self.task, self.source = task, f"teleoperated {task}, seed {seed}"
        self._out, self._seed, self.table_height = out, seed, self._rig.table_height
        model, table = self.simulation.model, np.array([0, 0, self._rig.table_height])
        self._sensor = DepthCamera(model, self._rig, None) if depth else None
        self._renderer = Renderer(model, self._rig.camera)
        width, height = self._rig.camera.width // 2, self._rig.camera.height // 2
        middle = tuple(table + np.array([0.5, 0, 0.14]))
        self._side_views = {
            name: Renderer(
                model, Camera.looking_at(tuple(table + eye), middle, width, height, 0.45)
            )
            for name, eye in _EYES.items()
        }
        # A renderer keeps what it drew last, and both the encoder and the page call it.
        self._drawing = threading.Lock()
        self._steps, self._due = 0, 0.0
        self._goal, self._grasp, self._fresh = torch.zeros(4), False, True

    def camera(self) -> Camera:
        return self._rig.camera

    def set_up(self) -> None:
        """A scene for each episode of the folder, so that a redo meets the same one."""
        seeds = np.random.SeedSequence([self._seed, episode_count(self._out)])
        self.simulation.generator.manual_seed(int(seeds.generate_state(1)[0]))
        self.simulation.reset()
        self._goal, self._grasp, self._fresh = self._hand(), False, True

    def doubt(self) -> str:
        if self.simulation.spoiled.any():
            return "The simulation went wrong in it."
        return "" if self.simulation.success().any() else "The task is not done in it."

    def look(self, pressed: str) -> View:
        simulation = self.simulation
        time.sleep(max(self._due - time.monotonic(), 0))
        self._due = max(self._due + simulation.period, time.monotonic())
        self._obey(pressed)
        if not self._fresh:
            position, heading = self._goal[None, :3], self._goal[None, 3]
            simulation.step(Command(position, downward_quat(heading), torch.tensor([self._grasp])))
        self._steps, self._fresh = self._steps + 1, False
        return self._view(self._steps)

    def _hand(self) -> torch.Tensor:
        arm = self.simulation.scene.arm
        return torch.cat([arm.position[0], yaw_of(arm.quat_wxyz)])

    def _obey(self, pressed: str) -> None:
        steps = torch.tensor([STEP_METRES] * 3 + [STEP_RADIANS])
        for key in pressed:
            if key in MOVES:
                self._goal += steps * torch.tensor(MOVES[key][1])
            elif key in (GRASP, RELEASE):
                self._grasp = key == GRASP
        # The goal stays near the hand, so that it stops with the key and winds up against nothing.
        arm, hand = self._rig.arm, self._hand()
        lead = self._goal - hand
        lead[3] = wrap(lead[3])
        most = torch.tensor([arm.max_lead] * 3 + [_MAX_TURN_LEAD])
        self._goal = hand + lead.clamp(-most, most)
        self._goal[:3].clamp_(torch.tensor(arm.workspace_low), torch.tensor(arm.workspace_high))

    def _view(self, step: int) -> View:
        simulation, sensor = self.simulation, self._sensor
        stamp, physics = step * simulation.period, simulation.physics
        xpos, xmat = (
            part[0].float().numpy().copy() for part in (physics.geom_xpos, physics.geom_xmat)
        )
        graph = replace(simulation.graph().map(torch.Tensor.numpy), times=np.array([stamp]))

        @cache
        def colour() -> Image:
            with self._drawing:
                return self._renderer.render(xpos, xmat)

        def depth(sensor: DepthCamera) -> np.ndarray:
            noise = np.random.default_rng([self._seed, step])
            return sensor.render(noise, geom_xpos=xpos, geom_xmat=xmat)

        @cache
        def preview() -> Image:
            return self._preview(colour(), graph[0], xpos, xmat)

        note = "The task is done." if simulation.success().any() else ""
        if simulation.spoiled.any():
            note = "The simulation has gone wrong. Redo the episode."
        return View(stamp, colour, partial(depth, sensor) if sensor else None, preview, graph, note)

    def _preview(
        self, image: Image, frame: SceneGraph[np.ndarray], xpos: np.ndarray, xmat: np.ndarray
    ) -> Image:
        """One view does not show whether the fingers are over an object, or behind it."""
        with self._drawing:
            sides = [
                captioned(view.render(xpos, xmat), name) for name, view in self._side_views.items()
            ]
        column = np.vstack(sides)
        return np.hstack([with_graph(image, frame, self._rig.camera)[: len(column)], column])
