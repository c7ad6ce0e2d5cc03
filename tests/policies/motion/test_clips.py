import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.core.files import locked_folder
from onlooker.envs.rooms.camera import BODY_CAMERA, moved
from onlooker.policies.motion.clips.captions import join_captions
from onlooker.policies.motion.clips.clip import Clip, Origin, split_clips
from onlooker.policies.motion.clips.clocks import turn_between
from onlooker.policies.motion.clips.sentences import read_spans
from onlooker.policies.motion.clips.store import add_clips, read_clips
from onlooker.policies.motion.human.body import Human


def clip(source="take", sentence="walk", **more):
    positions = np.random.default_rng(0).normal(size=(20, 14, 3))
    return Clip(Human(30, positions, source), sentence, source, **more)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_clips_come_back_as_they_were_and_are_not_doubled(tmp_path):
    image = np.random.default_rng(1).integers(256, size=(192, 256, 3), dtype=np.uint8)
    seen = clip("a", "tritt den grünen Ball", image=image, camera=BODY_CAMERA)
    assert add_clips(tmp_path, [seen]) == (1, 0, 0)
    assert add_clips(tmp_path, [seen, clip("b")]) == (1, 1, 0)
    first, second = read_clips(tmp_path)
    assert (first.sentence, first.source, first.camera) == (seen.sentence, "a", BODY_CAMERA)
    np.testing.assert_array_equal(first.image, image)
    np.testing.assert_allclose(first.human.positions, seen.human.positions, atol=1e-6)
    assert (second.image, second.camera, second.human.fps) == (None, None, 30)


def test_only_the_same_stretch_of_the_same_recording_is_replaced(tmp_path):
    origins = {"old": ("a", 0, 4), "next": ("a", 4, 8), "other": ("b", 0, 4)}
    add_clips(tmp_path, [clip(sentence=s, origin=Origin(*o)) for s, o in origins.items()])
    assert add_clips(tmp_path, [clip(sentence="new", origin=Origin("a", 0.5, 4.5))]) == (1, 0, 1)
    assert [each.sentence for each in read_clips(tmp_path)] == ["next", "other", "new"]
    assert len(contents(tmp_path)) == 4


def test_an_interrupted_or_second_writer_changes_nothing(tmp_path):
    def interrupted():
        yield clip("b")
        raise KeyboardInterrupt

    add_clips(tmp_path, [clip("a")])
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        add_clips(tmp_path, interrupted())
    with locked_folder(tmp_path), pytest.raises(OnlookerError, match="in use"):
        add_clips(tmp_path, [clip("c")])
    assert contents(tmp_path) == before


def test_a_damaged_clip_is_named_and_mended_by_adding_it_again(tmp_path):
    add_clips(tmp_path, [clip()])
    (file,) = tmp_path.glob("*.npz")
    file.write_bytes(file.read_bytes()[:900])
    with pytest.raises(OnlookerError, match=f"{file.name} is missing or damaged.*import take"):
        read_clips(tmp_path)
    add_clips(tmp_path, [clip()])
    assert len(read_clips(tmp_path)) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format_version": 2}, "Upgrade"), ({"clips": {"../a.npz": {}}}, "json is damaged")],
)
def test_an_index_that_cannot_be_read_costs_no_clips(tmp_path, change, cause):
    add_clips(tmp_path, [clip()])
    index = tmp_path / "clips.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | change))
    before = contents(tmp_path)
    for action in (read_clips, lambda folder: add_clips(folder, [clip("b")])):
        with pytest.raises(OnlookerError, match=cause):
            action(tmp_path)
    assert contents(tmp_path) == before


def test_a_fifth_of_the_sources_is_held_out_and_stays_so():
    clips = [clip(f"take{n}", sentence) for n in range(300) for sentence in ("walk", "stroll")]

    def held(some):
        training, held_out = split_clips(some)
        assert len(training) + len(held_out) == len(some)
        assert not {c.source for c in training} & {c.source for c in held_out}
        return {c.source for c in held_out}

    assert 45 <= len(held(clips)) <= 75
    assert held(clips[::-1]) == held(clips)
    assert held(clips[:60]) == held(clips) & {c.source for c in clips[:60]}
    assert not held(clips[:8])
    assert all(1 <= len(held(clips[n : n + 10])) <= 2 for n in range(0, 600, 10))


