"""The demonstrator's successful episodes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from onlooker.core.scene_graph import SceneGraph, as_episodes
from onlooker.envs.regions.demonstrator import Demonstrator
from onlooker.envs.regions.picture import pictures
from onlooker.envs.regions.simulation import RegionsSimulation

_WORLDS = 8


@dataclass(frozen=True)
class Take:
    graph: SceneGraph[np.ndarray]
    snapshots: Tensor
    """One row for each frame, to draw it from."""

    def frames(self, size: int) -> np.ndarray:
        stills = RegionsSimulation(len(self.snapshots))
        stills.restore(torch.ones(stills.num_worlds, dtype=torch.bool), self.snapshots)
        return pictures(stills, size).numpy()


def takes(variant: str | None, seed: int) -> Iterator[Take]:
    """An endless series that the seed fixes. An episode that is not done in time is dropped."""
    simulation = RegionsSimulation(_WORLDS, variant=variant, seed=seed)
    while True:
        demonstrator = Demonstrator(simulation)
        graphs, snapshots = [simulation.graph()], [simulation.snapshot()]
        lengths = np.ones(_WORLDS, int)
        while len(graphs) <= simulation.step_limit and not demonstrator.finished.all():
            lengths += ~demonstrator.finished
            simulation.step(demonstrator.action())
            graphs.append(simulation.graph())
            snapshots.append(simulation.snapshot())
        episodes, rows = as_episodes(graphs), torch.stack(snapshots, 1)
        good = (simulation.success() & ~simulation.spoiled).numpy() & demonstrator.finished
        for world in np.flatnonzero(good):
            yield Take(episodes[world][: lengths[world]], rows[world, : lengths[world]])
        simulation.reset()
