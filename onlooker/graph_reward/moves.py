"""Which object moves when, in one demonstration."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from onlooker.graph_reward.tracks import Demonstration, Objects

_PAUSE_SECONDS = 1.0
# A move this much shorter than the same object's longest is a nudge.
_NUDGE = 0.2
# An object that comes back this close, as a fraction of how far it went, made two moves.
_RETURN = 0.25


@dataclass(frozen=True)
class Move:
    """One object's way from rest to rest. Pauses may split it into bouts of motion."""

    mover: int
    bouts: tuple[tuple[int, int], ...]
    """The first and the last frame of each."""

    @property
    def first(self) -> int:
        return self.bouts[0][0]

    @property
    def last(self) -> int:
        return self.bouts[-1][1]


def find_moves(demo: Demonstration, objects: Objects) -> list[Move]:
    """The moves in order. Passengers, nudges and noise make none."""
    center = demo.steady.center

    def reach(move: Move) -> float:
        track = center[move.first : move.last + 1, move.mover]
        return float(np.linalg.norm(track - track[0], axis=-1).max())

    bouts = [
        Move(node, (bout,))
        for node in range(len(objects.track_ids))
        for bout in _bouts(demo, objects, node)
    ]
    bouts = [bout for bout in bouts if reach(bout) > 2 * _stride(objects, bout.mover)]
    moves = join_moves(sorted(bouts, key=lambda bout: bout.first), demo)
    longest = {move.mover: reach(move) for move in sorted(moves, key=reach)}
    least = {node: max(3 * _stride(objects, node), _NUDGE * far) for node, far in longest.items()}
    return join_moves([move for move in moves if reach(move) > least[move.mover]], demo)


def relocations(moves: Iterable[Move], demo: Demonstration, objects: Objects) -> list[Move]:
    """The moves that leave their object elsewhere. An arm that passes over only shakes a box."""
    center = demo.steady.center
    return [
        move
        for move in moves
        if np.linalg.norm(center[move.last, move.mover] - center[move.first, move.mover])
        > objects.smallest_side(move.mover) / 2
    ]


def join_moves(moves: Iterable[Move], demo: Demonstration) -> list[Move]:
    """Join consecutive moves of one object, unless the second undoes the first."""
    joined: list[Move] = []
    for move in moves:
        if joined and joined[-1].mover == move.mover:
            track = demo.steady.center[:, move.mover]
            ends = track[[joined[-1].last, move.last]]
            out, back = np.linalg.norm(ends - track[joined[-1].first], axis=-1)
            if back > _RETURN * out:
                move = Move(move.mover, joined.pop().bouts + move.bouts)
        joined.append(move)
    return joined


def _stride(objects: Objects, node: int) -> float:
    """The least displacement that cannot be noise."""
    jitter, side = float(objects.jitter[node]), objects.smallest_side(node)
    # Very noisy 3-D boxes get less margin, which would swallow real moves. 2-D ones need it all.
    most = max(3 * jitter, side / 2) if objects.space == "3d" else np.inf
    return max(min(5 * jitter, most), 0.15 * side)


def _bouts(demo: Demonstration, objects: Objects, node: int) -> Iterator[tuple[int, int]]:
    """Runs of strides. Counting distance, not speed, treats slow and fast demonstrators alike."""
    times, track = demo.steady.times, demo.steady.center[:, node]
    marks = [0]
    for frame in range(1, len(track)):
        if np.linalg.norm(track[frame] - track[marks[-1]]) > _stride(objects, node):
            marks.append(frame)
    own = [
        index
        for index in range(1, len(marks))
        if not _rides(demo, objects, node, marks[index - 1], marks[min(index + 1, len(marks) - 1)])
        and not _rides(demo, objects, node, marks[index - 1], marks[index])
    ]
    if not own:
        return
    waits = np.diff(times[marks][own])
    pause = max(_PAUSE_SECONDS, 3 * float(np.median(waits))) if len(waits) else _PAUSE_SECONDS
    still = 2 * float(objects.jitter[node])
    for run in np.split(np.array(own), np.flatnonzero(waits > pause) + 1):
        before, first, last = marks[run[0] - 1], marks[run[0]], marks[run[-1]]
        after = marks[run[-1] + 1] if run[-1] + 1 < len(marks) else len(track)
        since = max(before, min(first - 1, np.searchsorted(times, times[first] - 2 * pause)))
        until = min(after, np.searchsorted(times, times[last] + 2 * pause, "right"))
        # Noise can complete the last stride after the object has stopped: look from the one before.
        nearly = max(marks[run[-1] - 1], first)
        yield (
            first - 1 - _frames_to_reach(track[since:first], track[since:first][::-1], still),
            nearly + _frames_to_reach(track[last:until], track[nearly:until], still),
        )


def _frames_to_reach(rest: np.ndarray, track: np.ndarray, still: float) -> int:
    away = np.linalg.norm(track - np.median(rest, axis=0), axis=-1)
    return int((away <= max(still, away.min())).argmax())


def _rides(demo: Demonstration, objects: Objects, node: int, first: int, last: int) -> bool:
    """Whether a larger object makes the same displacement, and so carries this one."""
    shift = demo.steady.center[last] - demo.steady.center[first]
    alike = np.linalg.norm(shift - shift[node], axis=-1) < 0.5 * np.linalg.norm(shift[node])
    bulk = objects.size[:, : objects.axes].prod(axis=-1)
    return bool((alike & (bulk > bulk[node])).any())
