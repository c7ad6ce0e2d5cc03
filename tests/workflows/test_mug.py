import json
import math

import pytest
import trimesh

import onlooker
from onlooker import OnlookerError
from onlooker.core.files import LOCK_NAME
from onlooker.core.rig import mug_rig
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.loader import load_mug
from onlooker.perception.video import read_video
from onlooker.policies.grasping.driver import MugPolicy
from onlooker.policies.grasping.episodes import PoseError
from onlooker.policies.grasping.evaluation import run_trials, unseen_mugs
from onlooker.policies.library import find_policy
from onlooker.workflows.run_folder import DEFAULT_WORLDS

RAISED_TABLE = """
table_height = 0.04
[camera]
position = [0.8, 0.1, 0.85]
look_at = [0.52, 0.0, 0.08]
"""


@pytest.fixture
def few_mugs(monkeypatch, sparse_films):
    """For runs that are too short to learn anything."""
    monkeypatch.setattr("onlooker.policies.grasping.training._MUGS", 20)
    monkeypatch.setattr("onlooker.policies.grasping.distilling._MUGS_PER_JOB", 8)
    monkeypatch.setattr("onlooker.envs.mugs.worlds.TIME_LIMIT", 1.0)
    monkeypatch.setitem(DEFAULT_WORLDS, "cpu", 16)


def test_the_bundled_policy_lifts_unseen_mugs_either_way_up():
    found = onlooker.evaluate("mug", episodes=104, seed=4321)
    assert min(found.upright, found.inverted) >= 0.94
    assert [mug.episodes for mug in found.mugs] == [2] * 4 + [1] * 96
    assert found.left_out < 0.05


def test_it_lifts_real_mugs_and_passes_over_the_cup(data):
    found = onlooker.evaluate("mug", mugs=data / "mugs", episodes=54)
    assert len(found.mugs) == 9 and found.success_rate >= 0.9
    assert "no handle" in found.skipped["no_handle_cup.stl"]
    with pytest.raises(OnlookerError, match="no handle"):
        onlooker.evaluate("mug", mugs=data / "mugs" / "no_handle_cup.stl")


def test_a_users_mug_and_rig_give_a_report(tmp_path):
    mesh, rig, report = tmp_path / "<b>mine.stl", tmp_path / "rig.toml", tmp_path / "mine.html"
    generate_mugs(1, seed=8)[0].mesh.copy().apply_scale(1000).export(mesh)
    rig.write_text(RAISED_TABLE)
    found = onlooker.evaluate("mug", mugs=[mesh], rig=rig, report=report, episodes=10)
    assert found.success_rate >= 0.9 and found.mugs[0].name == "<b>mine"
    page = report.read_text()
    assert "&lt;b&gt;mine" in page and "<b>mine" not in page and "<video" in page
    with pytest.raises(OnlookerError, match="already exists"):
        onlooker.evaluate("mug", report=report)
    assert report.read_text() == page


def test_the_policy_gets_the_estimated_frame_and_not_the_simulators():
    wrong = PoseError(0.15, math.pi)
    trials = run_trials(find_policy("mug"), unseen_mugs(0), 6, 0, pose_error=wrong)
    assert not any(trial.success for trial in trials)


def test_a_film_ends_with_the_lift(tmp_path):
    result = onlooker.play("mug", video=tmp_path / "mug.mp4", episodes=2)
    assert (result.episodes, result.successes) == (2, 2)
    assert 80 < len(list(read_video(result.video))) < 200


