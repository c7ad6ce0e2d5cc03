from dataclasses import replace

import numpy as np
import pytest

from onlooker.core.camera import Camera
from onlooker.core.scene_graph import Node, SceneGraph
from onlooker.perception.lifting import lift_graph

TABLE, TIMES = -0.03, np.arange(0, 8, 0.1)
OBLIQUE = Camera.looking_at((1.1, -0.4, 0.6), (0.5, 0, 0.05), 640, 480, vertical_fov=0.75)
STEEP = Camera.looking_at((0.7, 0.0, 0.9), (0.5, 0, 0), 640, 480, vertical_fov=0.75)
SIDEWAYS = replace(OBLIQUE, rotation=tuple((y, -x, z) for x, y, z in OBLIQUE.rotation))
CAN, TIN, BOWL = (0.05, 0.05, 0.06), (0.08, 0.08, 0.09), (0.16, 0.16, 0.06)
HERE, THERE = (0.5, -0.12), (0.45, 0.13)


def path(size, *feet):
    """Centres of what goes through `feet` from the second to the sixth second."""
    knots = np.linspace(2, 6, len(feet))
    lower = np.stack([np.interp(TIMES, knots, part) for part in np.transpose(feet)], axis=1)
    return size, lower + np.array([0, 0, TABLE + size[2] / 2])


def carried(start, end):
    return path(CAN, (*HERE, start), (*HERE, 0.17), (*THERE, 0.17), (*THERE, end))


def filmed(camera, **things):
    """Upright cylinders' boxes, with half a pixel of jitter."""
    ring = [(np.cos(a), np.sin(a), z) for a in np.arange(0, 6.3, 0.1) for z in (-1, 1)]
    points = np.stack([c[:, None] + np.multiply(ring, s) / 2 for s, c in things.values()], axis=1)
    pixels, random = camera.project(points) + 0.5, np.random.default_rng(0)
    low, high = (
        np.pad(random.normal(edge, 0.5) / (camera.width, camera.height), [(0, 0), (0, 0), (0, 1)])
        for edge in (pixels.min(axis=2), pixels.max(axis=2))
    )
    nodes = tuple(Node(name, name, "hand" if name == "hand" else "object") for name in things)
    ones = np.ones(low.shape[:2])
    quat = ones[..., None] * (1, 0, 0, 0)
    return SceneGraph(nodes, "2d", TIMES, (low + high) / 2, high - low, quat, ones, np.int8(ones))


def errors(camera, **things):
    lifted = lift_graph(filmed(camera, **things), camera, TABLE)
    assert lifted.space == "3d"
    true = np.stack([centers for _, centers in things.values()], axis=1)
    return np.linalg.norm(lifted.center - true, axis=-1), lifted


@pytest.mark.parametrize("camera", [OBLIQUE, STEEP, SIDEWAYS])
@pytest.mark.parametrize(("target", "level"), [(TIN, TIN[2]), (BOWL, 0)], ids=["onto", "into"])
def test_a_can_is_followed_through_the_air_to_its_support(camera, target, level):
    apart, lifted = errors(camera, can=carried(0, level), target=path(target, (*THERE, 0)))
    # From above, a height hardly shows.
    assert apart[[0, -1], 0].max() < 0.015 and apart.max() < (0.04 if camera is STEEP else 0.03)
    np.testing.assert_allclose(lifted.size[0, 0], CAN, atol=0.012)


def test_what_starts_on_another_object_is_not_put_behind_it():
    apart, _ = errors(OBLIQUE, can=carried(TIN[2], 0), tin=path(TIN, (*HERE, 0)))
    assert apart[[0, -1]].max() < 0.01


def test_a_hand_that_covers_it_as_it_lands_does_not_cost_the_support():
    can = CAN, np.pad(carried(0, TIN[2])[1][12:], [(0, 12), (0, 0)], "edge")
    graph = filmed(OBLIQUE, can=can, tin=path(TIN, (*THERE, 0)))
    graph.center[48:68, 0, 1] += 0.45 * graph.size[48:68, 0, 1]
    graph.size[48:68, 0, 1] *= 0.1
    np.testing.assert_allclose(
        lift_graph(graph, OBLIQUE, TABLE).center[-1, 0], can[1][-1], atol=0.01
    )


def test_held_up_is_told_from_pushed_away_by_size():
    size, lifted = path(CAN, (*HERE, 0), (*HERE, 0.15))
    sight = lifted - OBLIQUE.position
    pushed = OBLIQUE.position + sight * (sight[:1, 2:] / sight[:, 2:])
    for centers in (lifted, pushed):
        assert errors(OBLIQUE, can=(size, centers))[0].max() < 0.025


def test_a_hand_is_placed_by_what_it_carries():
    can = carried(0, 0)
    above = np.outer(0.05 + np.interp(TIMES, [0, 2], [0.15, 0]), (0, 0, 1))
    apart, _ = errors(OBLIQUE, can=can, hand=(TIN, can[1] + above))
    assert np.median(apart[:, 1]) < 0.02 and apart[:, 1].max() < 0.06


def test_gaps_stay_gaps_and_what_cannot_be_placed_is_absent(caplog):
    graph = filmed(OBLIQUE, can=carried(0, 0), lamp=path(CAN, (0, 0, 0.9)), lost=carried(0, 0))
    graph.state[:5, 0] = graph.state[30:40, 0] = graph.state[:, 2] = 0
    graph.center[graph.state == 0] = graph.size[graph.state == 0] = 0
    lifted = lift_graph(graph, OBLIQUE, TABLE)
    np.testing.assert_array_equal(lifted.state, graph.state * (1, 0, 0))
    assert np.isfinite(lifted.center).all() and "'lamp'" in caplog.text
    np.testing.assert_allclose(lifted.center[-1, 0], carried(0, 0)[1][-1], atol=0.01)
    assert lift_graph(graph[5:6], OBLIQUE, TABLE).state[0, 0] == 1


def test_a_camera_without_a_pose_is_refused():
    with pytest.raises(ValueError, match="pose"):
        lift_graph(filmed(OBLIQUE, can=carried(0, 0)), OBLIQUE.at_origin())
