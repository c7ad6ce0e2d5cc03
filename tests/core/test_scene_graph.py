from dataclasses import replace

import numpy as np
import pytest
import torch

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NODE_FIELDS, Node, SceneGraph, has_square_footprint

NODES = (Node("a", "cup"), Node("b", "cup"), Node("left", "hand", "hand"))


def random_graph(*shape):
    random = np.random.default_rng(0)
    parts = [random.random((*shape, 3, *tail)) for tail in [(3,), (3,), (4,), (), ()]]
    return SceneGraph(NODES, "3d", random.random(shape), *parts)


@pytest.mark.parametrize("shape", [(), (5,), (2, 3)])
@pytest.mark.parametrize("convert", [np.asarray, torch.as_tensor])
def test_select_picks_nodes_by_name(shape, convert):
    graph = random_graph(*shape)
    picked = graph.map(convert).select(["left", "a"])
    assert picked.nodes == (NODES[2], NODES[0])
    for name in NODE_FIELDS:
        assert np.array_equal(getattr(picked, name), getattr(graph, name).take([2, 0], len(shape)))


def test_indexing_takes_the_leading_axis():
    graph = random_graph(5)
    assert len(graph[1:4]) == 3
    assert graph[2].times == graph.times[2]
    assert np.array_equal(graph[::-1].center, graph.center[::-1])


def test_roles():
    assert random_graph().ids_with_role("object") == ("a", "b")
    assert random_graph().ids_with_role("hand") == ("left",)


def test_a_missing_name_lists_those_present():
    with pytest.raises(OnlookerError, match=r"'mug'.*a, b, left"):
        random_graph(2).select(["mug"])


@pytest.mark.parametrize("name", NODE_FIELDS)
def test_a_wrong_shape_is_refused(name):
    graph = random_graph(5)
    with pytest.raises(ValueError, match=name):
        replace(graph, **{name: getattr(graph, name)[:, :2]})


def test_repeated_ids_are_refused():
    with pytest.raises(ValueError, match="repeat"):
        replace(random_graph(5), nodes=(NODES[0],) * 3)


def test_square_footprints():
    assert has_square_footprint((0.04, 0.042, 0.2))
    assert not has_square_footprint((0.07, 0.05, 0.07))
