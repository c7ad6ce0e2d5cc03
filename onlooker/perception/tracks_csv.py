"""Tracks as a table, for spreadsheets and plots."""

from __future__ import annotations

import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from onlooker.core.files import atomic_path
from onlooker.core.scene_graph import NodeState, SceneGraph

_BOX_COLUMNS = ("x", "y", "z", "size_x", "size_y", "size_z")
_COLUMNS = ("episode", "time", "object", *_BOX_COLUMNS, "confidence", "state", "role")


def write_tracks(path: Path, graphs: Mapping[str, SceneGraph[np.ndarray]]) -> None:
    """One row for each episode, frame and object. A gap has empty box cells."""
    with atomic_path(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for episode, graph in graphs.items():
            boxes = np.concatenate([graph.center, graph.size], axis=-1)
            for frame, column in np.ndindex(*graph.state.shape):
                node, state = graph.nodes[column], NodeState(int(graph.state[frame, column]))
                is_gap = state == NodeState.ABSENT
                writer.writerow(
                    [
                        _as_text(episode),
                        f"{graph.times[frame]:.6f}",
                        _as_text(node.track_id),
                        *("" if is_gap else f"{value:.5f}" for value in boxes[frame, column]),
                        f"{graph.confidence[frame, column]:.3f}",
                        state.name.lower(),
                        node.role,
                    ]
                )


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
