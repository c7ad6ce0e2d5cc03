import json
import shutil
import tarfile

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from onlooker import OnlookerError, import_demonstrations
from onlooker.cli.main import main
from onlooker.envs.rooms.camera import BODY_CAMERA, moved
from onlooker.envs.rooms.layouts import draw_room
from onlooker.envs.rooms.picture import picture
from onlooker.perception.store import open_episodes
from onlooker.perception.video import Frame, write_timed_video, write_video
from onlooker.policies.motion.clips.store import read_clips

OFFSET = 1.3
SPEED = 0.2
SENTENCES = "start,end,sentence\n1.5,4,look round\n6.02,7.5,walk on\n"
LIMBS = (
    {"UpLeg": (0, 0.09, -0.05), "Leg": (0, 0, -0.43), "Foot": (0, 0, -0.4), "ToeBase": (0.1, 0, 0)},
    {"Arm": (0, 0.18, 0.45), "ForeArm": (0, 0, -0.28), "Hand": (0, 0, -0.25)},
)
wandering = CubicSpline(
    np.arange(-5, 115) * 0.4, np.random.default_rng(0).normal(0, (6, 3, 3), (120, 3))
)


def swaying(times):
    return np.sin(2 * np.pi * np.asarray(times)[..., None]) * (6, 2, 3)


def write_bvh(path, start=OFFSET, seconds=7.0, angles=wandering, stated_fps=60):
    """A stiff figure whose place along x tells the time on the video's clock."""
    tree = ""
    for side, sign in (("Left", 1), ("Right", -1)):
        for limb in LIMBS:
            for name, (x, y, z) in limb.items():
                tree += f"JOINT {side}{name}\n{{\nOFFSET {x} {sign * y} {z}\nCHANNELS 0\n"
            tree += "}\n" * len(limb)
    times = start + np.arange(round(60 * seconds) + 1) / 60
    rows = np.c_[SPEED * times, 0 * times, 0 * times + 0.95, angles(times)]
    channels = "Xposition Yposition Zposition Zrotation Yrotation Xrotation"
    path.write_text(
        f"HIERARCHY\nROOT Hips\n{{\nOFFSET 0 0 0\nCHANNELS 6 {channels}\n{tree}}}\nMOTION\n"
        f"Frames: {len(rows)}\nFrame Time: {1 / stated_fps}\n"
        + "".join(" ".join(map(str, row)) + "\n" for row in rows)
    )
    return path


def view(things, time, angles=wandering):
    turn = Rotation.from_euler("ZYX", angles(time), degrees=True)
    shift = (SPEED * time, 0, 0.95) - turn.apply((0, 0, 0.95))
    return picture(things, 3, moved(BODY_CAMERA.scaled(0.5), turn.as_matrix(), shift))


@pytest.fixture(scope="module")
def things():
    return draw_room("sit", np.random.default_rng(1)).things


@pytest.fixture(scope="module")
def video(things, tmp_path_factory):
    """Eight seconds, at 30 frames a second and then at 15."""
    path = tmp_path_factory.mktemp("filmed") / "take.mp4"
    times = np.r_[np.arange(90) / 30, 3 + np.arange(76) / 15]
    write_timed_video(path, (Frame(time, view(things, time)) for time in times))
    return path


@pytest.fixture
def run(video, tmp_path):
    def run(motion=None, sentences=SENTENCES, video=video, **flags):
        motion = motion or write_bvh(tmp_path / "take.bvh")
        (tmp_path / "take.csv").write_text(sentences)
        return import_demonstrations(
            video, tmp_path / "clips", motion=motion, sentences=tmp_path / "take.csv", **flags
        )

    return run


def span_of(clip):
    return clip.human.part("hip")[[0, -1], :, 0].mean(1) / SPEED


def blank(path, seconds, shape=(32, 32)):
    write_video(path, np.full((2 * seconds + 1, *shape, 3), 90, np.uint8), 2)
    return path


