"""Chooses the actor's steps, each from where it stands and what it believes of the goal."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from onlooker.core.rotations import wrapped
from onlooker.envs.rooms.things import Thing, clearance

_CELL, _LOW, _HIGH = 0.1, np.array([-0.8, -3.5]), np.array([4.8, 3.5])
_COMFORT, _LOOK_AHEAD_CELLS = 0.62, 6
# For one step: ahead, back and aside in metres, the turn, and the change from the step before.
_AHEAD, _BACK, _ASIDE, _TURN, _CHANGE = 0.32, 0.15, 0.08, 0.42, 0.12
_ARRIVED = np.array([0.012, 0.012, 0.04])


class Stand(NamedTuple):
    """Where the middle of the two ankles should end up."""

    place: np.ndarray
    approach: float
    """The direction of travel on arriving."""
    facing: float
    run_up: float
    """How far back to keep until lined up."""


class Route:
    """The way round things, from anywhere to one place."""

    def __init__(self, things: Sequence[Thing], place: np.ndarray) -> None:
        cells = np.moveaxis(np.mgrid[_LOW[0] : _HIGH[0] : _CELL, _LOW[1] : _HIGH[1] : _CELL], 0, -1)
        self._shape, self._cells = cells.shape[:2], cells.reshape(-1, 2)
        cost = 1 + 400 * (_COMFORT - clearance(things, self._cells)).clip(0) ** 2
        numbers = np.arange(len(cost)).reshape(self._shape)
        moves = [(0, 1), (1, 0), (1, 1), (1, -1), (2, 1), (2, -1), (1, 2), (1, -2)]
        inner = numbers[2:-2, 2:-2].ravel()
        starts = np.tile(inner, len(moves))
        ends = np.concatenate([inner + rows * self._shape[1] + columns for rows, columns in moves])
        lengths = np.hypot(*np.transpose(moves)).repeat(len(inner)) * (cost[starts] + cost[ends])
        graph = coo_array((lengths, (starts, ends)), (len(cost),) * 2)
        self._next = dijkstra(graph, False, self._number(place), return_predecessors=True)[1]

    def waypoint(self, place: np.ndarray) -> np.ndarray | None:
        """A little way along it, or None near its end."""
        cell = self._number(place)
        start = self._cells[cell]
        while np.linalg.norm(self._cells[cell] - start) < _LOOK_AHEAD_CELLS * _CELL:
            if (cell := self._next[cell]) < 0:
                return None
        return np.asarray(self._cells[cell])

    def _number(self, place: np.ndarray) -> int:
        row, column = np.round((place - _LOW) / _CELL).astype(int).tolist()
        return int(np.ravel_multi_index((row, column), self._shape, mode="clip"))


def next_step(pose: np.ndarray, last: np.ndarray, stand: Stand, route: Route) -> np.ndarray | None:
    """Ahead, left and turn, in the frame of `pose` (x, y, yaw). None once there."""
    way, askew = stand.place - pose[:2], wrapped(stand.facing - pose[2])
    if (np.abs(np.r_[way, askew]) < _ARRIVED).all() and np.hypot(*last[:2]) < _CHANGE:
        return None
    along = np.array([np.cos(stand.approach), np.sin(stand.approach)])
    off_line = abs(way[0] * along[1] - way[1] * along[0])
    lacking = np.clip(2 * (off_line - 0.04) + 0.6 * (abs(askew) - 0.25), 0, stand.run_up)
    way = way - lacking * along
    distance, waypoint = float(np.linalg.norm(way)), route.waypoint(pose[:2])
    if waypoint is not None and distance > 0.9:
        way = distance * (waypoint - pose[:2]) / np.linalg.norm(waypoint - pose[:2])
    bearing = wrapped(np.arctan2(way[1], way[0]) - pose[2])
    if abs(wrapped(stand.facing - stand.approach)) > np.pi / 2:
        turn = askew if distance < 0.5 else bearing
    else:
        turn = askew + np.clip((distance - 0.3) / 0.5, 0, 1) * wrapped(bearing - askew)
    turn = np.clip(turn if abs(turn) < 0.1 else 0.8 * turn, -_TURN, _TURN)
    length = distance if distance < 0.08 else max(0.5 * distance, 0.08)
    step = length * np.array([np.cos(bearing), np.sin(bearing)])
    step /= max(1, step[0] / _AHEAD, -step[0] / _BACK, abs(step[1] - step[0] * turn / 2) / 0.13)
    step[0] = np.clip(step[0], last[0] - _CHANGE, last[0] + _CHANGE)
    step[1] = step[0] * turn / 2 + np.clip(step[1] - step[0] * turn / 2, -_ASIDE, _ASIDE)
    return np.r_[step, turn]
