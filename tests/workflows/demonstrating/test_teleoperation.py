import numpy as np
import pytest

from onlooker.envs.expert import Script
from onlooker.envs.rotations import yaw_of
from onlooker.perception.store import open_episodes
from onlooker.workflows.demonstrating import teleoperation
from onlooker.workflows.demonstrating.sitting import Sitting
from onlooker.workflows.demonstrating.teleoperation import STEP_METRES, STEP_RADIANS, Teleoperation


@pytest.fixture
def sit(tmp_path, monkeypatch):
    monkeypatch.setattr(teleoperation.time, "sleep", lambda seconds: None)
    (tmp_path / "rig.toml").write_text("[camera]\nwidth = 161\nheight = 121")
    sittings = []

    def sit(depth=False):
        feed = Teleoperation("drawer", tmp_path / "demos", tmp_path / "rig.toml", 0, depth)
        sittings.append(Sitting(feed, tmp_path / "demos"))
        return feed, sittings[-1]

    yield sit
    for sitting in sittings:
        sitting.close()


def test_the_task_can_be_done_with_the_keys_alone(tmp_path, sit):
    feed, sitting = sit()
    sitting.step("r")
    scene = feed.simulation.scene
    script = Script(scene)
    feed.simulation.task.demonstrate(scene, script)
    asked = np.r_[scene.arm.position[0], yaw_of(scene.arm.quat_wxyz)]
    steps = np.array([STEP_METRES] * 3 + [STEP_RADIANS])
    for time in np.arange(0, float(script.seconds), 0.1):
        wanted = script.command(time)
        counts = np.round((np.r_[wanted.position[0], yaw_of(wanted.quat_wxyz)] - asked) / steps)
        asked += counts * steps
        axes = zip(("ki", "lj", "uo", "nm"), counts.astype(int).tolist(), strict=True)
        sitting.step("".join(keys[n < 0] * abs(n) for keys, n in axes) + "hg"[bool(wanted.grasp)])
    assert "The task is done" in sitting.status
    sitting.step("s")
    assert "not done" not in sitting.status

    (episode,) = open_episodes(tmp_path / "demos")
    graph, frames = episode.graph(), list(episode.frames())
    assert (episode.task, graph.space, graph.state.all()) == ("drawer", "3d", True)
    np.testing.assert_allclose(np.diff(episode.times), 0.1)
    column, row = episode.camera.project(graph.center[0, graph.index("cube")]).round().astype(int)
    assert frames[0][row, column, 0] > 1.5 * frames[0][row, column, 1], "the cube is red"
    apart = graph.center[-1, graph.index("cube")] - graph.center[-1, graph.index("drawer")]
    assert np.linalg.norm(apart) < 0.08


def test_practice_and_redo_come_back_to_the_same_scene_and_a_save_brings_another(tmp_path, sit):
    _, sitting = sit(depth=True)
    opening = sitting.step("").graph.center[0]
    for keys in ["uuuuuu", "uuuuuu", "r", "lll", "lll", "d", "r", "", "", "s"]:
        view = sitting.step(keys)
    assert "The task is not done" in sitting.status
    (episode,) = open_episodes(tmp_path / "demos")
    np.testing.assert_array_equal(episode.graph().center[0], opening)
    assert [depth.any() for depth in episode.depths()] == [True] * 3
    assert np.abs(sitting.step("").graph.center[0] - opening).max() > 0.02
    assert (view.preview()[:, :161] != view.colour()[:120]).any(), "boxes are drawn"


def test_the_hand_stops_when_a_burst_of_keys_does(sit):
    _, sitting = sit()
    start = sitting.step("").graph.center[0, -1]
    *_, view = (sitting.step(keys) for keys in ["l" * 200, *[""] * 10])
    np.testing.assert_allclose(view.graph.center[0, -1] - start, (0, 0.05, 0), atol=0.005)
