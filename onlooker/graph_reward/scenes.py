"""Training scenes for one stage: demonstrated, and perturbed in ways that no one demonstrates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from onlooker.core.scene_graph import joined
from onlooker.graph_reward.examples import Example
from onlooker.graph_reward.goals import Boxes, Goal
from onlooker.graph_reward.relations import Relation
from onlooker.graph_reward.reward import active_relations
from onlooker.graph_reward.routes import Routes
from onlooker.graph_reward.tracks import Objects


def shifted(scenes: Boxes, relation: Relation, shift: np.ndarray) -> Boxes:
    """The scenes with a relation's mover displaced along that relation's axes."""
    center = scenes.center.copy()
    center[:, relation.mover] += relation.to_base(np.broadcast_to(shift, (len(scenes), 3)), scenes)
    return replace(scenes, center=center)


class StageScenes:
    """Draws scenes of one stage."""

    def __init__(
        self,
        examples: Sequence[Example],
        goals: Sequence[Goal],
        stage: int,
        objects: Objects,
        rng: np.random.Generator,
    ) -> None:
        self.routes = Routes(examples, goals, stage, objects)
        self._relations = active_relations(goals, stage)
        self._motions = [example.motion(stage) for example in examples]
        self._frames = joined(self._motions)
        self._objects, self._rng = objects, rng
        self._free_axes = np.arange(3) < objects.axes

    def clips(self, count: int, length: int) -> Boxes:
        """`count` clips, one after the other, each of `length` frames spread over the motion."""
        clips = []
        for index in self._rng.integers(len(self._motions), size=count):
            times = self._motions[index].times
            phase = (np.arange(length) + self._rng.random(length)) / length
            frames = np.interp(phase * np.ptp(times), times - times[0], np.arange(len(times)))
            clips.append(self._motions[index][frames.round().astype(int)])
        return joined(clips)

    def at_start(self, count: int) -> Boxes:
        """Scenes with the mover where the demonstrated routes begin."""
        first = joined([motion[:1] for motion in self._motions])
        starts, rows = self.routes.points[:, 0], np.arange(count)
        return self._placed(first[rows % len(first)], starts[rows % len(starts)])

    def at_goal(self, count: int) -> Boxes:
        """Scenes with the mover at the best of the demonstrated ends."""
        last = joined([motion[-1:] for motion in self._motions])
        ends, rows = self.routes.best_ends, np.arange(count)
        return self._placed(last[rows % len(last)], ends[rows % len(ends)])

    def on_route(self, count: int) -> Boxes:
        """Scenes along the demonstrated routes, a fifth of them at the goal."""
        routes, length, _ = self.routes.points.shape
        along = np.minimum(self._rng.integers(length * 5 // 4, size=count), length - 1)
        places = self.routes.points[self._rng.integers(routes, size=count), along]
        return self._placed(self._frames[self._rng.integers(len(self._frames), size=count)], places)

    def displaced(self, count: int) -> Boxes:
        """Scenes with the mover off its routes, near and far, and some with earlier work undone."""
        scenes = self.on_route(count)
        mover, *earlier = self._relations
        for relation in earlier:
            undone = self._rng.random((count, 1)) < 0.3 / len(earlier)
            scenes = shifted(scenes, relation, undone * self._shifts(count))
        return shifted(scenes, mover, (self._rng.random((count, 1)) < 0.9) * self._shifts(count))

    def stalled(self, scenes: Boxes) -> Boxes:
        """The same scenes a moment later, when only the noise has changed."""
        noise = self._rng.normal(size=(2, *scenes.center.shape)) * self._free_axes
        noise *= 0.5 * self._objects.jitter[:, None]
        return replace(scenes, center=scenes.center + noise[0], size=scenes.size + noise[1])

    def _placed(self, scenes: Boxes, places: np.ndarray) -> Boxes:
        """The mover put at `places`. What it anchors goes with it."""
        mover, *earlier = self._relations
        shift = mover.to_base(places - mover.offset(scenes), scenes)
        carried = [mover.mover, *(r.mover for r in earlier if r.anchor == mover.mover)]
        center = scenes.center.copy()
        center[:, [node for node in carried if node != mover.anchor]] += shift[:, None]
        return replace(scenes, center=center)

    def _shifts(self, count: int) -> np.ndarray:
        # Joints and tables confine real displacements to a line or a plane.
        axes = np.where(self._rng.random((count, 3)) < 0.7, 1.0, 0.05) * self._free_axes
        direction = self._rng.normal(size=(count, 3)) * axes
        direction /= np.linalg.norm(direction, axis=-1, keepdims=True)
        return np.asarray(direction * self.routes.travel * 1.5 * self._rng.random((count, 1)) ** 2)
