"""A demonstration's scene graphs as an `.npz` file of plain arrays."""

from __future__ import annotations

from pathlib import Path
from typing import Any, get_args

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path, check_version
from onlooker.core.parsing import MALFORMED
from onlooker.core.scene_graph import ARRAY_FIELDS, Node, Role, SceneGraph, Space
from onlooker.runtime.archives import read_arrays

FORMAT_VERSION = 1

_NODE_KEYS = ("track_ids", "labels", "roles")
_KEYS = ("format_version", "space", *_NODE_KEYS, *ARRAY_FIELDS)


def write_graph(path: Path, graph: SceneGraph[np.ndarray]) -> None:
    arrays: dict[str, Any] = {name: np.asarray(getattr(graph, name)) for name in ARRAY_FIELDS}
    with atomic_path(path) as temporary:
        np.savez_compressed(
            temporary,
            format_version=FORMAT_VERSION,
            space=graph.space,
            track_ids=[node.track_id for node in graph.nodes],
            labels=[node.label for node in graph.nodes],
            roles=[node.role for node in graph.nodes],
            **arrays,
        )


def read_graph(path: Path) -> SceneGraph[np.ndarray]:
    try:
        stored = read_arrays(path, _KEYS, allow_pickle=False)
    except OnlookerError as error:
        raise _damaged(path, error.__cause__ or error) from error
    try:
        check_version(path, int(stored["format_version"]), FORMAT_VERSION)
        columns = [stored[name].tolist() for name in _NODE_KEYS]
        nodes = tuple(Node(*row) for row in zip(*columns, strict=True))
        space = stored["space"].item()
        arrays = {name: stored[name] for name in ARRAY_FIELDS}
        if space not in get_args(Space) or any(node.role not in get_args(Role) for node in nodes):
            raise ValueError("unknown space or role")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it holds numbers that are not finite")
        return SceneGraph(nodes, space, **arrays)
    except MALFORMED as error:
        raise _damaged(path, error) from error


def _damaged(path: Path, cause: BaseException) -> OnlookerError:
    return OnlookerError(
        f"{path} is damaged ({cause}). Delete it and run `onlooker detect` again, "
        "or record the episode again."
    )
