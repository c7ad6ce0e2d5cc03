import shutil
from dataclasses import replace

import mujoco
import pytest

import onlooker
from examples.own_task.film import film
from examples.own_task.scenes import Slide
from onlooker import OnlookerError
from onlooker.core.files import folder_contents
from onlooker.core.rig import Rig
from onlooker.envs.expert import Script
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks.drawer import Drawer
from onlooker.perception.store import add_episode, open_episodes
from onlooker.runtime.policy import Policy
from onlooker.workflows.own_task.scene import rig_shown, scene_task
from onlooker.workflows.reward import load_reward

RIG = replace(Rig(), camera=Rig().camera.scaled(0.5))


def test_rgbd_videos_alone_give_a_policy_that_stands_alone(tmp_path, brief_reward, sparse_films):
    videos, run = tmp_path / "videos", tmp_path / "run"
    film(Slide(), videos, takes=4, seed=5, rig=RIG)
    # In the frame of a robot that stands 3 cm above its table.
    calibration = (videos / "rig.toml").read_text()
    (videos / "rig.toml").write_text(calibration.replace("0.62]", "0.59]"))
    before = sorted(videos.iterdir())
    result = onlooker.teach(
        demos=videos, out=run, minutes=1e-3, num_envs=16, episodes=2, device="cpu"
    )
    assert sorted(videos.iterdir()) == before
    assert (result.stages, result.judged_by) == (1, "reward")
    assert [check.rate for check in result.judge_checks[:2]] == [1, 1]
    assert "the reward's own judgement" in result.report.read_text()

    model = mujoco.MjModel.from_xml_path(str(result.scene))
    assert model.joint("orange board").type == mujoco.mjtJoint.mjJNT_SLIDE
    assert model.geom("table").pos[2] == pytest.approx(-0.03, abs=0.002)

    # The file stands alone: it carries its scene, and the objects for the tracker.
    policy = shutil.move(result.policy, tmp_path / "alone.onnx")
    assert onlooker.evaluate(policy, episodes=2).judged_by == "reward"
    assert Policy(policy).metadata["things"].keys() >= {"orange board", "green box"}

    with pytest.raises(OnlookerError, match="begun with another --objects"):
        onlooker.teach(out=run, resume=True, objects="lid")
    (videos / "rig.toml").unlink()
    with pytest.raises(OnlookerError, match="calibration"):
        onlooker.teach(demos=videos, out=tmp_path / "uncalibrated")
    assert not folder_contents(tmp_path / "uncalibrated")


def test_the_drawers_demonstrator_succeeds_in_the_rebuilt_scene(drawer_run, tmp_path):
    learned, episodes = load_reward(drawer_run), open_episodes(drawer_run / "demos")
    demos = [(e.graph(), cuts) for e, cuts in zip(episodes, learned.segments, strict=True) if cuts]
    task = scene_task(tmp_path, learned.reward, demos, Rig(), None)
    simulation = Simulation(task, 16)
    script = Script(simulation.scene)
    Drawer().demonstrate(simulation.scene, script)
    assert not simulation.success().any()
    for step in range(int(script.seconds.max() / simulation.period)):
        simulation.step(script.command(step * simulation.period))
    assert Drawer().success(simulation.scene).float().mean() >= 0.8
    assert simulation.success().float().mean() >= 0.7


def test_without_depth_the_table_is_where_the_recordings_rig_put_it(tmp_path):
    episode = add_episode(tmp_path, source="plain", times=[0, 1], frames=None, camera=RIG.camera)
    rig = rig_shown(replace(episode, table_height=0.1), Rig())
    assert (rig.table_height, rig.arm.workspace_low[2]) == pytest.approx((0.1, 0.112))
    assert rig.camera == RIG.camera


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"task": "drawer", "scene": "scene.xml"}, "go with --demos"),
        ({"task": "drawer", "demos": ".", "scene": "scene.xml"}, "scene of its own"),
        ({"demos": ".", "scene": "missing.xml"}, "missing.xml cannot be read"),
        ({"demos": ".", "scene": "scene.xml"}, "scene.xml: .*not XML"),
        ({"demos": ".", "objects_file": "scene.xml"}, "objects file"),
        ({"task": "own"}, "--demos DIR"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scene.xml").write_text("<mujoco>")
    with pytest.raises(OnlookerError, match=cause):
        onlooker.teach(**arguments, out="run")
    assert not (tmp_path / "run").exists()
