"""Scene graphs of episodes that ManiSkill recorded, from their states alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import SceneGraph, as_episodes
from onlooker.envs.maniskill.library import PANDAS
from onlooker.envs.maniskill.simulation import ManiSkillSimulation

States = Mapping[str, Mapping[str, np.ndarray]]
"""Under `actors` and `articulations`, each one's state in every frame."""

# Recordings stop at the moment of success, and a stage's goal is where its object rests.
_HELD_SECONDS = 0.5


class Replayer:
    def __init__(self, env_id: str) -> None:
        self._simulation_for = lru_cache(partial(ManiSkillSimulation, env_id, 1))

    def graph(self, source: str, states: States, seed: int, fps: float) -> SceneGraph[np.ndarray]:
        """The episode's `seed` gives the shapes, in a task that draws new ones each time."""
        robot = next((name for name in PANDAS if name in states.get("articulations", {})), None)
        simulation = self._simulation_for(robot=robot)
        simulation.reset(seeds=[seed])
        scene = simulation.instances[0].env.scene.get_sim_state()
        if (recorded := _widths(states)) != (expected := _widths(scene)):
            odd = sorted({name for name, _ in recorded.items() ^ expected.items()})
            raise OnlookerError(
                f"{source} and this ManiSkill's {simulation.env_id} differ in {', '.join(odd)}. "
                "Give a file of the task's default scene, recorded with this version."
            )
        seen = []
        for frame in range(len(next(iter(states["articulations"].values())))):
            simulation.show(
                {
                    kind: {name: torch.tensor(rows[frame]) for name, rows in named.items()}
                    for kind, named in states.items()
                }
            )
            seen.append(simulation.graph())
        return timed_episodes(seen + seen[-1:] * round(_HELD_SECONDS * fps), 1 / fps)[0]


def timed_episodes(seen: Sequence[SceneGraph[Tensor]], period: float) -> SceneGraph[np.ndarray]:
    """Of (worlds, frames), a `period` apart."""
    times = np.tile(np.arange(len(seen)) * period, (len(seen[0]), 1))
    return replace(as_episodes(seen), times=times)


def _widths(states: States) -> dict[str, int]:
    return {name: rows.shape[-1] for named in states.values() for name, rows in named.items()}
