"""A scripted demonstrator, which sees the true state. It makes demonstrations and tests only."""

from collections import deque
from itertools import product

import numpy as np
import torch
from torch import Tensor

from onlooker.envs.regions import robot
from onlooker.envs.regions.model import BLOCKS, MATCHING, RATE_HZ
from onlooker.envs.regions.route_map import cost_to_aim, look_up
from onlooker.envs.regions.simulation import RegionsSimulation

_STOP, _FORWARD, _BACK, _LEFT, _RIGHT, _CLOSE = 0, 1, 2, 3, 6, 9
_TAKEN, _LOST, _PLACED = 0.09, 0.18, 0.09
_SPACING, _SCATTER, _WELL_INSIDE = 0.13, 0.03, 0.05
_LETTING_GO = (_CLOSE + _BACK, _STOP, _BACK, _BACK, _BACK)
_RESTING_STEPS = 8
_MOST_PAUSES, _BERTHS = 0.1, (0.02, 0.06)
_REPLAN_AFTER = 0.06
_SPEED_CHANGE, _COASTING_SECONDS = 0.25, 0.1
# Within this distance and bearing it heads straight for its aim, more finely than the map allows.
_NEAR, _CONE, _AIMED = 0.75, 0.7, 0.16
_STUCK_STEPS, _STUCK_WITHIN = 6, 0.08

_DRIVES = np.array([[first, *[then] * 3] for first, then in product(range(1, _CLOSE), repeat=2)])
_SPEEDS, _, _TURNS, *_ = robot.motor_targets(torch.from_numpy(_DRIVES)).numpy().T


class Demonstrator:
    """Make it after a reset. Each world draws its order, pace, berths and places."""

    def __init__(self, simulation: RegionsSimulation) -> None:
        self._simulation, generator = simulation, simulation.generator
        seed = torch.randint(2**31, (1,), generator=generator, device=generator.device)
        rngs = np.random.default_rng(int(seed)).spawn(simulation.num_worlds)
        starts = zip(_points(simulation.blocks), _points(simulation.region), rngs, strict=True)
        self._drivers = [_Driver(*start) for start in starts]

    @property
    def finished(self) -> np.ndarray:
        return np.array([driver.rested >= _RESTING_STEPS for driver in self._drivers])

    def action(self) -> Tensor:
        simulation = self._simulation
        views = zip(
            _points(simulation.robot),
            simulation.robot[:, 2].tolist(),
            _points(simulation.blocks),
            simulation.inside(_WELL_INSIDE)[:, :MATCHING].cpu().numpy(),
            strict=True,
        )
        actions = [driver.act(*view) for driver, view in zip(self._drivers, views, strict=True)]
        return torch.tensor(actions, device=simulation.device)


class _Driver:
    """Takes each block between the fingers, and leaves it on its own side of the region."""

    def __init__(self, blocks: np.ndarray, region: complex, rng: np.random.Generator) -> None:
        self._rng, self._block = rng, int(rng.integers(MATCHING))
        self._pauses = rng.uniform(0, _MOST_PAUSES)
        self._berths = rng.uniform(*_BERTHS, BLOCKS)
        side = np.sign(blocks[:MATCHING] - blocks[:MATCHING].mean())
        scatter = rng.uniform(-_SCATTER, _SCATTER, (MATCHING, 2)) @ [1, 1j]
        self._places = region + _SPACING * side + scatter
        self._holding, self.rested = False, 0
        self._queue: list[int] = []
        self._trail: deque[complex] = deque(maxlen=_STUCK_STEPS)
        self._last: complex | None = None
        self._mapped, self._costs = np.full(BLOCKS + 1, np.inf), np.empty(0)

    def act(self, center: complex, heading: float, blocks: np.ndarray, placed: np.ndarray) -> int:
        velocity = 0 if self._last is None else (center - self._last) * RATE_HZ
        self._last = center
        if self._queue:
            return self._queue.pop(0)
        if placed[self._block] and not self._holding:
            self._block = int(placed.argmin())
            if placed.all():
                self.rested += 1
                return _STOP
        block, place = blocks[self._block], self._places[self._block]
        grip = center + robot.GRIP_AHEAD * np.exp(1j * heading)
        self._holding = bool(abs(block - grip) < (_LOST if self._holding else _TAKEN))
        coast, fingers = _COASTING_SECONDS * velocity, _CLOSE * self._holding
        if self._holding and placed[self._block] and abs(block + coast - place) < _PLACED:
            self._holding, self._queue = False, list(_LETTING_GO)
            return self._queue.pop(0)
        if self._is_stuck(grip):
            self._queue = [_BACK + int(self._rng.choice([0, _LEFT, _RIGHT])) + fingers] * 3
        if self._rng.random() < self._pauses:
            return _STOP + fingers
        aim = place if self._holding else block
        ahead = (aim - center - coast) * np.exp(-1j * heading)
        if robot.GRIP_AHEAD < abs(ahead) < _NEAR and abs(bearing := np.angle(ahead)) < _CONE:
            turn = 0 if abs(bearing) < _AIMED else _LEFT if bearing > 0 else _RIGHT
            return turn + _FORWARD * int(abs(bearing) < 2 * _AIMED) + fingers
        return self._follow_map(center, heading, velocity, blocks, aim) + fingers

    def _is_stuck(self, grip: complex) -> bool:
        self._trail.append(grip)
        wandered = np.abs(np.array(self._trail) - grip).max()
        stuck = len(self._trail) == _STUCK_STEPS and wandered < _STUCK_WITHIN
        if stuck:
            self._trail.clear()
        return stuck

    def _follow_map(
        self, center: complex, heading: float, velocity: complex, blocks: np.ndarray, aim: complex
    ) -> int:
        """Begin the short drive that goes furthest down the map."""
        own = np.arange(BLOCKS) == self._block
        scene = np.append(np.where(own, aim, blocks), self._holding)
        if np.abs(scene - self._mapped).max() > _REPLAN_AFTER:
            avoided = ~(own & self._holding)
            berths = np.where(own, 0.0, self._berths)
            self._costs = cost_to_aim(aim, blocks[avoided], berths[avoided], self._holding)
            self._mapped = scene
        centers, headings = [], heading + _TURNS.cumsum(0) / RATE_HZ
        for wanted in _SPEEDS * np.exp(1j * headings):
            change = wanted - velocity
            velocity = velocity + np.sign(change) * np.abs(change).clip(max=_SPEED_CHANGE)
            center = center + velocity / RATE_HZ
            centers.append(center)
        left, brushes = look_up(self._costs, np.stack(centers), headings)
        total = np.minimum.accumulate(left) + 0.2 * brushes.cumsum(0)
        return int(_DRIVES[total.sum(0).argmin(), 0])


def _points(poses: Tensor) -> np.ndarray:
    return torch.complex(poses[..., 0], poses[..., 1]).cpu().numpy()
