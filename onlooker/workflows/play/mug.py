"""A mug policy's episodes, moment by moment."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np

from onlooker.core.rig import Rig
from onlooker.core.scene_graph import Node, NodeState, SceneGraph
from onlooker.envs.mugs.mug import Mug
from onlooker.envs.mugs.worlds import LIFT, MugWorlds
from onlooker.envs.raster import PosedMesh
from onlooker.policies.grasping.driver import MugAction, MugPolicy
from onlooker.policies.grasping.episodes import Episodes
from onlooker.policies.seeds import evaluation_seed
from onlooker.workflows.drawing import height_picture
from onlooker.workflows.play.moment import Moment, PandaRollout

_NODES = (Node("mug frame", "mug frame"), Node("grip", "grip"))
_GRIP_BOX = (0.02, 0.02, 0.02)


class MugRollout(PandaRollout):
    """The mugs take turns."""

    def __init__(
        self,
        policy: MugPolicy,
        mugs: Sequence[Mug],
        true_shapes: bool,
        rig: Rig,
        seed: int,
        device: str,
    ) -> None:
        policy.check_rig(rig)
        self._policy, self._rng = policy, np.random.default_rng(evaluation_seed(seed))
        self._upcoming = (
            MugWorlds(
                [mug],
                1,
                true_shape=true_shapes,
                seed=int(self._rng.integers(2**62)),
                device=device,
                rig=rig,
            )
            for mug in cycle(mugs)
        )
        super().__init__(next(self._upcoming), stages=1)

    def _moments(self) -> Iterator[Moment]:
        if self.worlds.steps.any():
            self.worlds = next(self._upcoming)
            self.model = self.worlds.model
        worlds = self.worlds
        assert isinstance(worlds, MugWorlds)
        episodes, mesh = Episodes(self._policy, worlds, self._rng), worlds.mugs[0].mesh
        for _ in episodes.run():
            action, refusal = episodes.actions[0], episodes.refusals[0]
            yield Moment(
                *self._poses_and_time(),
                float((worlds.lift() / LIFT).clamp(0, 1)),
                _doing(action) if action and not refusal else str(refusal).split(". ")[0],
                graph=_graph(action) if action else None,
                mug=PosedMesh(mesh, np.array(worlds.mug_pose[0].tolist())),
                inset=height_picture(episodes.attempts[0].view),
            )
            episodes.running &= not worlds.success()


def _doing(action: MugAction) -> str:
    pose = "Inverted" if action.frame.inverted else "Upright"
    return f"{pose} mug: {'grasp and lift' if action.grasp else 'reach for the handle'}"


def _graph(action: MugAction) -> SceneGraph[np.ndarray]:
    frame = action.frame
    return SceneGraph(
        nodes=_NODES,
        space="3d",
        times=np.zeros(()),
        center=np.array([np.add(frame.origin, (0, 0, frame.height / 2)), action.grip]),
        size=np.array([(2 * frame.radius, 2 * frame.radius, frame.height), _GRIP_BOX]),
        quat_wxyz=np.tile([np.cos(frame.yaw / 2), 0, 0, np.sin(frame.yaw / 2)], (2, 1)),
        confidence=np.full(2, frame.confidence),
        state=np.full(2, NodeState.SEEN, np.int8),
    )
