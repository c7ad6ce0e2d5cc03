import json
import shutil

import gymnasium
import numpy as np
import pytest
from PIL import Image

import onlooker
import onlooker.envs
from onlooker import OnlookerError
from onlooker.cli.main import main
from onlooker.envs.rooms.camera import BODY_CAMERA
from onlooker.envs.rooms.layouts import draw_room
from onlooker.envs.rooms.picture import picture
from onlooker.perception.video import read_video
from onlooker.policies.library import find_generator, find_policy, task_of
from onlooker.policies.motion.acting.figure import figure_of
from onlooker.policies.motion.acting.moves import act_move
from onlooker.policies.motion.clips.clip import Clip, Origin
from onlooker.policies.motion.clips.store import add_clips
from onlooker.policies.motion.errands.evaluation import trial_of
from onlooker.policies.motion.generation import training as generator_training
from onlooker.policies.motion.generation.decoder import training as decoder_training
from onlooker.policies.motion.generation.generator import Generator
from onlooker.runtime.blending import heading_of
from onlooker.runtime.motion_file import read_motion


@pytest.fixture(scope="module")
def room():
    rooms = (draw_room("sit", np.random.default_rng([92, number])) for number in range(99))
    return next(r for r in rooms if all(t.group != "ball" for t in r.things) and not r.has_rival)


@pytest.fixture
def photo(room, tmp_path):
    pixels = picture(room.things, room.looks, BODY_CAMERA.scaled(2.5))
    Image.fromarray(pixels).save(tmp_path / "view.png")
    return tmp_path / "view.png"


def test_generate_writes_a_motion_that_ends_on_the_seat(room, photo, tmp_path, capfd):
    out = tmp_path / "sit.npz"
    line = ["generate", f"--image={photo}", "--text=Take a seat!", f"--out={out}", "--json"]
    assert main(line) == 0
    printed, motion = json.loads(capfd.readouterr().out), read_motion(out)
    assert (printed["frames"], printed["skill"]) == (len(motion), "sit")
    assert not any("unlike" in warning for warning in printed["warnings"])
    assert printed["seconds"] == pytest.approx(motion.seconds)
    assert np.linalg.norm(motion.root_pos[-1, :2] - room.target.front) < 0.3
    assert motion.root_pos[-1, 2] == pytest.approx(room.target.top + 0.13, abs=0.06)
    assert main(line) == 2
    assert "already exists" in capfd.readouterr().err