@pytest.mark.parametrize("start", [OFFSET, -0.7])
def test_image_sentence_and_motion_are_of_the_same_moment(run, things, tmp_path, start):
    motion = write_bvh(tmp_path / "take.bvh", start, 8.5)
    result = run(motion)
    assert result.offset == pytest.approx(start, abs=0.04)
    assert result.correlation > 0.8
    assert not result.warnings
    clips = read_clips(tmp_path / "clips")
    assert [(c.sentence, c.source) for c in clips] == [("look round", "take"), ("walk on", "take")]
    np.testing.assert_allclose([span_of(c) for c in clips], [(1.5, 4), (6.02, 7.5)], atol=0.06)
    for clip, shown in zip(clips, (1.5, 6.0), strict=True):
        near = [view(things, shown + step) for step in (-1 / 15, 0, 1 / 15)]
        assert np.abs(np.array(near, float) - clip.image).mean((1, 2, 3)).argmin() == 1
        probes = [(1, 0.3, 0), (3, -1, 0.5)]
        np.testing.assert_allclose(
            clip.camera.project(probes), BODY_CAMERA.scaled(0.5).project(probes), atol=1e-6
        )


def test_a_recording_imported_again_is_kept_once_and_corrected(run, video, tmp_path):
    run(offset=1.2)
    assert "kept once: 2" in run(offset=1.2).warnings[0]
    copy = shutil.copy(video, tmp_path / "renamed.mp4")
    assert "replaced: 2" in run(video=copy, offset=OFFSET).warnings[0]
    run(sentences="4,6,turn")
    starts = [span_of(clip)[0] for clip in read_clips(tmp_path / "clips")]
    np.testing.assert_allclose(starts, (1.5, 6.02, 4), atol=0.04)


@pytest.mark.parametrize(
    ("motion", "flags", "cause"),
    [
        ({}, {"offset": -OFFSET}, r"contradicts.*Give --offset 1\.[23]"),
        ({"stated_fps": 120}, {}, "not 120. Give --fps 60 "),
        ({"stated_fps": 30}, {"offset": OFFSET}, "not 30. Give --fps 60 "),
        ({"stated_fps": 63}, {}, r"drift apart by 0\.3 s"),
        ({"start": 20}, {}, "durations differ.*8.0 s and the motion 7.0 s"),
        ({}, {"sentences": "0,3,walk"}, "line 1, .* motion runs from 1.3 to 8.3 s"),
        ({}, {"sentences": "7,9,walk"}, "video lasts 8.0 s"),
        ({}, {"offset": float("nan")}, "--offset cannot be"),
        ({}, {"depth": "none"}, "--depth is not for clips"),
    ],
)
def test_mismatched_clocks_are_named(run, tmp_path, motion, flags, cause):
    with pytest.raises(OnlookerError, match=cause):
        run(write_bvh(tmp_path / "take.bvh", **motion), **flags)
    assert not (tmp_path / "clips").exists()


def test_the_true_rate_mends_a_wrong_one(run, tmp_path):
    result = run(write_bvh(tmp_path / "take.bvh", stated_fps=120), fps=60)
    assert result.offset == pytest.approx(OFFSET, abs=0.04)


def test_a_steady_sway_does_not_decide_the_offset(run, things, tmp_path):
    video = tmp_path / "sway.mp4"
    write_video(video, (view(things, time, swaying) for time in np.arange(121) / 15), 15)
    motion = write_bvh(tmp_path / "take.bvh", 2, 4, swaying)
    with pytest.raises(OnlookerError, match="does not show when"):
        run(motion, "2,5,sway", video)
    assert "unchecked" in run(motion, "2,5,sway", video, offset=2).warnings[0]


def test_equal_durations_start_together_and_a_long_span_is_cut(run, tmp_path):
    motion = write_bvh(tmp_path / "take.bvh", 0, 45)
    result = run(motion, "0,45,stroll", blank(tmp_path / "wall.mp4", 45))
    assert (result.offset, result.correlation) == (0, None)
    assert "start together" in result.warnings[0]
    assert "cut into pieces" in result.warnings[1]
    spans = [span_of(clip) for clip in read_clips(tmp_path / "clips")]
    np.testing.assert_allclose(spans, [(0, 15), (15, 30), (30, 45)], atol=0.05)