def test_a_short_run_keeps_its_rig_and_resumes(tmp_path, few_mugs):
    run, rig = tmp_path / "run", tmp_path / "rig.toml"
    rig.write_text(RAISED_TABLE)

    def interrupt(step, fraction, note):
        if "steps/s" in note:
            raise KeyboardInterrupt

    settings = {"out": run, "minutes": 1e-9, "num_envs": 16, "episodes": 1, "device": "cpu"}
    with pytest.raises(KeyboardInterrupt):
        onlooker.train("mug", rig=rig, **settings, progress=interrupt)
    (tmp_path / "other.toml").write_text("table_height = 0.01")
    with pytest.raises(OnlookerError, match="another rig"):
        onlooker.train("mug", rig=tmp_path / "other.toml", resume=True, **settings)
    with pytest.raises(OnlookerError, match="not begun by `teach`"):
        onlooker.teach(out=run, resume=True)

    result = onlooker.train("mug", resume=True, **settings)
    assert result.steps == 2 * 16 * 16 and result.success_rate == 0
    assert MugPolicy(result.policy).rig.table_height == 0.04
    assert json.loads((run / "evaluation.json").read_text())["inverted"] is None
    assert "Over the table" in result.report.read_text()


@pytest.mark.parametrize("resume", [False, True])
def test_a_run_that_died_before_its_settings_begins_with_the_mug_rig(tmp_path, monkeypatch, resume):
    def stop(run, rig, **_):
        assert rig == mug_rig()
        raise KeyboardInterrupt

    monkeypatch.setattr("onlooker.workflows.mug.train.train_student", stop)
    (tmp_path / LOCK_NAME).touch()
    with pytest.raises(KeyboardInterrupt):
        onlooker.train("mug", out=tmp_path, resume=resume, device="cpu")


def test_the_benchmark_gives_every_variant_one_budget(tmp_path, few_mugs):
    result = onlooker.bench("mug", out=tmp_path, steps=1000, episodes=1, device="cpu")
    policies = [MugPolicy(path).metadata for path in tmp_path.glob("*/policy.onnx")]
    assert len({tuple(policy["mug_frame"].values()) for policy in policies}) == 4
    assert {policy["source"]["steps"] for policy in policies} == {result.steps}
    assert (len(result.variants), len(result.pose_error)) == (4, 5)
    with pytest.raises(OnlookerError, match="steps 1000, not 500"):
        onlooker.bench("mug", out=tmp_path, steps=500, resume=True)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda at: onlooker.teach("mug", out=at / "run"), "onlooker train mug"),
        (lambda at: onlooker.record("mug", at / "run"), "onlooker train mug"),
        (lambda at: onlooker.train("mug", reward=at, out=at / "run"), "Drop --reward"),
        (lambda at: onlooker.train("mug", rig=at / "broken.obj", out=at / "run"), "as a rig"),
        (lambda at: onlooker.train("drawer", out=at / "run"), "--reward RUN"),
        (lambda at: onlooker.evaluate("mug", mugs=at / "broken.obj"), "broken.obj"),
        (lambda at: onlooker.evaluate("mug", mugs=at), "broken.obj"),
        (lambda at: onlooker.evaluate("mug", mugs=at / "absent.stl"), "absent.stl"),
        (lambda at: onlooker.evaluate("drawer", mugs=at), "--mugs is for mug"),
        (lambda at: onlooker.play("mug", mugs=at, video=at / "run" / "a.mp4"), "broken.obj"),
        (lambda at: onlooker.bench("cup", out=at / "run"), "no benchmark"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, call, cause):
    (tmp_path / "broken.obj").write_text("v 1 2\nf 1 2 3 nonsense")
    with pytest.raises(OnlookerError, match=cause):
        call(tmp_path)
    assert not (tmp_path / "run").exists()


def test_a_table_below_the_base_is_reached(tmp_path):
    (tmp_path / "low.toml").write_text("table_height = -0.05")
    found = onlooker.evaluate("mug", rig=tmp_path / "low.toml", episodes=20)
    assert found.success_rate >= 0.9 and found.left_out < 0.05


def test_a_scan_with_a_speck_and_a_byte_order_mark_is_the_same_mug(tmp_path):
    mug = generate_mugs(1, seed=8)[0]
    speck = trimesh.creation.box([0.002] * 3).apply_translation((-0.01, 0, -0.03))
    text = trimesh.util.concatenate([mug.mesh, speck]).export(file_type="obj", header=None)
    (tmp_path / "scan.obj").write_text(text.lstrip(), "utf-8-sig")
    assert load_mug(tmp_path / "scan.obj").height == pytest.approx(mug.height, abs=0.001)
