import numpy as np
import pytest

from onlooker.core.camera import Camera
from onlooker.core.scene_graph import Node, NodeState, SceneGraph
from onlooker.perception.preview import write_preview
from onlooker.perception.quality import quality_of
from onlooker.perception.store import add_episode
from onlooker.perception.video import read_video

TIMES = np.arange(60) / 15
CAMERA = Camera.looking_at((1.0, 0.0, 0.6), (0.4, 0.0, 0.0), 160, 120, 0.9)
CARRIED = np.interp(TIMES, [1, 3], [0.2, 0.6])


@pytest.fixture
def episode(tmp_path):
    frames = [np.zeros((120, 160, 3), np.uint8)] * len(TIMES)
    return add_episode(tmp_path, source="dark", times=TIMES, frames=frames, camera=CAMERA)


def graph_of(space, *paths, state=NodeState.SEEN):
    """Boxes of side 0.1, each at the x of its path."""
    shape = (len(TIMES), len(paths))
    center = np.zeros((*shape, 3))
    center[..., 0], center[..., 1] = np.transpose(paths), 0.5 if space == "2d" else 0.1
    return SceneGraph(
        tuple(Node(f"box {number}", "box") for number in range(len(paths))),
        space,
        TIMES,
        center,
        np.full((*shape, 3), (0.1, 0.1, 0.1 * (space == "3d"))),
        np.tile([1.0, 0, 0, 0], (*shape, 1)),
        np.ones(shape),
        np.broadcast_to(np.reshape(state, (-1, 1)), shape),
    )


@pytest.mark.parametrize("space", ["2d", "3d"])
@pytest.mark.parametrize(
    ("paths", "state", "verdict", "fault"),
    [
        ([CARRIED], 1, "good", ""),
        ([CARRIED], 1, "doubtful", "jitters"),
        ([np.where(TIMES < 2, 0.2, 0.6)], 1, "doubtful", "jumps once"),
        ([CARRIED], 1, "doubtful", "changes size"),
        ([CARRIED], TIMES < 3, "doubtful", "missing from 25%"),
        ([CARRIED], TIMES < 1, "bad", "missing from 75%"),
        ([CARRIED], 1 + (TIMES >= 2), "doubtful", "hidden in 50%"),
        ([CARRIED, CARRIED + 0.01], 1, "doubtful", "seem to be one thing"),
    ],
)
def test_each_fault_is_named(episode, space, paths, state, verdict, fault):
    graph = graph_of(space, *paths, state=np.asarray(state, int))
    if fault == "jitters":
        graph.center[:] += np.random.default_rng(0).normal(0, 0.02, graph.center.shape)
    if fault == "changes size":
        graph.size[20:30] /= 3
    quality = quality_of(episode, graph)
    assert quality.verdict == verdict
    assert len(quality.faults) == bool(fault) and fault in "".join(quality.faults)


@pytest.mark.parametrize("space", ["2d", "3d"])
def test_the_preview_draws_a_box_where_the_camera_sees_it(episode, space):
    graph = graph_of(space, CARRIED)
    frames = list(read_video(write_preview(episode, graph)))
    np.testing.assert_allclose([frame.time for frame in frames], TIMES, atol=1e-3)
    for index in (0, -1):
        center = graph.center[index, 0]
        x, y = 3 * CAMERA.project(center) if space == "3d" else center[:2] * (480, 360)
        lit = np.flatnonzero(frames[index].image[round(y)].max(axis=1) > 80)
        assert (lit[0] + lit[-1]) / 2 == pytest.approx(x, abs=5)
