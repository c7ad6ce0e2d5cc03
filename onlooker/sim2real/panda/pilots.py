"""An exported policy as a source of goals, with no ROS in it."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from onlooker.core import panda
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import NODE_FIELDS, Node, NodeState, SceneGraph
from onlooker.perception.mug.frame import NoMug
from onlooker.runtime import policy as taught
from onlooker.sim2real.panda.half_turn import Attempt
from onlooker.sim2real.panda.kinematics import Pose
from onlooker.sim2real.seeing import wire

if TYPE_CHECKING:
    from onlooker.perception.mug.tracker import Sighting


class Decision(NamedTuple):
    pose: Pose | None = None
    grasp: bool = False
    finished: bool = False
    blind: str = ""
    """Why the image is of no use."""
    forget: bool = False
    """Whether perception should start afresh."""


class Pilot(ABC):
    """An `OnlookerError` from it means that the arm must stop."""

    topic: str

    @abstractmethod
    def start(self) -> None:
        """Begin an attempt."""

    @abstractmethod
    def observe(self, text: str) -> float:
        """Take in a message from `topic`, and return its image's stamp."""

    @abstractmethod
    def act(self, hand: Pose, opening: float) -> Decision:
        """One step on the newest observation."""


class GraphPilot(Pilot):
    topic = wire.GRAPH_TOPIC

    def __init__(self, path: Path) -> None:
        _check_inputs(path, taught.INPUT_NAMES)
        self._policy = taught.Policy(path)

    def start(self) -> None:
        self._attempt = Attempt(self._policy)

    def observe(self, text: str) -> float:
        objects = wire.decode_graph(text).select(self._policy.metadata["objects"])
        boxes = np.concatenate([objects.center, objects.size, objects.quat_wxyz], -1)[0]
        broken = (objects.state[0] != NodeState.ABSENT) & ~np.isfinite(boxes).all(-1)
        if broken.any():
            names = np.array(objects.track_ids)[broken]
            raise OnlookerError(f"The box of {', '.join(names)} is not finite.")
        self._objects = objects
        return float(objects.times[0])

    def act(self, hand: Pose, opening: float) -> Decision:
        objects = self._objects
        names, absent = np.array(objects.track_ids), objects.state[0] == NodeState.ABSENT
        if absent.any() and not self._attempt.begun:
            return Decision(blind=f"The camera has not found {', '.join(names[absent])}.")
        action = self._attempt.act(_with_hand(objects, hand, opening))
        pose = Pose(action.position[0], action.quat_wxyz[0])
        blind = "" if (objects.state == NodeState.SEEN).any() else "The camera sees no object."
        return Decision(pose, bool(action.grasp[0]), bool(action.finished[0]), blind)


class MugPilot(Pilot):
    topic = wire.MUG_TOPIC

    def __init__(self, path: Path, rig: Rig) -> None:
        from onlooker.policies.grasping import driver  # Only mugs need scipy.

        _check_inputs(path, driver.INPUT_NAMES)
        self._policy, self._rig, self._unreachable = driver.MugPolicy(path), rig, driver.OutOfReach
        self._seen: Sighting | str

    def start(self) -> None:
        self._attempt = self._policy.start(self._rig)

    def observe(self, text: str) -> float:
        time, seen = wire.decode_mug(text)
        if not isinstance(seen, str):
            numbers = np.append(seen.points, [*seen.frame.origin, seen.frame.yaw])
            if not np.isfinite(numbers).all():
                raise OnlookerError("The mug's frame or points are not finite.")
        self._seen = seen
        return time

    def act(self, hand: Pose, opening: float) -> Decision:
        try:
            action = self._attempt.act_on(self._seen, *hand, opening)
        except NoMug as refusal:
            return Decision(blind=str(refusal), forget=isinstance(refusal, self._unreachable))
        return Decision(Pose(action.position, action.quat_wxyz), action.grasp, action.finished)


def open_pilot(path: Path, rig: Rig) -> Pilot:
    graphs = taught.open_policy(path)[1].get("observes") == taught.OBSERVES
    return GraphPilot(path) if graphs else MugPilot(path, rig)


def _check_inputs(path: Path, offered: tuple[str, ...]) -> None:
    wanted = [entry.name for entry in taught.open_policy(path)[0].get_inputs()]
    if differing := sorted(set(wanted) ^ set(offered)):
        raise OnlookerError(
            f"{path} and the Panda's nodes differ in the inputs {', '.join(differing)}. Give a "
            "policy that `onlooker teach` or `onlooker train mug` made."
        )


def _with_hand(
    objects: SceneGraph[np.ndarray], hand: Pose, opening: float
) -> SceneGraph[np.ndarray]:
    """The joints are newer than the image, so the hand's box comes from them."""
    size = (panda.FINGER_WIDTH, opening, panda.FINGER_LENGTH)
    values = (hand.position, size, hand.quat_wxyz, 1.0, NodeState.SEEN)
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(objects, name), np.array([[value]])], axis=1)
        for name, value in zip(NODE_FIELDS, values, strict=True)
    }
    return replace(objects, nodes=(*objects.nodes, Node("hand", "hand", "hand")), **arrays)