SPANS = [(0.5, 2.0, "Walk, then stop"), (61.25, 64.0, "Sit down")]
CUES = "00:00:00,500 --> 00:00:02,000\n<i>Walk,\nthen stop</i>\n\n2\n00:01:01,250 --> 00:01:04,000"


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("csv", 'start,end,sentence\n0.5,2,"Walk, then stop"\n61.25,64,Sit down'),
        ("csv", "start, end, sentence\n0.5, 2, Walk, then stop\n61.25, 64, Sit down\n"),
        ("csv", 'start,end,sentence\n"0,5",2,"Walk,\nthen stop"\n"61,25",64,Sit down'),
        (
            "csv",
            "\ufeffTake 1, kitchen;;\r\n\r\nText;End (s);START_TIME;Who\r\nSit down;64;61,25;A\r\n"
            ";;;\r\nWalk, then stop;2;0,5;B\r\n",
        ),
        ("tsv", "from\tto\tcaption\n0:00.5\t0:02\tWalk, then stop\n1:01.25\t0:01:04\tSit down"),
        ("txt", "5E-01\t2.000000\tWalk, then stop\n61.25 s\t64 s\tSit down\n"),
        ("SRT", f"1\n{CUES}\nSit down"),
        (
            "vtt",
            "WEBVTT\n\nNOTE one\n\nfirst\n00:00.500 --> 00:02.000 align:start\n<v A>Walk, then "
            "stop\n\n01:01.250 --> 01:04.000\nSit&nbsp;down\n\nNOTE two",
        ),
    ],
)
def test_sentences_as_people_save_them(tmp_path, suffix, text):
    path = tmp_path / f"take.{suffix}"
    path.write_bytes(text.encode())
    assert [span[:3] for span in read_spans(path)] == SPANS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lacks the columns start, end and sentence"),
        ("start_frame,end_frame,sentence\n0,90,walk", "lacks the columns"),
        ("start,duration,sentence\n1,3,walk", "lacks the columns"),
        ("start,end,sentence\n", "no rows"),
        ("start,end,sentence\n0,5,2,5,walk", "line 2, has more than 3 cells"),
        ('start,end,sentence\n0,2,"walk\n2,4,sit\n', "line 2, .* quotes"),
        ("start,end,sentence\n0,2,walk\n\n2,2.4,sit", "line 4, .* at least 0.5 s"),
        ("start,end,sentence\n#REF!,2,walk", "line 2, has the start '#REF!'"),
        ("start,end,sentence\n0,2", "line 2, has no sentence"),
        ("start,end,sentence\n0,25000,walk", "in seconds"),
        ("start,end,sentence\n0,2,caf\xe9", "UTF-8"),
    ],
)
def test_bad_sentences_are_refused_with_their_line(tmp_path, text, cause):
    (tmp_path / "take.csv").write_bytes(text.encode("latin-1"))
    with pytest.raises(OnlookerError, match=f"take.csv.*{cause}"):
        read_spans(tmp_path / "take.csv")


def joined(folder, text, *files):
    (folder / "captions.csv").write_text(text)
    found = join_captions(folder / "captions.csv", [Path(file) for file in files])
    sentences = {file.as_posix(): [c.sentence for c in own] for file, own in found.motions.items()}
    return sentences, [file.name for file in found.uncaptioned], found.motionless


@pytest.mark.parametrize("header", ["", "Clip,Caption\n", "bvh,what happens\n"])
def test_captions_find_their_files(tmp_path, header):
    rows = "WALK,walk\nwalk.bvh,stroll, slowly\nold\\sit.bvh,sit\ngone.bvh,jump\n"
    assert joined(tmp_path, header + rows, "a/walk.bvh", "b/sit.bvh", "b/run.bvh") == (
        {"a/walk.bvh": ["walk", "stroll, slowly"], "b/sit.bvh": ["sit"]},
        ["run.bvh"],
        ["gone.bvh"],
    )


def test_files_of_one_name_do_not_take_each_others_captions(tmp_path):
    rows = "clip,file,caption\n1,a/take.bvh,walk\n2,b/take.bvh,sit\n"
    assert joined(tmp_path, rows, "b/take.bvh") == ({"b/take.bvh": ["sit"]}, [], ["a/take.bvh"])
    with pytest.raises(OnlookerError, match=r"line 3, .* may both be"):
        joined(tmp_path, rows, "c/take.bvh")
    with pytest.raises(OnlookerError, match="fits both"):
        joined(tmp_path, "take.bvh,walk", "a/take.bvh", "b/take.bvh")


def test_a_turn_is_told_from_a_step_and_from_a_moving_hand():
    rng, turn = np.random.default_rng(0), np.array([0.01, -0.02, 0.03])
    floor = rng.uniform((0.8, -1, 0), (5, 1, 0), (60, 3))
    later = moved(BODY_CAMERA, Rotation.from_rotvec(turn).as_matrix(), np.zeros(3))
    later = replace(later, position=np.add(BODY_CAMERA.position, (0.04, 0.02, 0.01)))
    after = later.project(floor)
    after[:8] += 9
    found = turn_between(BODY_CAMERA.project(floor), after, BODY_CAMERA)
    np.testing.assert_allclose(found, turn, atol=0.003)