def test_the_rig_gives_the_camera_of_the_shrunk_image(run, tmp_path):
    rig = tmp_path / "rig.toml"
    rig.write_text(
        "[camera]\nposition = [0.1, 0, 1.3]\nlook_at = [2, 0, 0]\nwidth = 2048\nheight = 1152\n"
        "fx = 1200\nfy = 1200\ncx = 1023.5\ncy = 575.5\n"
    )
    run(None, "0,2,walk", blank(tmp_path / "wide.mp4", 2, (576, 1024)), offset=0, rig=rig)
    (clip,) = read_clips(tmp_path / "clips")
    assert (clip.image.shape, clip.camera.fx) == ((288, 512, 3), 300)
    np.testing.assert_allclose(clip.camera.project((2, 0, 0)), (255.5, 143.5))


def test_clips_and_demonstrations_are_kept_apart(tmp_path):
    video, motion = blank(tmp_path / "a.mp4", 1), write_bvh(tmp_path / "take.bvh")
    demos, clips, captions = tmp_path / "demos", tmp_path / "clips", tmp_path / "captions.csv"
    captions.write_text("take,walk")
    import_demonstrations(video, demos)
    import_demonstrations(motion, clips, sentences=captions)
    for path, out, flags, cause in [
        (motion, demos, {"sentences": captions}, "no folder of clips"),
        (video, clips, {}, "holds clips"),
        (clips, demos, {}, "holds clips"),
        (video, clips, {"sentences": captions}, "--motion"),
        (video, clips, {"motion": motion}, "--motion goes with --sentences"),
        (motion, clips, {}, "--sentences"),
    ]:
        with pytest.raises(OnlookerError, match=cause):
            import_demonstrations(path, out, **flags)
    assert len(open_episodes(demos)) == len(read_clips(clips)) == 1


def test_captioned_motions_are_added_all_or_not_at_all(tmp_path, capsys):
    for name, seconds in (("long", 30), ("short", 2), ("unsaid", 2)):
        write_bvh(tmp_path / f"{name}.bvh", seconds=seconds)
    captions, out = tmp_path / "captions.csv", tmp_path / "clips"
    captions.write_text("file,caption,fps\nlong,stroll,\nshort,step,30\ngone,jump,\n")
    line = ["import", str(tmp_path), "--sentences", str(captions), "--out", str(out)]
    assert main(line) == 0
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("3 clips", "unsaid.bvh", "motion: gone", "pieces"))
    clips = [(c.sentence, round(c.human.seconds, 3), c.image) for c in read_clips(out)]
    assert clips == [("stroll", 15, None), ("stroll", 15, None), ("step", 4, None)]

    index = json.loads((out / "clips.json").read_text())
    captions.write_text("long,wander\nshort,step\n")
    (tmp_path / "short.bvh").write_text("HIERARCHY")
    assert main(line) == 2
    assert "short.bvh" in capsys.readouterr().err
    assert json.loads((out / "clips.json").read_text()) == index
    assert len(read_clips(out)) == len(list(out.glob("*.npz"))) == 3


def test_the_cmu_captions_join_a_take_in_either_format(data, tmp_path):
    for kind in ("asfamc", "bvh"):
        with tarfile.open(data / "human_motion" / f"cmu_{kind}.tar.xz") as archive:
            wanted = (m for m in archive if m.name.endswith(("02.asf", "02_01.amc", "02_01.bvh")))
            archive.extractall(tmp_path / "raw", wanted, filter="data")
    captions = data / "human_motion" / "captions.csv"
    result = import_demonstrations(tmp_path / "raw", tmp_path / "clips", sentences=captions)
    facts = [(e.source, e.sentence, e.frames, e.width) for e in result.episodes]
    assert facts == [("02_01", "walk", 343, 0)] * 2
    assert "and 69 more" in result.warnings[0]