def test_a_picture_as_people_save_it_gives_the_same_place(photo, tmp_path):
    upright, exif = Image.open(photo), Image.Exif()
    exif[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "phone.JPG", exif=exif)
    upright.convert("RGBA").crop((0, 60, 640, 420)).save(tmp_path / "wide.png")
    found = [
        onlooker.generate(tmp_path / name, "sit down", tmp_path / f"{name}.npz", samples=1).target
        for name in ("view.png", "phone.JPG", "wide.png")
    ]
    assert np.ptp([(seat.x, seat.y) for seat in found], axis=0).max() < 0.12


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("do a backflip", "no skill for 'do a backflip'"),
        ("kick the ball", "sees no ball"),
        ("do not sit down", "no skill"),
        (" ", "empty"),
    ],
)
def test_what_it_cannot_do_gets_no_motion(photo, tmp_path, text, cause):
    with pytest.raises(OnlookerError, match=cause):
        onlooker.generate(photo, text, tmp_path / "no.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["view.png"]


def test_bad_files_are_named(photo, tmp_path):
    (tmp_path / "cut.png").write_bytes(photo.read_bytes()[:3000])
    (tmp_path / "words.jpg").write_text("not a picture")
    Image.fromarray(np.full((48, 64), 800, np.uint16)).save(tmp_path / "depth.png")
    Image.new("RGB", (8, 8)).save(tmp_path / "dot.png")
    causes = dict.fromkeys(["cut.png", "words.jpg", "absent.png"], "cannot be read")
    for name, cause in (
        causes | {"depth.png": "looks like a depth", "dot.png": "has 8 x 8"}
    ).items():
        with pytest.raises(OnlookerError, match=f"{name} {cause}"):
            onlooker.generate(tmp_path / name, "sit down", tmp_path / "no.npz")
    shutil.copy(find_policy("g1-sit"), tmp_path / "policy.onnx")
    with pytest.raises(OnlookerError, match=r"holds no generator\.safetensors"):
        onlooker.evaluate(tmp_path)
    (tmp_path / "generator.safetensors").write_bytes(find_generator("g1-sit").read_bytes()[:9999])
    with pytest.raises(OnlookerError, match=r"generator\.safetensors cannot be read"):
        onlooker.generate(photo, "sit down", tmp_path / "no.npz", policy=tmp_path)


@pytest.mark.parametrize(("episode", "text"), [(24, "sit down"), (35, "kick the ball")])
def test_a_robot_s_own_hand_in_a_real_frame_is_no_seat_or_ball(data, tmp_path, episode, text):
    frame = next(read_video(data / "videos" / "g1_pick_bottle" / f"episode_{episode:06}.mp4")).image
    Image.fromarray(frame).save(tmp_path / "real.png")
    with pytest.raises(OnlookerError, match=r"sees no .* unlike the rendered rooms"):
        onlooker.generate(tmp_path / "real.png", text, tmp_path / "no.npz")


def test_the_bundled_chain_runs_each_errand_in_physics():
    found = onlooker.evaluate("g1-errands", episodes=8, seed=5)
    assert [scene.name for scene in found.scenes] == ["g1-avoid", "g1-kick", "g1-sit", "g1-box"]
    assert min(scene.rate for scene in found.scenes) > 0
    assert found.success_rate >= 0.75


def test_another_room_s_picture_leads_nowhere():
    assert trial_of("kick", 0, 5, "shuffled-images").shown == trial_of("kick", 1, 5).room
    assert (
        onlooker.evaluate("g1-kick", episodes=4, seed=5, variant="shuffled-images").success_rate
        == 0
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("eval g1-kick --variant jitter", "unseen-kinds"),
        ("eval g1-kick --motions a.npz", "--motions is for"),
        ("train mug --clips a", "--clips is for"),
        ("train mug --model a", "--model is for"),
        ("train g1-kick --base track", "is for track"),
        ("train g1-kick --base g1-kick --clips a --rig b", "--rig would do nothing"),
        ("train g1-kick --clips nowhere", "nowhere"),
        ("teach g1-kick", "onlooker train g1-kick"),
    ],
)
def test_bad_flags_leave_nothing_behind(line, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(line.split()) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_short_run_makes_every_part_and_resumes(tmp_path):
    def interrupt(step, fraction, note):
        if step.startswith("decoder"):
            raise KeyboardInterrupt

    options = {"out": tmp_path / "run", "num_envs": 16, "episodes": 1, "device": "cpu"}
    with pytest.raises(KeyboardInterrupt):
        onlooker.train("g1-kick", minutes=0.1, progress=interrupt, **options)
    tokeniser = (tmp_path / "run" / "parts" / "tokeniser.safetensors").read_bytes()
    result = onlooker.train("g1-kick", minutes=1e-9, resume=True, **options)
    assert (tmp_path / "run" / "parts" / "tokeniser.safetensors").read_bytes() == tokeniser
    assert result.steps > 0
    assert "Root after 5 s" in result.report.read_text("utf-8")
    assert Generator.load(find_generator(tmp_path / "run")).notes["takes"] >= 8

    # Tuning began from the tracker that works, and not from nothing.
    shutil.copy(find_generator("g1-kick"), tmp_path / "run")
    assert "it fell" not in onlooker.evaluate(tmp_path / "run", episodes=1).failures


def test_a_run_that_died_before_its_settings_keeps_to_its_minutes(tmp_path, monkeypatch):
    def stop(job, *_):
        assert job.seconds < 60
        raise KeyboardInterrupt

    monkeypatch.setattr("onlooker.workflows.errands.train.train_generator", stop)
    with pytest.raises(KeyboardInterrupt):
        onlooker.train("g1-kick", out=tmp_path, minutes=1, resume=True, device="cpu")


def test_clips_teach_a_base_a_new_move_and_it_keeps_its_errands(tmp_path, photo, monkeypatch):
    monkeypatch.setattr(decoder_training, "_PHASES", {"only": (1, 100, 0.5)})
    monkeypatch.setattr(decoder_training, "_BATCH", 64)
    monkeypatch.setattr(generator_training, "_TAKES", 20)
    human = figure_of(act_move("turn left", np.random.default_rng(0)))
    origin = Origin("take", 0, human.seconds)
    add_clips(tmp_path / "clips", [Clip(human, "do the twirl", "take", origin=origin)])
    run = tmp_path / "run"
    onlooker.train("g1-sit", base="g1-errands", clips=tmp_path / "clips", out=run, episodes=1)
    assert task_of(run) == "g1-sit"
    assert onlooker.generate(photo, "sit down", tmp_path / "sit.npz", policy=run).skill == "sit"
    twirl = onlooker.generate(photo, "do the twirl", tmp_path / "twirl.npz", policy=run)
    assert "from recordings" in twirl.warnings[0]
    assert heading_of(read_motion(twirl.out).root_quat_wxyz[-1]) > 0.8
    with pytest.raises(OnlookerError, match="no skill"):
        onlooker.generate(photo, "do the twirl", tmp_path / "before.npz")


def test_gymnasium_gives_pictures_and_sentences_and_ends_with_a_fall():
    worlds = gymnasium.make_vec("onlooker/g1-errands-v0", 2)
    first, _ = worlds.reset(seed=1)
    assert first in worlds.observation_space
    again, _ = worlds.reset(seed=1)
    assert again["sentence"] == first["sentence"]
    np.testing.assert_array_equal(again["image"], first["image"])
    steps = [worlds.step(np.full((2, 29), -0.6, np.float32)) for _ in range(100)]
    ends = np.array([terminated for _, _, terminated, _, _ in steps])
    assert ends.any(0).all()
    assert not any(reward.any() for _, reward, *_ in steps)
    assert (steps[ends[:, 0].argmax() + 1][0]["odometry_pos"][0, 2]) > 0.7
    single, _ = gymnasium.make("onlooker/g1-sit-v0").reset(seed=0)
    assert single["image"].shape == (192, 256, 3)
