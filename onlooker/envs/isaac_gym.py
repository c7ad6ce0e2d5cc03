"""Scene graphs from Isaac Gym's state tensors. This has never run on the simulator itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from onlooker.core import panda
from onlooker.core.camera import Vector
from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import Node, NodeState, SceneGraph
from onlooker.envs.rotations import quat_inverse, quat_multiply, rotate

if TYPE_CHECKING:
    from isaacgym import gymapi

Rows = Sequence[Mapping[str, int]]
"""For each environment, the row of every `actor` in the root-state tensor and of every
`actor/body` in the rigid-body tensor."""

_STATE_WIDTH = 13
_XYZW_TO_WXYZ = [6, 3, 4, 5]


@dataclass(frozen=True)
class Part:
    """An object's box, fixed to an `actor` or to one `actor/body` of it."""

    source: str
    size: Vector
    offset: Vector = (0.0, 0.0, 0.0)
    """From the source's origin to the box's centre, in the source's frame."""
    label: str | None = None
    """Look-alike objects share one. By default it is the object's name."""


@dataclass(frozen=True)
class Hand:
    """A parallel gripper whose z axis points out of it. The defaults suit a Franka."""

    palm: str = "franka/panda_hand"
    fingers: tuple[str, str] = ("franka/panda_leftfinger", "franka/panda_rightfinger")
    """Bodies whose origins are as far apart as the hand is open."""
    tool_offset: Vector = (0.0, 0.0, 0.1034)


def read_rows(gym: gymapi.Gym, sim: gymapi.Sim) -> list[dict[str, int]]:
    """Ask the simulator where each name lies. The answer is plain data, which JSON can carry."""
    from isaacgym import gymapi

    layout = []
    for number in range(gym.get_env_count(sim)):
        env, rows = gym.get_env(sim, number), dict[str, int]()
        for actor in range(gym.get_actor_count(env)):
            name = gym.get_actor_name(env, actor)
            if name in rows:
                raise OnlookerError(
                    f"Environment {number} has two actors named {name!r}. Give each its own name."
                )
            rows[name] = gym.get_actor_index(env, actor, gymapi.DOMAIN_SIM)
            for body in gym.get_actor_rigid_body_names(env, actor):
                row = gym.find_actor_rigid_body_index(env, actor, body, gymapi.DOMAIN_SIM)
                rows[f"{name}/{body}"] = row
        layout.append(rows)
    return layout


def read_origins(gym: gymapi.Gym, sim: gymapi.Sim) -> list[Vector]:
    envs = (gym.get_env(sim, number) for number in range(gym.get_env_count(sim)))
    return [(origin.x, origin.y, origin.z) for origin in map(gym.get_env_origin, envs)]


class IsaacGymScenes:
    """`objects` are named as the reward names them.

    Boxes are in the frame of the actor `base`, usually the robot. Without one they are in the
    tensors' own frame, which must have z up, less each environment's row of `origins`.
    """

    def __init__(
        self,
        rows: Rows,
        objects: Mapping[str, Part],
        *,
        hand: Hand | None = None,
        base: str | None = None,
        origins: ArrayLike | None = None,
    ) -> None:
        if base is not None and origins is not None:
            raise OnlookerError("Origins cancel out in the base's frame. Give base or origins.")
        self._hand, self._base, self._worlds = hand, base, len(rows)
        self._origins = torch.zeros(len(rows), 3) if origins is None else torch.as_tensor(origins)
        if self._origins.shape != (len(rows), 3):
            raise OnlookerError(
                f"origins has shape {tuple(self._origins.shape)}. Give ({len(rows)}, 3)."
            )
        self.nodes = tuple(Node(name, part.label or name) for name, part in objects.items())
        self._parts = list(objects.values())
        if hand is not None:
            size = (panda.FINGER_WIDTH, panda.MAX_OPENING, panda.FINGER_LENGTH)
            self.nodes += (Node("hand", "hand", "hand"),)
            self._parts.append(Part(hand.palm, size, hand.tool_offset))
        sources = [part.source for part in self._parts]
        sources += [*(hand.fingers if hand else ()), *([base] if base else ())]
        self._rows = {source: _rows_of(source, rows) for source in sources}

    def graph(
        self, root_states: ArrayLike, body_states: ArrayLike | None = None, seconds: float = 0.0
    ) -> SceneGraph[Tensor]:
        """From the refreshed tensors, on their device. What is not finite there is absent."""
        poses = {source: self._pose(source, root_states, body_states) for source in self._rows}
        position, quat = torch.stack([poses[p.source] for p in self._parts], 1).split([3, 4], -1)
        center = position + rotate(position.new_tensor([p.offset for p in self._parts]), quat)
        size = center.new_tensor([part.size for part in self._parts]).repeat(self._worlds, 1, 1)
        if self._hand is not None:
            left, right = (poses[finger][:, :3] for finger in self._hand.fingers)
            size[:, -1, 1] = (left - right).norm(dim=-1)
        center = center - self._origins.to(center)[:, None]
        if self._base is not None:
            foot, heading = poses[self._base][:, None].split([3, 4], -1)
            back = quat_inverse(heading).expand_as(quat)
            center, quat = rotate(center - foot, back), quat_multiply(back, quat)
        known = torch.cat([center, size, quat], -1).isfinite().all(-1)
        state = torch.where(known, NodeState.SEEN.value, NodeState.ABSENT.value).to(torch.int8)
        times = center.new_full((self._worlds,), seconds)
        return SceneGraph(self.nodes, "3d", times, center, size, quat, known.float(), state)

    def _pose(self, source: str, roots: ArrayLike, bodies: ArrayLike | None) -> Tensor:
        name, given = ("body_states", bodies) if "/" in source else ("root_states", roots)
        if given is None:
            raise OnlookerError(f"{source!r} is a rigid body. Give body_states too.")
        states, rows = torch.as_tensor(given), self._rows[source]
        needed = int(rows.max()) + 1
        if states.shape[-1:] != (_STATE_WIDTH,) or states.numel() < needed * _STATE_WIDTH:
            raise OnlookerError(
                f"{name} has shape {tuple(states.shape)}, and {source!r} needs {needed} rows of "
                f"{_STATE_WIDTH}. Give the whole tensor, as gymtorch.wrap_tensor returns it."
            )
        picked = states.reshape(-1, _STATE_WIDTH)[rows.to(states.device)]
        return picked[:, [0, 1, 2, *_XYZW_TO_WXYZ]].float()


def _rows_of(source: str, rows: Rows) -> Tensor:
    for number, named in enumerate(rows):
        if source not in named:
            raise OnlookerError(
                f"Environment {number} has no {source!r}. Choose from: {', '.join(named)}."
            )
    return torch.tensor([named[source] for named in rows])
